#include "traces/transform/extrapolation/scaling.hpp"

#include "traces/transform/extrapolation/scaling_law.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace vtime::extrapolating {
namespace {

// Smaller changes between two recordings are taken for chance, which a law would magnify.
constexpr double least_size_change = 0.02;
constexpr double least_measured_change = 0.25;
// Counts may differ by the first between two recordings, or by the second on the whole way to the
// new size. The self-check then has that error.
constexpr double chance_count_change = 0.05;
constexpr double most_count_change = 0.25;
constexpr double least_refused_share = 0.01;

// Sizes are of one class unless a wide gap parts them. By the largest size of each class: the
// number of calls up to that.
std::map<ByteCount, std::uint64_t> size_classes_of(const KindTotals& totals) {
    std::map<ByteCount, std::uint64_t> calls_up_to;
    std::uint64_t calls = 0;
    ByteCount previous = 0;
    for (const auto& [size, count] : totals.sizes) {
        if (2 * size <= 3 * previous) {
            calls_up_to.erase(previous);
        }
        calls_up_to[previous = size] = calls += count;
    }
    return calls_up_to;
}

std::vector<const Recording*> largest_first(std::span<const Recording* const> recordings) {
    return {recordings.rbegin(), recordings.rend()};
}

// The geometric mean of a rank's share of each axis but those.
double width_across(const Grid& grid, AxisSet left_out) {
    const auto across = id_at<AxisSet>(index_of(grid.all_axes()) & ~index_of(left_out));
    return std::pow(grid.members(across), -1.0 / std::popcount(index_of(across)));
}

// The mean of the sizes between two quantiles. Where a recording has other proportions of small
// and large ones, the range takes in some of the wrong kind, and only its median is of use.
double size_between(const KindTotals& totals, double from, double to) {
    const double first = from * static_cast<double>(totals.calls);
    const double last = to * static_cast<double>(totals.calls);
    double before = 0;
    double sum = 0;
    double median = 0;
    for (const auto& [size, count] : totals.sizes) {
        const double after = before + static_cast<double>(count);
        sum += static_cast<double>(size) *
               std::max(std::min(after, last) - std::max(before, first), 0.0);
        median = before <= (first + last) / 2 ? static_cast<double>(size) : median;
        before = after;
    }
    const double mean = sum / (last - first);
    return to - from == 1 || (mean < 1.25 * median && median < 1.25 * mean) ? mean : median;
}

// Under weak scaling a rank keeps its data, so it has less for each of more members.
bool splits_among_members(const Recording& recording, const TrafficKind& kind) {
    using enum Operation;
    return kind.operation == alltoall || kind.operation == reduce_scatter ||
           kind.operation == reduce_scatter_block ||
           (kind.operation && has_listed_alltoall(*kind.operation) && recording.has_dense_lists);
}

double mean_among_copies(const Recording& recording, const Tiling& tiling,
                         const TrafficKind& kind) {
    double messages = 0;
    double bytes = 0;
    for (std::uint32_t rank = 0; rank < recording.grid.ranks(); ++rank) {
        const auto copies =
            static_cast<double>(tiling.copies_of(recording.grid.position_of(Rank{rank})));
        const std::map<TrafficKind, Traffic>& sent = recording.ranks[rank].sent;
        if (const auto own = sent.find(kind); own != sent.end()) {
            messages += copies * static_cast<double>(own->second.messages);
            bytes += copies * static_cast<double>(own->second.bytes);
        }
    }
    return bytes / messages;
}

double calls_of_each(const Recording& recording, const TrafficKind& kind) {
    const auto totals = recording.kinds.find(kind);
    return totals == recording.kinds.end() ? 0
                                           : static_cast<double>(totals->second.calls) /
                                                 static_cast<double>(totals->second.callers);
}

// On an axis that is too short, one rank is both neighbours and gets the messages of both.
bool has_short_axis(const Grid& grid, const TrafficKind& kind) {
    for (std::size_t axis = 0; axis < grid.shape.size() && !kind.operation; ++axis) {
        if (has_axis(kind.axes, axis) && !grid.can_grow(axis)) {
            return true;
        }
    }
    return false;
}

void check_counts(const Recording& smaller, const Recording& largest, const Grid& grid) {
    const double allowed = std::max(
        chance_count_change, most_count_change / steps_beyond(smaller.grid, largest.grid, grid));
    for (const auto& [kind, totals] : largest.kinds) {
        const double before = calls_of_each(smaller, kind);
        const double now = calls_of_each(largest, kind);
        if (std::abs(now - before) <= allowed * std::min(now, before) ||
            has_short_axis(smaller.grid, kind)) {
            continue;
        }
        Traffic part{totals.calls};
        for (const auto& [size, count] : totals.sizes) {
            part.bytes += size * count;
        }
        const auto sent = largest.traffic.by_call.find(totals.call);
        if (kind.operation && sent != largest.traffic.by_call.end()) {
            part = sent->second;
        }
        if (largest.traffic.share_of(part) * std::abs(now - before) > least_refused_share * now) {
            largest.traffic.refuse(
                {part, totals.call},
                fmt::format("is called {:.0f} times {}on {} ranks, and {:.0f} times on {}. vtime "
                            "cannot add or remove calls: fix the number of iterations",
                            before, kind.operation ? "" : "for each neighbour ",
                            smaller.grid.ranks(), now, largest.grid.ranks()));
        }
    }
}

} // namespace

Scaling::Scaling(std::span<const Recording* const> recordings, const Tiling& tiling) {
    const Grid& grid = tiling.grid();
    const Recording& largest = *recordings.back();
    if (recordings.size() > 1 && grid.shape != largest.grid.shape) {
        check_counts(*recordings[recordings.size() - 2], largest, grid);
    }
    double before = 0;
    double after = 0;
    for (const auto& [kind, totals] : largest.kinds) {
        const KindScaling& scaling = kinds_[kind] = fit(recordings, kind, tiling);
        const double bytes =
            kind.operation ? 0 : size_between(totals, 0, 1) * static_cast<double>(totals.calls);
        before += bytes;
        after += bytes * scaling.overall;
    }
    message_growth_ = before > 0 ? std::optional{after / before} : std::nullopt;
    fit_bursts(recordings, grid);
}

// Messages are matched between recordings by their rank in size, so the order of calls and small
// differences in their number do not matter.
Scaling::KindScaling Scaling::fit(std::span<const Recording* const> recordings,
                                  const TrafficKind& kind, const Tiling& tiling) {
    const Grid& grid = tiling.grid();
    const Recording& largest = *recordings.back();
    // A message is as large as the face that it crosses, if the recordings vary that.
    const bool is_face =
        !kind.operation && kind.axes != grid.all_axes() &&
        width_across(recordings.front()->grid, kind.axes) != width_across(largest.grid, kind.axes);
    const AxisSet along = is_face ? kind.axes : AxisSet{};
    std::vector<std::pair<double, const KindTotals*>> measured;
    for (const Recording* const each : largest_first(recordings)) {
        const double width = width_across(each->grid, along);
        if (each->kinds.contains(kind) &&
            (measured.empty() || width > 1.001 * measured.back().first)) {
            measured.emplace_back(width, &each->kinds.at(kind));
        }
    }
    if (measured.size() < 2) {
        return {splits_among_members(largest, kind)
                    ? static_cast<double>(largest.grid.members(kind.axes)) / grid.members(kind.axes)
                    : 1};
    }
    const KindTotals& totals = *measured.front().second;
    const double mean = size_between(totals, 0, 1);
    if (std::abs(size_between(*measured[1].second, 0, 1) - mean) <= least_size_change * mean) {
        return {};
    }
    // A block of an alltoall shrinks twice over, with the data and with the members.
    const int most_power = 2 * static_cast<int>(grid.shape.size());
    // The law is for the mean over all ranks, and copies of the interior have changed that already.
    const double of_copies = kind.operation ? 0 : mean_among_copies(largest, tiling, kind);
    const double correction = of_copies > 0 ? mean / of_copies : 1;
    KindScaling scaling{0};
    double from = 0;
    for (const auto& [size_class, up_to] : size_classes_of(totals)) {
        const double to = static_cast<double>(up_to) / static_cast<double>(totals.calls);
        std::vector<Measurement> sizes;
        sizes.reserve(measured.size());
        for (const auto& [width, each] : measured) {
            sizes.push_back({width, size_between(*each, from, to)});
        }
        const double factor =
            growth_by_law(sizes, width_across(grid, along), -most_power / 2, most_power);
        scaling.by_size_class[size_class] = factor == 1 ? 1 : factor * correction;
        scaling.overall += mean > 0 ? factor * sizes.front().value * (to - from) / mean : 0;
        from = to;
    }
    return scaling;
}

// Measured time is noisy, and grows with the ranks that share the host's caches. So it is fitted
// over the widest span, and can only shrink.
void Scaling::fit_bursts(std::span<const Recording* const> recordings, const Grid& grid) {
    const auto seconds_of = [](const Recording& recording, std::size_t part,
                               std::optional<std::uint8_t> call) {
        double seconds = 0;
        for (const auto& [each, totals] : recording.gaps.totals()) {
            seconds += call.value_or(each) == each ? totals.at(part) : 0;
        }
        return Measurement{width_across(recording.grid, {}), seconds};
    };
    const Recording& largest = *recordings.back();
    const auto axes = static_cast<int>(grid.shape.size());
    const double width = width_across(grid, {});
    const bool has_shrunk = seconds_of(*recordings.front(), 0, {}).value >
                            (1 + least_measured_change) * seconds_of(largest, 0, {}).value;
    const Recording& next = *recordings[std::max<std::size_t>(recordings.size(), 2) - 2];
    const double declared = seconds_of(largest, 1, {}).value;
    const bool has_changed =
        std::abs(seconds_of(next, 1, {}).value - declared) > least_size_change * declared;
    bursts_.assign(largest.gaps.totals().rbegin()->first + 1, {1, 1});
    double before = 0;
    double after = 0;
    for (const auto& [call, totals] : largest.gaps.totals()) {
        std::vector<Measurement> all_declared;
        for (const Recording* const each : largest_first(recordings)) {
            all_declared.push_back(seconds_of(*each, 1, call));
        }
        const std::array ends{seconds_of(largest, 0, call),
                              seconds_of(*recordings.front(), 0, call)};
        const ByGapPart<double>& factors =
            bursts_[call] = {has_shrunk ? growth_by_law(ends, width, 0, axes) : 1,
                             has_changed ? growth_by_law(all_declared, width, -axes, 2 * axes) : 1};
        before += totals[0] + totals[1];
        after += totals[0] * factors[0] + totals[1] * factors[1];
    }
    compute_growth_ = before > 0 ? after / before : 1;
}

double Scaling::factor(const TrafficKind& kind, ByteCount bytes) const {
    const auto scaling = kinds_.find(kind);
    if (scaling == kinds_.end()) {
        return 1;
    }
    const auto own = scaling->second.by_size_class.lower_bound(bytes);
    return own != scaling->second.by_size_class.end() ? own->second : scaling->second.overall;
}

double Scaling::factor(const TrafficKind& kind) const {
    return kinds_.at(kind).overall;
}

double steps_beyond(const Grid& smaller, const Grid& largest, const Grid& target) {
    const auto log_of = [](const Grid& grid) { return std::log(grid.ranks()); };
    return std::max((log_of(target) - log_of(largest)) / (log_of(largest) - log_of(smaller)), 1.0);
}

ByteCount scaled(ByteCount size, double factor, ByteCount unit) {
    if (size == 0 || unit == 0 || factor == 1) {
        return size;
    }
    constexpr double most_bytes = 0x1p50;
    const double bytes = std::min(static_cast<double>(size) * factor, most_bytes);
    return unit * std::max<ByteCount>(std::llround(bytes / static_cast<double>(unit)), 1);
}

} // namespace vtime::extrapolating
