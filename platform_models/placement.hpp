// Which node each rank runs on.
#pragma once

#include "platform_models/platform.hpp"

#include <span>

namespace vtime {

class Placement {
public:
    // Throws InputError if the platform does not hold that many ranks.
    Placement(const Platform& platform, std::size_t ranks);

    [[nodiscard]] std::size_t ranks() const { return spots_.size(); }

    // The job's nodes are numbered densely, in the machine's order.
    [[nodiscard]] NodeId node_of(Rank rank) const { return spots_[index_of(rank)].node; }
    // By NodeId: the machine's own number for each.
    [[nodiscard]] std::span<const std::uint32_t> machine_nodes() const { return machine_nodes_; }
    [[nodiscard]] std::uint32_t ranks_on(NodeId node) const { return counts_[index_of(node)]; }

    // Among the ranks of its node, in rank order.
    [[nodiscard]] std::uint32_t place_of(Rank rank) const { return spots_[index_of(rank)].place; }

private:
    struct Spot {
        NodeId node;
        std::uint32_t place;
    };

    std::vector<Spot> spots_;
    std::vector<std::uint32_t> machine_nodes_;
    std::vector<std::uint32_t> counts_; // by NodeId
};

// The node of each rank. `origin` starts each message. Throws InputError.
std::vector<std::uint32_t> parse_map(std::string_view text, const std::string& origin);

} // namespace vtime
