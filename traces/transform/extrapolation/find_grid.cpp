#include "traces/transform/extrapolation/find_grid.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace vtime::extrapolating {
namespace {

// Twice as many as are within two steps in three dimensions.
constexpr std::size_t most_neighbours = 250;

struct Fit {
    Grid grid;
    std::size_t misfits = 0; // pairs and groups
    CallTraffic unexplained{};
    std::string cause{};

    [[nodiscard]] auto badness() const {
        return std::tuple{misfits > 0, unexplained.messages, std::ranges::max(grid.reach),
                          grid.shape.size(), std::popcount(index_of(grid.periodic))};
    }
};

// Those that have a neighbour at that offset. None if it is further than half way across.
std::size_t possible_senders(const Grid& grid, const Position& offset) {
    std::int32_t senders = 1;
    for (std::size_t axis = 0; axis < grid.shape.size(); ++axis) {
        const std::int32_t size = grid.shape[axis];
        const std::int32_t steps = std::abs(offset.at(axis));
        senders *= 2 * steps > size ? 0 : size - (has_axis(grid.periodic, axis) ? 0 : steps);
    }
    return static_cast<std::size_t>(senders);
}

Fit fit_of(const Grid& grid, const std::map<RankPair, CallTraffic>& pairs,
           const std::map<Group, CallTraffic>& groups) {
    const auto offset_of = [&grid](const RankPair& pair) {
        return grid.offset(grid.position_of(pair.first), grid.position_of(pair.second));
    };
    std::map<Position, std::size_t> senders;
    for (const auto& [pair, traffic] : pairs) {
        ++senders[offset_of(pair)];
    }
    Fit fit{grid};
    std::uint64_t heaviest = 0;
    const auto leave = [&](const CallTraffic& traffic, auto cause) {
        if (fit.misfits++ == 0 || traffic.messages > heaviest) {
            heaviest = traffic.messages;
            fit.unexplained.call = traffic.call;
            fit.cause = cause();
        }
        fit.unexplained += traffic;
    };
    for (const auto& each : pairs) {
        const Position offset = offset_of(each.first);
        if (offset != Position{} && senders[offset] != possible_senders(grid, offset)) {
            leave(each.second, [pair = each.first] {
                return fmt::format("sends between ranks that are no neighbours, as from rank {} to "
                                   "rank {}",
                                   index_of(pair.first), index_of(pair.second));
            });
            continue;
        }
        for (std::size_t axis = 0; axis < most_axes; ++axis) {
            fit.grid.reach.at(axis) = std::max(fit.grid.reach.at(axis), std::abs(offset.at(axis)));
        }
    }
    for (const auto& each : groups) {
        if (!grid.subgrid_of(each.first)) {
            leave(each.second, [&each] {
                return fmt::format("has {} members from rank {} on, which are not a row or a plane",
                                   members_of(each.first).size(),
                                   index_of(each.first.front().first));
            });
        }
    }
    return fit;
}

} // namespace

bool are_lists_dense(const JobTraffic& traffic) {
    std::set<RankPair> possible;
    for (const auto& [rank, group] : traffic.listing_groups) {
        for (const Rank member : members_of(group)) {
            if (member != rank) {
                possible.emplace(rank, member);
            }
        }
    }
    return 10 * traffic.listed.size() >= 9 * possible.size();
}

Grid find_grid(const JobTraffic& traffic, std::size_t ranks) {
    std::map<RankPair, CallTraffic> pairs = traffic.pairs;
    if (!are_lists_dense(traffic)) {
        for (const auto& [pair, listed] : traffic.listed) {
            pairs[pair].add(listed.call, listed);
        }
    }
    if (pairs.size() > most_neighbours * ranks) {
        CallTraffic all;
        for (const auto& [pair, each] : pairs) {
            all.add(each.call, each);
        }
        traffic.refuse(all, fmt::format("sends to over {} other ranks", most_neighbours));
    }
    Fit best = fit_of({{static_cast<std::int32_t>(ranks)}}, pairs, traffic.groups);
    for (std::size_t axes = 1; axes <= most_axes; ++axes) {
        if (best.misfits == 0 && std::ranges::max(best.grid.reach) <= 1) {
            break;
        }
        for (const Shape& shape : shapes_of(ranks, axes, 2)) {
            for (std::size_t periodic = 0; periodic < 1U << axes; ++periodic) {
                Fit fit = fit_of({shape, id_at<AxisSet>(periodic)}, pairs, traffic.groups);
                if (fit.badness() < best.badness()) {
                    best = std::move(fit);
                }
            }
        }
    }
    if (best.misfits > 0) {
        traffic.refuse(best.unexplained, fmt::format("{}, on the grid of {} that fits best",
                                                     best.cause, shape_text(best.grid.shape)));
    }
    return best.grid;
}

} // namespace vtime::extrapolating
