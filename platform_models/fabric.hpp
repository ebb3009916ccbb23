// A job's ranks placed on a platform: the route and the latency between any two.
#pragma once

#include "platform_models/topology.hpp"

namespace vtime {

// Ranks fill nodes in order. Inside a node, each rank has a port of node.bandwidth each way.
class Fabric {
public:
    // Throws InputError if the platform does not hold that many ranks.
    Fabric(const Platform& platform, std::size_t ranks);

    // Indexed by LinkId.
    [[nodiscard]] std::vector<Bandwidth> capacities() const;

    // For two different ranks.
    void find_route(Rank from, Rank to, std::vector<LinkId>& route) const;

    // Zero from a rank to itself.
    [[nodiscard]] Duration latency(Rank from, Rank to) const;

    // No rank affects another sooner than this. Positive.
    [[nodiscard]] Duration lookahead() const;

private:
    [[nodiscard]] NodeId node_of(Rank rank) const {
        return id_at<NodeId>(index_of(rank) / node_.ranks);
    }

    NodeSpec node_;
    std::size_t ranks_;
    std::unique_ptr<Topology> topology_;
};

// How many nodes `ranks` ranks fill.
std::size_t nodes_needed(const NodeSpec& node, std::size_t ranks);

} // namespace vtime
