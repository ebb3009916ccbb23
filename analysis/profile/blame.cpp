#include "analysis/profile/blame.hpp"

#include <algorithm>

namespace vtime {
namespace {

// Where overheads are zero, several calls share an instant.
std::size_t call_at(const RankLog& log, const Lateness& lateness) {
    const auto first = std::ranges::lower_bound(log.calls, lateness.until, {}, &LoggedCall::end);
    auto found = first;
    while (lateness.partner == Partner::sender && found != log.calls.end() &&
           found->start <= lateness.until && found->messages == 0) {
        ++found;
    }
    if (found == log.calls.end() || found->start > lateness.until) {
        found = first;
    }
    return std::min(static_cast<std::size_t>(found - log.calls.begin()), log.calls.size() - 1);
}

Duration overlap(Instant start, Instant end, Instant from, Instant to) {
    return std::max(Duration{}, std::min(end, to) - std::max(start, from));
}

} // namespace

std::optional<Culprit> culprit_of(std::span<const RankLog> ranks, const LateWait& wait) {
    constexpr std::size_t most_hops = 64;
    std::optional<Culprit> culprit;
    Lateness lateness = wait.lateness;
    for (std::size_t hop = 0; hop < most_hops && lateness.rank != any_source; ++hop) {
        const RankLog& log = ranks[index_of(lateness.rank)];
        const std::size_t call = call_at(log, lateness);
        culprit = {lateness.rank, &log.calls[call]};
        const auto after = std::ranges::upper_bound(log.waits, lateness.until, {}, &LateWait::end);
        if (lateness.partner != Partner::collective || after == log.waits.begin() ||
            std::prev(after)->call != call) {
            break;
        }
        lateness = std::prev(after)->lateness;
    }
    return culprit;
}

void walk_critical_path(std::span<const RankLog> ranks,
                        const std::function<void(const LoggedCall&, Duration, Duration)>& visit) {
    const auto end_of = [](const RankLog& log) {
        return log.calls.empty() ? Instant{} : log.calls.back().end;
    };
    std::vector<std::size_t> waits_left(ranks.size());
    std::ranges::transform(ranks, waits_left.begin(),
                           [](const RankLog& log) { return log.waits.size(); });
    auto rank =
        static_cast<std::size_t>(std::ranges::max_element(ranks, {}, end_of) - ranks.begin());
    for (Instant to = end_of(ranks[rank]); to > Instant{};) {
        const RankLog& log = ranks[rank];
        std::size_t& left = waits_left[rank];
        while (left > 0 &&
               (log.waits[left - 1].end > to || log.waits[left - 1].lateness.rank == any_source)) {
            --left;
        }
        const Lateness lateness =
            left > 0 ? log.waits[--left].lateness : Lateness{.rank = id_at<Rank>(rank)};
        const Instant from = lateness.until;
        auto call = std::ranges::lower_bound(log.calls, from, {}, &LoggedCall::end);
        for (Instant since = from; call != log.calls.end() && since < to; since = (call++)->end) {
            visit(*call, overlap(call->start, call->end, from, to),
                  overlap(since, call->start, from, to));
        }
        to = from;
        rank = index_of(lateness.rank);
    }
}

} // namespace vtime
