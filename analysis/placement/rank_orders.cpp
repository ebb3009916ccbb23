#include "analysis/placement/rank_orders.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace vtime {
namespace {

// The first of the heaviest that are not taken.
std::optional<std::uint32_t> heaviest_free(const std::map<std::uint32_t, double>& weights,
                                           const std::vector<bool>& is_taken) {
    std::optional<std::uint32_t> best;
    double most = 0;
    for (const auto& [other, weight] : weights) {
        if (!is_taken[other] && weight > most) {
            best = other;
            most = weight;
        }
    }
    return best;
}

TrafficGraph between_groups(const TrafficGraph& traffic, const std::vector<RankOrder>& groups) {
    std::vector<std::uint32_t> group_of(traffic.size());
    for (std::uint32_t group = 0; group < groups.size(); ++group) {
        for (const std::uint32_t rank : groups[group]) {
            group_of[rank] = group;
        }
    }
    TrafficGraph between(groups.size());
    for (std::size_t rank = 0; rank < traffic.size(); ++rank) {
        for (const auto& [other, weight] : traffic[rank]) {
            between[group_of[rank]][group_of[other]] += weight;
        }
    }
    return between;
}

class Swapper {
public:
    Swapper(const TrafficGraph& traffic, std::size_t per_node, RankOrder order)
        : traffic_{traffic}, per_node_{per_node}, order_{std::move(order)}, places_(order_.size()) {
        for (std::size_t place = 0; place < order_.size(); ++place) {
            places_[order_[place]] = place;
        }
    }

    RankOrder improve() {
        constexpr int most_passes = 8;
        bool has_swapped = true;
        for (int pass = 0; pass < most_passes && std::exchange(has_swapped, false); ++pass) {
            for (std::uint32_t rank = 0; rank < order_.size(); ++rank) {
                has_swapped |= move(rank);
            }
        }
        return std::move(order_);
    }

private:
    [[nodiscard]] std::size_t node_of(std::uint32_t rank) const {
        return places_[rank] / per_node_;
    }

    // Of moving to `node`, which `other` leaves.
    [[nodiscard]] double gain(std::uint32_t rank, std::size_t node, std::uint32_t other) const {
        double sum = 0;
        for (const auto& [peer, weight] : traffic_[rank]) {
            sum += (node_of(peer) == node && peer != other ? weight : 0) -
                   (node_of(peer) == node_of(rank) ? weight : 0);
        }
        return sum;
    }

    // To the other node that it talks to most.
    bool move(std::uint32_t rank) {
        std::map<std::size_t, double> by_node;
        for (const auto& [peer, weight] : traffic_[rank]) {
            by_node[node_of(peer)] += weight;
        }
        by_node.erase(node_of(rank));
        if (by_node.empty()) {
            return false;
        }
        const std::size_t node = std::ranges::max_element(by_node, {}, [](const auto& entry) {
                                     return entry.second;
                                 })->first;
        for (std::size_t place = node * per_node_;
             place < std::min(order_.size(), (node + 1) * per_node_); ++place) {
            const std::uint32_t other = order_[place];
            if (gain(rank, node, other) + gain(other, node_of(rank), rank) > 0) {
                std::swap(order_[place], order_[places_[rank]]);
                std::swap(places_[rank], places_[other]);
                return true;
            }
        }
        return false;
    }

    const TrafficGraph& traffic_;
    std::size_t per_node_;
    RankOrder order_;
    std::vector<std::size_t> places_;
};

} // namespace

RankOrder order_by_pairing(const TrafficGraph& traffic) {
    std::vector<RankOrder> groups(traffic.size());
    for (std::uint32_t rank = 0; rank < groups.size(); ++rank) {
        groups[rank] = {rank};
    }
    while (groups.size() > 1) {
        const TrafficGraph between = between_groups(traffic, groups);
        std::vector<bool> is_taken(groups.size());
        std::vector<RankOrder> pairs;
        for (std::size_t group = 0; group < groups.size(); ++group) {
            if (is_taken[group]) {
                continue;
            }
            is_taken[group] = true;
            RankOrder& pair = pairs.emplace_back(std::move(groups[group]));
            const auto next_free = std::find(is_taken.begin() + static_cast<std::ptrdiff_t>(group),
                                             is_taken.end(), false);
            if (next_free != is_taken.end()) {
                const std::uint32_t mate =
                    heaviest_free(between[group], is_taken).value_or(next_free - is_taken.begin());
                is_taken[mate] = true;
                pair.insert(pair.end(), groups[mate].begin(), groups[mate].end());
            }
        }
        groups = std::move(pairs);
    }
    return std::move(groups.front());
}

RankOrder order_by_growth(const TrafficGraph& traffic, std::size_t per_node) {
    RankOrder order;
    std::vector<bool> is_taken(traffic.size());
    std::map<std::uint32_t, double> attachment;
    for (std::uint32_t next_free = 0; order.size() < traffic.size();) {
        while (is_taken[next_free]) {
            ++next_free;
        }
        if (order.size() % per_node == 0) {
            attachment.clear();
        }
        const std::uint32_t rank =
            order.emplace_back(heaviest_free(attachment, is_taken).value_or(next_free));
        is_taken[rank] = true;
        for (const auto& [peer, weight] : traffic[rank]) {
            attachment[peer] += weight;
        }
    }
    return order;
}

RankOrder improved_by_swaps(const TrafficGraph& traffic, std::size_t per_node, RankOrder order) {
    return Swapper{traffic, per_node, std::move(order)}.improve();
}

} // namespace vtime
