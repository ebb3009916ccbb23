// A job's ranks placed on a platform: the route and the latency between any two.
#pragma once

#include "platform_models/node_interior.hpp"
#include "platform_models/placement.hpp"
#include "platform_models/topologies/topology.hpp"

namespace vtime {

// Inside a node, each rank has a link each way for each of the interior's tiers. Every flow there
// crosses those of the highest tier, and those of its own. Like a Topology, a Fabric is for one
// thread at a time.
class Fabric {
public:
    // Throws InputError if the platform does not hold that many ranks, or cannot join them.
    Fabric(const Platform& platform, std::size_t ranks);

    // Indexed by LinkId. The topology's links come first. A removed link has zero, and no route.
    [[nodiscard]] std::vector<Bandwidth> capacities() const;

    // For two different ranks.
    void find_route(Rank from, Rank to, std::vector<LinkId>& route) const;

    // Zero from a rank to itself.
    [[nodiscard]] Duration latency(Rank from, Rank to) const;

    // No rank affects another sooner than this. Positive.
    [[nodiscard]] Duration lookahead() const;

    // Below nodes_in_use(), wherever on the machine the job was placed.
    [[nodiscard]] NodeId node_of(Rank rank) const { return placement_.node_of(rank); }
    [[nodiscard]] RankLocation location(Rank rank) const;
    // Those that hold a rank.
    [[nodiscard]] std::size_t nodes_in_use() const { return placement_.machine_nodes().size(); }

    // The NIC through which `rank` reaches `peer`, which is on another node. Below nics_in_use().
    [[nodiscard]] NicId nic(Rank rank, Rank peer) const {
        return id_at<NicId>(index_of(node_of(rank)) * nics_ + nic_on_node(rank, peer));
    }
    [[nodiscard]] std::size_t nics_in_use() const { return nodes_in_use() * nics_; }

    [[nodiscard]] const Topology& topology() const { return *topology_; }
    // All of each node in use, in order.
    [[nodiscard]] std::vector<Vertex> ports_in_use() const;

private:
    [[nodiscard]] std::uint32_t machine_node_of(Rank rank) const {
        return placement_.machine_nodes()[index_of(node_of(rank))];
    }
    [[nodiscard]] std::size_t nic_on_node(Rank rank, Rank peer) const {
        return nics_ == 1 ? 0 : nic_among_several(rank, peer);
    }
    [[nodiscard]] std::size_t nic_among_several(Rank rank, Rank peer) const;
    [[nodiscard]] Vertex port(Rank rank, Rank peer) const;
    void append_route_in_node(Rank from, Rank to, std::vector<LinkId>& route) const;

    NodeSpec node_;
    std::size_t nics_;
    NodeInterior interior_;
    Placement placement_;
    TopologyPointer topology_;
};

// The ranks that fill the machine, if the platform says how large that is. Throws InputError.
std::optional<std::size_t> ranks_that_fill(const Platform& platform);

} // namespace vtime
