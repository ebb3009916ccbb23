#include "traces/transform/alignment.hpp"

#include "support/seeded.hpp"

#include <unordered_map>

namespace vtime::merging {
namespace {

// The anchors of two segments in a row, which seldom agree by chance.
std::optional<std::uint64_t> anchors_at(Segments& segments, std::size_t ahead) {
    const Segment* const one = segments.at(ahead);
    if (one == nullptr) {
        return {};
    }
    const Segment* const next = segments.at(ahead + 1);
    return scrambled(one->anchor) + (next != nullptr ? next->anchor : 0);
}

// For how many segments they agree from there on, up to a limit.
std::size_t agreement_after(Segments& first, Segments& other, Skip skip) {
    constexpr std::size_t enough = 2048;
    std::size_t length = 0;
    for (; length < enough; ++length) {
        const Segment* const one = first.at(skip.first + length);
        const Segment* const another = other.at(skip.other + length);
        if (one == nullptr || another == nullptr || one->anchor != another->anchor) {
            break;
        }
    }
    return length;
}

} // namespace

// Programs repeat themselves, so the nearest agreement may pair one run's extra iterations with
// the other's next time step. That agreement is short. So the search goes on for a few times as
// far, and takes the place that gains the most.
Skip realign(Segments& first, Segments& other) {
    std::unordered_map<std::uint64_t, std::size_t> in_first;
    std::unordered_map<std::uint64_t, std::size_t> in_other;
    std::optional<Skip> best;
    std::int64_t best_gain = 0;
    std::size_t reach = most_segments_ahead;
    const auto consider = [&](Skip skip) {
        const std::size_t agreement = agreement_after(first, other, skip);
        const std::size_t cost = skip.first + skip.other;
        const auto gain = static_cast<std::int64_t>(agreement) - static_cast<std::int64_t>(cost);
        if (!best) {
            reach = std::min(reach, 4 * (agreement + cost));
        }
        if (!best || gain > best_gain) {
            best = skip;
            best_gain = gain;
        }
    };
    for (std::size_t ahead = 0; ahead < reach; ++ahead) {
        const std::optional<std::uint64_t> one = anchors_at(first, ahead);
        const std::optional<std::uint64_t> another = anchors_at(other, ahead);
        if (!one && !another) {
            break;
        }
        if (another) {
            in_other.try_emplace(*another, ahead);
        }
        if (one && in_other.contains(*one)) {
            consider({ahead, in_other.at(*one)});
        }
        if (another && in_first.contains(*another)) {
            consider({in_first.at(*another), ahead});
        }
        if (one) {
            in_first.try_emplace(*one, ahead);
        }
    }
    return best.value_or(Skip{most_segments_ahead / 2, most_segments_ahead / 2});
}

} // namespace vtime::merging
