#include "traces/transform/extrapolation/tiling.hpp"

#include "support/input_error.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace vtime::extrapolating {
namespace {

// How far a shape is from those proportions.
double distortion_of(const Shape& shape, const std::vector<double>& log_proportions) {
    double sum = 0;
    double squares = 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        const double stretch = std::log(shape[axis]) - log_proportions[axis];
        sum += stretch;
        squares += stretch * stretch;
    }
    return squares - sum * sum / static_cast<double>(shape.size());
}

bool is_as_even_as_can_be(const Grid& grid) {
    const std::vector<double> even(grid.shape.size());
    return std::ranges::none_of(shapes_of(grid.ranks(), even.size(), 2), [&](const Shape& other) {
        return distortion_of(other, even) < distortion_of(grid.shape, even) - 1e-9;
    });
}

Position reversed(const Grid& grid, const Position& offset) {
    return grid.offset(offset, {});
}

const Channel& channel_at(const RecordedRank& rank, const Position& offset) {
    static const Channel unused;
    const auto found = rank.channels.find(offset);
    return found != rank.channels.end() ? found->second : unused;
}

CallTraffic traffic_of(const JobTraffic& traffic, const auto& is_wanted) {
    CallTraffic sum;
    for (const auto* const pairs : {&traffic.pairs, &traffic.listed}) {
        for (const auto& [pair, each] : *pairs) {
            if (is_wanted(pair)) {
                sum.add(each.call, each);
            }
        }
    }
    return sum;
}

} // namespace

// A grid that is as even as can be stays so, and any other keeps its proportions. Among equals, the
// axes that were longer in the recordings are longer, and then the slower ones, as MPI_Dims_create
// has it.
Shape likely_shape(std::span<const Recording* const> recordings, std::size_t ranks,
                   bool keeps_short_axes) {
    const Grid& grid = recordings.back()->grid;
    const bool is_even = is_as_even_as_can_be(grid);
    std::vector<double> proportions(grid.shape.size());
    std::vector<bool> stays(grid.shape.size());
    for (std::size_t axis = 0; axis < grid.shape.size(); ++axis) {
        proportions[axis] =
            (is_even ? 0 : std::log(grid.shape[axis])) + 1e-6 * static_cast<double>(axis);
        stays[axis] = !is_even && recordings.size() > 1;
        for (const Recording* const each : recordings) {
            proportions[axis] += 1e-3 * std::log(each->grid.shape[axis]);
            stays[axis] = stays[axis] && each->grid.shape[axis] == grid.shape[axis];
        }
        stays[axis] = stays[axis] || (keeps_short_axes && !grid.can_grow(axis));
    }
    const auto shapes_for = [&](std::size_t size) {
        std::vector<Shape> shapes = shapes_of(size, grid.shape.size(), 2);
        for (std::size_t axis = 0; axis < grid.shape.size(); ++axis) {
            std::erase_if(shapes, [&, least = grid.shape[axis]](const Shape& shape) {
                return shape[axis] < least || (stays[axis] && shape[axis] > least);
            });
        }
        return shapes;
    };
    const std::vector<Shape> shapes = shapes_for(ranks);
    if (shapes.empty()) {
        std::size_t fewer = ranks;
        while (shapes_for(--fewer).empty()) {
        }
        throw InputError{fmt::format("{} ranks form no grid that holds the recorded one of {}. The "
                                     "nearest smaller number that does is {}",
                                     ranks, shape_text(grid.shape), fewer)};
    }
    return std::ranges::min(shapes, {},
                            [&](const Shape& shape) { return distortion_of(shape, proportions); });
}

Tiling::Tiling(const Recording& recording, const Shape& shape)
    : recording_{recording}, grid_{shape, recording.grid.periodic, recording.grid.reach} {
    check_growth();
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        axes_.push_back(tiling_of(axis));
    }
    const std::optional<CallTraffic> with_tags = mismatch(&Signature::with_tags);
    drops_tags_ = with_tags.has_value();
    if (const auto left =
            drops_tags_ && matches_in_order() ? mismatch(&Signature::without_tags) : with_tags) {
        recording.traffic.refuse(
            *left, fmt::format("sends other messages in different parts of the grid of {}, so "
                               "copies of its ranks would not match their new neighbours",
                               shape_text(recording.grid.shape)));
    }
}

void Tiling::check_growth() const {
    const Grid& small = recording_.grid;
    const JobTraffic& traffic = recording_.traffic;
    if (!std::ranges::equal(small.shape, grid_.shape, std::less_equal{})) {
        throw InputError{fmt::format("the grid {} does not hold the recorded one of {}",
                                     shape_text(grid_.shape), shape_text(small.shape))};
    }
    if (small.shape == grid_.shape) {
        return;
    }
    const auto between_ranks = std::ranges::count_if(
        traffic.pairs, [](const auto& each) { return each.first.first != each.first.second; });
    if (between_ranks == std::int64_t{small.ranks()} * (small.ranks() - 1)) {
        traffic.refuse(traffic_of(traffic, [](const RankPair&) { return true; }),
                       "sends from every rank to every other. If those are all neighbours, a "
                       "recording on more ranks will show it");
    }
    for (std::size_t axis = 0; axis < small.shape.size(); ++axis) {
        if (!small.can_grow(axis) && grid_.shape[axis] > small.shape[axis]) {
            traffic.refuse(
                traffic_of(traffic,
                           [&](const RankPair& pair) {
                               return small.position_of(pair.first).at(axis) !=
                                      small.position_of(pair.second).at(axis);
                           }),
                fmt::format("sends along an axis of {} ranks, in a grid of {}. It takes {} to show "
                            "how that goes on: record more ranks, or give a --grid in which that "
                            "axis stays as it is",
                            small.shape[axis], shape_text(small.shape),
                            2 * small.reach.at(axis) + 1));
        }
    }
    for (const auto& [kind, totals] : recording_.kinds) {
        const std::uint32_t members = small.members(kind.axes);
        if (totals.roots.size() >= std::max(3U, members / 2) &&
            grid_.members(kind.axes) > members) {
            const auto sent = traffic.by_call.find(totals.call);
            traffic.refuse({sent != traffic.by_call.end() ? sent->second : Traffic{}, totals.call},
                           "has its members take turns as the root, so more of them would make "
                           "more calls");
        }
    }
}

// Whether the ranks between the edges order their calls like those `period` further on.
bool Tiling::repeats(std::size_t axis, std::int32_t edge, std::int32_t period) const {
    const Grid& small = recording_.grid;
    const bool wraps = has_axis(small.periodic, axis);
    for (std::uint32_t rank = 0; rank < small.ranks(); ++rank) {
        Position other = small.position_of(Rank{rank});
        const std::int32_t own = other.at(axis);
        other.at(axis) = (own + period) % small.shape[axis];
        if (own >= edge && (wraps || own + period < small.shape[axis] - edge) &&
            recording_.ranks[rank].order_of_calls !=
                recording_.ranks[index_of(small.rank_at(other))].order_of_calls) {
            return false;
        }
    }
    return true;
}

// Ranks may alternate, as when the even ones send first. The new grid must keep that period.
Tiling::AxisTiling Tiling::tiling_of(std::size_t axis) const {
    const Grid& small = recording_.grid;
    const std::int32_t size = small.shape[axis];
    const std::int32_t added = grid_.shape[axis] - size;
    if (added == 0) {
        return {0, size};
    }
    std::int32_t edge = has_axis(small.periodic, axis) ? 0 : small.reach.at(axis);
    // As when only the first row takes part in a collective.
    if (small.reach.at(axis) == 0 && size > 2 && !repeats(axis, 0, 1) && repeats(axis, 1, 1)) {
        edge = 1;
    }
    const std::int32_t interior = size - 2 * edge;
    std::int32_t period = 1;
    while (period < interior && !repeats(axis, edge, period)) {
        ++period;
    }
    if (added % period != 0) {
        throw InputError{fmt::format(
            "along an axis of {} in the grid of {}, the order of the ranks' calls repeats only "
            "after {} ranks. So it can grow only in steps of that, and not to {}",
            size, shape_text(small.shape), period, grid_.shape[axis])};
    }
    return {edge, interior - interior % period};
}

Position Tiling::original_of(const Position& position) const {
    Position original = position;
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
        const auto [edge, tile] = axes_[axis];
        const std::int32_t from_end = position[axis] - grid_.shape[axis];
        if (recording_.grid.shape[axis] + from_end >= edge + tile) {
            original[axis] = recording_.grid.shape[axis] + from_end;
        } else if (position[axis] >= edge) {
            original[axis] = edge + (position[axis] - edge) % tile;
        }
    }
    return original;
}

Position Tiling::first_copy_of(const Position& original) const {
    Position copy = original;
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
        if (original[axis] >= axes_[axis].edge + axes_[axis].tile) {
            copy[axis] += grid_.shape[axis] - recording_.grid.shape[axis];
        }
    }
    return copy;
}

std::size_t Tiling::copies_of(const Position& original) const {
    std::int32_t copies = 1;
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
        const auto [edge, tile] = axes_[axis];
        const std::int32_t tiled = tile + grid_.shape[axis] - recording_.grid.shape[axis];
        if (const std::int32_t place = original[axis] - edge; place >= 0 && place < tile) {
            copies *= (tiled - place + tile - 1) / tile;
        }
    }
    return static_cast<std::size_t>(copies);
}

std::optional<CallTraffic> Tiling::mismatch(std::uint64_t Signature::*hash) const {
    const Grid& small = recording_.grid;
    // Further from the ends, the tiles only repeat.
    std::vector<std::vector<std::int32_t>> coordinates(axes_.size());
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
        const std::int32_t near = small.shape[axis] + 2 * small.reach.at(axis);
        for (std::int32_t each = 0; each < grid_.shape[axis]; ++each) {
            if (each < near || each >= grid_.shape[axis] - near) {
                coordinates[axis].push_back(each);
            }
        }
    }
    std::set<RankPair> failing;
    for_each_position(coordinates, [&](const Position& position) {
        const Position original = original_of(position);
        const Rank rank = small.rank_at(original);
        for (const auto& [offset, channel] : recording_.ranks[index_of(rank)].channels) {
            const Position recorded_peer = small.moved(original, offset).value();
            const std::optional<Position> neighbour = grid_.moved(position, offset);
            const Position peer = original_of(neighbour.value_or(position));
            const Position back = reversed(small, offset);
            const Channel& other_end =
                channel_at(recording_.ranks[index_of(small.rank_at(peer))], back);
            if (!neighbour ||
                (peer != recorded_peer && (channel.sent.*hash != other_end.received.*hash ||
                                           channel.received.*hash != other_end.sent.*hash))) {
                failing.emplace(rank, small.rank_at(recorded_peer));
                failing.emplace(small.rank_at(recorded_peer), rank);
            }
        }
    });
    if (failing.empty()) {
        return {};
    }
    return traffic_of(recording_.traffic,
                      [&failing](const RankPair& pair) { return failing.contains(pair); });
}

bool Tiling::matches_in_order() const {
    const Grid& small = recording_.grid;
    for (std::uint32_t rank = 0; rank < small.ranks(); ++rank) {
        for (const auto& [offset, channel] : recording_.ranks[rank].channels) {
            const Rank peer =
                small.rank_at(small.moved(small.position_of(Rank{rank}), offset).value());
            if (channel.sent.in_order !=
                channel_at(recording_.ranks[index_of(peer)], reversed(small, offset))
                    .received.in_order) {
                return false;
            }
        }
    }
    return true;
}

} // namespace vtime::extrapolating
