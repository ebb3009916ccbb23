// How nodes are wired. Routes are computed, never stored.
//
// A network is a graph. Its first vertices are the ports, where routes start and end: one for each
// NIC, node by node. The switches follow. A direct network has one port for each node and no
// switch, and its ports pass traffic on. Cable c is two links: 2c from its first end to its second,
// and 2c+1 back. A cable from a vertex to itself limits what passes through there.
#pragma once

#include "platform_models/platform.hpp"
#include "support/link_share.hpp"

#include <memory>
#include <span>
#include <vector>

namespace vtime {

enum class Vertex : std::uint32_t {};
using Route = std::vector<LinkId>;
// Picks one of the paths between two ports: any number does, modulo the count of paths. Without
// one, the route is the static one.
using Draw = std::optional<std::uint64_t>;

inline void append_shares(const Route& route, double share, std::vector<LinkShare>& shares) {
    for (const LinkId link : route) {
        shares.push_back({link, static_cast<float>(share)});
    }
}

struct Cable {
    Vertex first{};
    Vertex second{};
    Bandwidth bandwidth; // zero if the cable was removed
    Duration latency{};
    bool is_fat_pipe = false; // each flow may have all of the bandwidth

    [[nodiscard]] bool is_removed() const { return bandwidth == Bandwidth{}; }
};

constexpr LinkId link_along(std::size_t cable, bool backwards = false) {
    return id_at<LinkId>(2 * cable + (backwards ? 1 : 0));
}
constexpr LinkId link_against(std::size_t cable) {
    return link_along(cable, true);
}
constexpr std::size_t cable_of(LinkId link) {
    return index_of(link) / 2;
}
constexpr LinkId reverse_of(LinkId link) {
    return id_at<LinkId>(index_of(link) ^ 1U);
}

// Consecutive cables, which carry the same load if every flow is spread evenly over its paths.
struct Bundle {
    std::size_t first_cable = 0;
    std::size_t cables = 1;
};

struct Outline {
    std::string description;
    std::size_t ports = 0;
    std::size_t ports_per_node = 1;
    std::size_t switches = 0;
    std::size_t cables = 0;
    bool is_direct = false;
    // Whether path 0 crosses the first cable of each bundle that the paths between its ends use.
    bool has_bundles = false;
    // No two different ports are closer than this. Positive.
    Duration least_latency{};
    // No route has more hops, where theory says so.
    std::optional<std::size_t> most_hops{};
    // The ports in one row, one plane and so on. Taken modulo one, they line up along a dimension.
    std::vector<std::size_t> periods{};
    // Routes are stated, and are no walks in the graph. They may repeat a link, or be missing.
    bool has_stated_routes = false;

    [[nodiscard]] std::size_t nodes() const { return ports / ports_per_node; }
    [[nodiscard]] std::size_t vertices() const { return ports + switches; }
};

// For one thread at a time: some remember distances that they have worked out.
class Topology {
public:
    virtual ~Topology() = default;

    [[nodiscard]] const Outline& outline() const { return outline_; }
    [[nodiscard]] virtual Cable cable(std::size_t index) const = 0;

    [[nodiscard]] virtual Bundle bundle_of(std::size_t cable) const { return {cable, 1}; }

    // These are all for two different ports. Paths are the shortest routes; some may be the same.
    [[nodiscard]] virtual std::size_t paths(Vertex from, Vertex to) const = 0;
    // Only a drawn path can cross a removed cable.
    virtual void append_route(Vertex from, Vertex to, Draw draw, Route& route) const = 0;
    // A longer route than any path, chosen by a random number. Appends nothing if there is none.
    virtual void append_detour(Vertex /*from*/, Vertex /*to*/, std::uint64_t /*chance*/,
                               Route& /*route*/) const {}
    // The sum along the route. Regular topologies override it with a formula.
    [[nodiscard]] virtual Duration latency(Vertex from, Vertex to, Draw draw) const;

    // The product of what [link] has left of each cable's bandwidth, from 0 to 1.
    [[nodiscard]] virtual double health(const Route& /*route*/) const { return 1; }

    // As users name it: "node3", "node3_nic1", "switch2_0".
    [[nodiscard]] std::string name_of(Vertex vertex) const;
    [[nodiscard]] virtual std::string switch_name(std::size_t index) const;

protected:
    [[nodiscard]] Vertex switch_at(std::size_t index) const {
        return id_at<Vertex>(outline_.ports + index);
    }

    Outline outline_;

private:
    mutable Route route_; // kept for its memory
};

// What a topology sizes itself to, where its keys leave that open.
struct Demand {
    std::size_t nodes = 1;
    std::optional<std::uint32_t> nics;

    [[nodiscard]] std::size_t ports_per_node() const { return nics.value_or(1); }
    [[nodiscard]] std::size_t ports() const { return nodes * ports_per_node(); }
};

// Each throws InputError. The result may hold fewer nodes than demanded, or more.
using TopologyPointer = std::unique_ptr<Topology>;
TopologyPointer make_topology(const NetworkSpec& spec, const Demand& demand);
TopologyPointer make_star(const NetworkSpec& spec, const Demand& demand);
TopologyPointer make_fat_tree(const NetworkSpec& spec, const Demand& demand);
TopologyPointer make_dragonfly(const NetworkSpec& spec, const Demand& demand);
TopologyPointer make_torus(const NetworkSpec& spec, const Demand& demand); // or mesh
TopologyPointer make_hyperx(const NetworkSpec& spec, const Demand& demand);
TopologyPointer make_graph(const NetworkSpec& spec, const Demand& demand);
TopologyPointer make_zones(const NetworkSpec& spec, const Demand& demand);

// Throws InputError if a link does not exist, or some of `ports_in_use` lose each other.
TopologyPointer with_changes(TopologyPointer whole, const LinkChanges& changes,
                             std::span<const Vertex> ports_in_use);

// Whether the keys leave nothing to the demand.
bool has_fixed_size(const NetworkSpec& spec);

// Each throws InputError, with a text that goes on from the value.
GraphSpec parse_graph(std::string_view text);
GraphSpec parse_zones(std::string_view text);

} // namespace vtime
