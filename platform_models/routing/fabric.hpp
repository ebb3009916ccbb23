// A job's ranks placed on a platform: the route and the latency between any two.
#pragma once

#include "platform_models/node_memory.hpp"
#include "platform_models/placement.hpp"
#include "platform_models/topologies/topology.hpp"

namespace vtime {

// What a flow between two nodes, or one rail of it, is routed by.
struct Connection {
    Vertex from{};
    Vertex to{};
    std::uint64_t hash = 0; // of the ranks, the rail and network.seed
};

// Inside a node, each rank has a link each way for each of the interior's tiers. Every flow there
// crosses those of the highest tier, and those of its own. Like a Topology, a Fabric is for one
// thread at a time.
class Fabric {
public:
    // Throws InputError if the platform does not hold that many ranks, or cannot join them.
    Fabric(const Platform& platform, std::size_t ranks);

    // Indexed by LinkId. The topology's links come first. A removed link has zero, and no route.
    [[nodiscard]] std::vector<Bandwidth> capacities() const;

    // For two different ranks: the route whose latency they have. A Router gives a flow's links.
    void find_route(Rank from, Rank to, std::vector<LinkId>& route) const;

    // A flow that is sprayed over a bundle names only its first link. This gives the count of the
    // links that `link` thus stands for: itself, and the same direction of the next cables.
    [[nodiscard]] std::size_t links_like(LinkId link) const {
        const Outline& outline = topology_->outline();
        return sprays_bundles() && cable_of(link) < outline.cables
                   ? topology_->bundle_of(cable_of(link)).cables
                   : 1;
    }
    // For a link of the topology: "switch1_0 to switch2_0", and perhaps "and 15 like it".
    [[nodiscard]] std::string name_between_ends(LinkId link) const;
    [[nodiscard]] bool sprays_bundles() const {
        return routing_ == Routing::spray && topology_->outline().has_bundles;
    }

    // What network.routing comes to on this topology: fixed, ecmp, spray or adaptive.
    [[nodiscard]] Routing routing() const { return routing_; }
    // The NICs that a rendezvous payload is striped over.
    [[nodiscard]] std::size_t rails() const { return rails_; }
    // For ranks on different nodes.
    [[nodiscard]] Connection connection(Rank from, Rank to, std::size_t rail = 0) const;
    // The hashed path with ecmp, and otherwise the static route.
    [[nodiscard]] Draw draw_for(const Connection& connection) const {
        return routing_ == Routing::ecmp ? hashed_path(connection) : Draw{};
    }

    // What a copy between two ranks of one node crosses besides.
    void append_memory_links(Rank from, Rank to, bool is_cached, std::vector<LinkId>& route) const;
    // "node3 memory". Empty for a link of another kind.
    [[nodiscard]] std::optional<std::string> memory_name(LinkId link) const;

    // Zero from a rank to itself.
    [[nodiscard]] Duration latency(Rank from, Rank to) const;

    // No rank affects another sooner than this. Positive.
    [[nodiscard]] Duration lookahead() const;

    // Below nodes_in_use(), wherever on the machine the job was placed.
    [[nodiscard]] NodeId node_of(Rank rank) const { return placement_.node_of(rank); }
    [[nodiscard]] RankLocation location(Rank rank) const;
    // The job's ranks on its node, itself included.
    [[nodiscard]] std::uint32_t ranks_beside(Rank rank) const {
        return placement_.ranks_on(node_of(rank));
    }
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
    [[nodiscard]] Vertex port(Rank rank, Rank peer, std::size_t rail) const;
    [[nodiscard]] Draw hashed_path(const Connection& connection) const;
    void append_route_in_node(Rank from, Rank to, std::vector<LinkId>& route) const;
    [[nodiscard]] std::size_t first_memory_cable() const {
        return topology_->outline().cables + placement_.ranks() * interior_.tiers().size();
    }

    NodeSpec node_;
    std::size_t nics_;
    NodeInterior interior_;
    NodeMemory memory_;
    Placement placement_;
    TopologyPointer topology_;
    Routing routing_;
    std::size_t rails_;
    std::uint64_t seed_;
    bool has_changes_;
};

// The ranks that fill the machine, if the platform says how large that is. Throws InputError.
std::optional<std::size_t> ranks_that_fill(const Platform& platform);

} // namespace vtime
