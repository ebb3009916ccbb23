// Orders of the ranks in which those that talk much stand close together. Cut into nodes, each is a
// placement.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace vtime {

// For each rank, the weight of its traffic with each other, in both directions together.
using TrafficGraph = std::vector<std::map<std::uint32_t, double>>;
using RankOrder = std::vector<std::uint32_t>;

// Pairs of ranks, then pairs of pairs, and so on. It finds the blocks of a grid.
RankOrder order_by_pairing(const TrafficGraph& traffic);
// Fills one node after the other with the rank that is most attached to it.
RankOrder order_by_growth(const TrafficGraph& traffic, std::size_t per_node);
// Swaps ranks as long as that keeps more traffic inside nodes.
RankOrder improved_by_swaps(const TrafficGraph& traffic, std::size_t per_node, RankOrder order);

} // namespace vtime
