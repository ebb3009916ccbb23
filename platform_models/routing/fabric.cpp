#include "platform_models/routing/fabric.hpp"

#include "platform_models/topologies/sizing.hpp"
#include "support/input_error.hpp"
#include "support/seeded.hpp"
#include "support/spelling.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace vtime {
namespace {

// The nodes that the machine must have.
std::size_t nodes_for(const Platform& platform, const Placement& placement) {
    const auto nodes = placement.machine_nodes();
    const std::size_t spanned = nodes.empty() ? 1 : std::size_t{nodes.back()} + 1;
    const std::size_t stated = platform.network.nodes.value_or(spanned);
    if (spanned > stated) {
        throw InputError{fmt::format("{}: node {} does not exist; network.nodes = {}, and they "
                                     "count from 0",
                                     platform.placement.map_file.value_or(""), spanned - 1,
                                     stated)};
    }
    return stated;
}

TopologyPointer topology_for(const Platform& platform, const Placement& placement) {
    const std::size_t nodes = nodes_for(platform, placement);
    // The rest of a star changes no route, so it is not built, however large.
    const bool is_plain_star = platform.network.topology == "star" && platform.link.empty() &&
                               !placement.machine_nodes().empty();
    const std::size_t built = is_plain_star ? placement.machine_nodes().back() + 1UL : nodes;
    TopologyPointer topology = make_topology(platform.network, {built, platform.node.nics});
    const Outline& outline = topology->outline();
    if (outline.nodes() < built) {
        throw InputError{fmt::format(
            "{} {} nodes, but the network of platform {} ({}) holds {}",
            platform.network.nodes ? "network.nodes asks for" : "the job's placement needs", built,
            in_quotes(platform.name), outline.description, outline.nodes())};
    }
    const std::size_t existing = platform.network.nodes.value_or(outline.nodes());
    if (const auto& slow = platform.node.slowdowns;
        !slow.empty() && slow.rbegin()->first >= existing) {
        throw InputError{fmt::format("node.slowdown.{}: the machine has nodes 0 to {}",
                                     slow.rbegin()->first, existing - 1)};
    }
    return topology;
}

Routing routing_for(const Platform& platform, const Outline& outline) {
    const Routing asked = platform.network.routing.value_or(Routing::fixed);
    if (outline.has_stated_routes &&
        (asked != Routing::fixed || platform.nic.queue || !platform.link.empty())) {
        throw InputError{"network.zones states each link and route itself, so it does not go with "
                         "link.*, nic.queue, or a network.routing other than static"};
    }
    // A star has one path, and a dragonfly's own routes are static ones.
    if (platform.network.topology == "star" || asked == Routing::minimal ||
        asked == Routing::valiant) {
        return Routing::fixed;
    }
    if (platform.nic.queue && (asked == Routing::spray || asked == Routing::adaptive)) {
        throw InputError{fmt::format("nic.queue needs one route for each connection, so set "
                                     "network.routing to static or ecmp, and not {}",
                                     routing_names.at(index_of(asked)))};
    }
    // On a fat tree, no choice by load betters a spread in proportion to the bandwidth.
    return asked == Routing::adaptive && outline.has_bundles ? Routing::spray : asked;
}

std::size_t rails_for(const Platform& platform, const Outline& outline) {
    // A direct network that does not count its NICs has one for each direction.
    const std::size_t uncounted = outline.is_direct ? 2 * outline.periods.size() : 1;
    const std::size_t nics = platform.node.nics.value_or(std::max<std::size_t>(uncounted, 1));
    const std::size_t rails = std::min<std::size_t>(platform.mpi.rails.value_or(1), nics);
    if (rails > 1 && (platform.nic.queue || platform.mpi.control_queues)) {
        throw InputError{"nic.queue and mpi.control_queues model one stream between two ranks, "
                         "which cannot be striped; set mpi.rails to 1"};
    }
    return rails;
}

} // namespace

Fabric::Fabric(const Platform& platform, std::size_t ranks)
    : node_{platform.node}, nics_{node_.nics.value_or(1)}, interior_{node_}, memory_{node_,
                                                                                     interior_},
      placement_{platform, ranks}, topology_{topology_for(platform, placement_)},
      routing_{routing_for(platform, topology_->outline())}, rails_{rails_for(
                                                                 platform, topology_->outline())},
      seed_{scrambled(platform.network.seed.value_or(1))}, has_changes_{!platform.link.empty()} {
    bounded(nics_in_use());
    if (has_changes_) {
        const std::vector<Vertex> ports = ports_in_use();
        topology_ = with_changes(std::move(topology_), platform.link, ports);
    }
}

std::vector<Bandwidth> Fabric::capacities() const {
    const std::size_t cables = topology_->outline().cables;
    std::vector<Bandwidth> capacities;
    capacities.reserve(2 * (cables + placement_.ranks() * interior_.tiers().size()));
    for (std::size_t cable = 0; cable < cables; ++cable) {
        capacities.insert(capacities.end(), 2, topology_->cable(cable).bandwidth);
    }
    for (const Bandwidth tier : interior_.tiers()) {
        capacities.insert(capacities.end(), 2 * placement_.ranks(), tier);
    }
    for (std::size_t node = 0; node < nodes_in_use(); ++node) {
        for (const Bandwidth shared : memory_.capacities()) {
            capacities.insert(capacities.end(), 2, shared);
        }
    }
    return capacities;
}

void Fabric::append_memory_links(Rank from, Rank to, bool is_cached,
                                 std::vector<LinkId>& route) const {
    if (const auto source = memory_.pair_at(placement_.place_of(from), is_cached)) {
        const std::size_t first =
            first_memory_cable() + index_of(node_of(from)) * memory_.capacities().size();
        route.push_back(link_along(first + *source));
        route.push_back(link_against(first + *memory_.pair_at(placement_.place_of(to), is_cached)));
    }
}

std::optional<std::string> Fabric::memory_name(LinkId link) const {
    const std::size_t per_node = memory_.capacities().size();
    const std::size_t pair = cable_of(link) - first_memory_cable();
    if (cable_of(link) < first_memory_cable() || pair >= nodes_in_use() * per_node) {
        return {};
    }
    return fmt::format("node{} {}", placement_.machine_nodes()[pair / per_node],
                       memory_.name_of(pair % per_node));
}

[[gnu::flatten]] void Fabric::find_route(Rank from, Rank to, std::vector<LinkId>& route) const {
    route.clear();
    if (node_of(from) != node_of(to)) {
        const Connection ends = connection(from, to);
        topology_->append_route(ends.from, ends.to, draw_for(ends), route);
    } else {
        append_route_in_node(from, to, route);
    }
}

std::string Fabric::name_between_ends(LinkId link) const {
    Cable cable = topology_->cable(cable_of(link));
    const bool is_against = link == link_against(cable_of(link));
    if (topology_->outline().has_stated_routes) {
        return (is_against ? "~" : "") + topology_->name_of(cable.first);
    }
    if (is_against) {
        std::swap(cable.first, cable.second);
    }
    const std::size_t others = links_like(link) - 1;
    return fmt::format("{} to {}{}", topology_->name_of(cable.first),
                       topology_->name_of(cable.second),
                       others > 0 ? fmt::format(" and {} like it", others) : "");
}

Connection Fabric::connection(Rank from, Rank to, std::size_t rail) const {
    return {port(from, to, rail), port(to, from, rail),
            routing_ == Routing::fixed
                ? 0
                : scrambled((seed_ ^ (index_of(from) << 32U | index_of(to))) * (2 * rail + 1))};
}

// Weighted ECMP: a path is accepted with a chance that is its health, or else the hash goes on.
[[gnu::noinline]] Draw Fabric::hashed_path(const Connection& connection) const {
    constexpr int most_tries = 16;
    if (!has_changes_) {
        return connection.hash;
    }
    Draw healthiest;
    double best = 0;
    Route route;
    std::uint64_t draw = connection.hash;
    for (int tries = 0; tries < most_tries; ++tries, draw = scrambled(draw)) {
        route.clear();
        topology_->append_route(connection.from, connection.to, draw, route);
        const double health = topology_->health(route);
        if (static_cast<double>(draw >> 11U) * 0x1p-53 < health) {
            return draw;
        }
        if (health > best) {
            best = health;
            healthiest = draw;
        }
    }
    return healthiest;
}

[[gnu::noinline]] void Fabric::append_route_in_node(Rank from, Rank to,
                                                    std::vector<LinkId>& route) const {
    const auto cross = [&](std::size_t tier) {
        const std::size_t first = topology_->outline().cables + tier * placement_.ranks();
        route.push_back(link_along(first + index_of(from)));
        route.push_back(link_against(first + index_of(to)));
    };
    cross(0);
    if (const auto tier = interior_.tier(placement_.place_of(from), placement_.place_of(to))) {
        cross(tier);
    }
}

[[gnu::flatten]] Duration Fabric::latency(Rank from, Rank to) const {
    if (from == to) {
        return {};
    }
    if (node_of(from) == node_of(to)) {
        return interior_.latency(placement_.place_of(from), placement_.place_of(to));
    }
    const Connection ends = connection(from, to);
    return topology_->latency(ends.from, ends.to, draw_for(ends)) + 2 * node_.nic_latency;
}

Duration Fabric::lookahead() const {
    const Duration between_nodes = topology_->outline().least_latency + 2 * node_.nic_latency;
    if (nodes_in_use() == placement_.ranks()) {
        return between_nodes;
    }
    return nodes_in_use() == 1 ? interior_.least_latency()
                               : std::min(interior_.least_latency(), between_nodes);
}

RankLocation Fabric::location(Rank rank) const {
    const auto slowdown = node_.slowdowns.find(machine_node_of(rank));
    return {.node = node_of(rank),
            .parts = interior_.parts_at(placement_.place_of(rank)),
            .cpu_speedup =
                node_.cpu_speedup / (slowdown == node_.slowdowns.end() ? 1 : slowdown->second),
            .machine_node = machine_node_of(rank),
            .ranks_on_node = ranks_beside(rank)};
}

std::vector<Vertex> Fabric::ports_in_use() const {
    const std::size_t per_node = topology_->outline().ports_per_node;
    std::vector<Vertex> ports;
    for (const std::uint32_t node : placement_.machine_nodes()) {
        for (std::size_t nic = 0; nic < per_node; ++nic) {
            ports.push_back(id_at<Vertex>(node * per_node + nic));
        }
    }
    return ports;
}

// The NICs are dealt out to the places in blocks. A rank that gets several counts upwards through
// them for the nodes after its own and downwards for those before, so neighbours use different
// ones.
[[gnu::noinline]] std::size_t Fabric::nic_among_several(Rank rank, Rank peer) const {
    const std::size_t place = placement_.place_of(rank);
    const std::size_t first = place * nics_ / node_.ranks;
    const std::size_t count = std::max<std::size_t>((place + 1) * nics_ / node_.ranks - first, 1);
    const std::size_t own = index_of(node_of(rank));
    const std::size_t other = index_of(node_of(peer));
    const std::size_t ahead = (other + nodes_in_use() - own) % nodes_in_use();
    const std::size_t behind = nodes_in_use() - ahead;
    return first + (ahead <= behind ? (ahead - 1) % count : count - 1 - (behind - 1) % count);
}

// Rails lie evenly round the node's NICs, so ranks that start on different ones mostly stay apart.
inline Vertex Fabric::port(Rank rank, Rank peer, std::size_t rail) const {
    const std::size_t node = machine_node_of(rank);
    return id_at<Vertex>(nics_ == 1 || topology_->outline().is_direct
                             ? node
                             : node * nics_ +
                                   (nic_among_several(rank, peer) + rail * nics_ / rails_) % nics_);
}

std::optional<std::size_t> ranks_that_fill(const Platform& platform) {
    if (!platform.placement.map.empty()) {
        return platform.placement.map.size();
    }
    if (platform.network.nodes) {
        return std::size_t{*platform.network.nodes} * platform.node.ranks;
    }
    if (has_fixed_size(platform.network)) {
        const auto topology = make_topology(platform.network, {1, platform.node.nics});
        return std::max<std::size_t>(topology->outline().nodes(), 1) * platform.node.ranks;
    }
    return std::nullopt;
}

} // namespace vtime
