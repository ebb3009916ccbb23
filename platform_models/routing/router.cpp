#include "platform_models/routing/router.hpp"

#include <algorithm>
#include <limits>

namespace vtime {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();

// In a direct network no link stands for the NIC that a flow is spread from.
Bandwidth rail_cap_for(const Platform& platform, const Fabric& fabric) {
    const double cap = platform.nic.flow_bandwidth.value_or(Bandwidth{unlimited}).bytes_per_second;
    const bool spreads =
        fabric.routing() == Routing::spray || fabric.routing() == Routing::adaptive;
    return {spreads && fabric.topology().outline().is_direct
                ? std::min(cap, platform.network.bandwidth.bytes_per_second)
                : cap};
}

} // namespace

Router::Router(const Platform& platform, const Fabric& fabric)
    : fabric_{fabric}, rail_cap_{rail_cap_for(platform, fabric)},
      has_stated_routes_{fabric.topology().outline().has_stated_routes} {
    if (fabric.routing() == Routing::adaptive) {
        adaptive_.emplace(fabric, rail_cap_);
    }
}

Router::Routed Router::open(FlowEnds flow) {
    const bool is_local = !crosses_network(flow);
    if (is_local || (fabric_.routing() == Routing::fixed && rails_of(flow) == 1)) [[likely]] {
        fabric_.find_route(flow.from, flow.to, route_);
        if (is_local) {
            fabric_.append_memory_links(flow.from, flow.to, flow.is_cached, route_);
        } else if (has_stated_routes_) [[unlikely]] {
            return open_on_stated_route();
        }
        shares_.resize(route_.size());
        std::ranges::transform(route_, shares_.begin(),
                               [](LinkId link) { return LinkShare{link}; });
        return {shares_, is_local ? Bandwidth{unlimited} : rail_cap_};
    }
    return open_on_paths(flow);
}

// A fat pipe only caps the flow. A link that the route repeats is loaded as many times.
[[gnu::noinline]] Router::Routed Router::open_on_stated_route() {
    constexpr float no_load = 0x1p-24F;
    Bandwidth cap = rail_cap_;
    shares_.clear();
    for (const LinkId link : route_) {
        if (const Cable cable = fabric_.topology().cable(cable_of(link)); cable.is_fat_pipe) {
            cap.bytes_per_second = std::min(cap.bytes_per_second, cable.bandwidth.bytes_per_second);
        } else {
            shares_.push_back({link});
        }
    }
    // Each flow must have a link.
    if (shares_.empty()) {
        shares_.push_back({route_.front(), no_load});
    }
    merge_shares();
    return {shares_, cap};
}

[[gnu::noinline]] Router::Routed Router::open_on_paths(FlowEnds flow) {
    shares_.clear();
    const std::size_t rails = rails_of(flow);
    const double share = 1 / static_cast<double>(rails);
    bool may_repeat = rails > 1;
    for (std::size_t rail = 0; rail < rails; ++rail) {
        const Connection connection = fabric_.connection(flow.from, flow.to, rail);
        if (adaptive_) {
            adaptive_->open(connection, share, shares_);
            may_repeat = true;
        } else if (fabric_.sprays_bundles()) {
            spray_over_bundles(connection, share);
        } else if (fabric_.routing() == Routing::spray) {
            spray(connection, share);
            may_repeat = true;
        } else {
            add_route(connection, fabric_.draw_for(connection), share);
        }
    }
    if (may_repeat) {
        merge_shares();
    }
    return {shares_, {rail_cap_.bytes_per_second * static_cast<double>(rails)}};
}

void Router::close_adaptive(FlowEnds flow, std::span<const LinkShare> links) {
    const std::size_t rails = rails_of(flow);
    for (std::size_t rail = 0; rail < rails; ++rail) {
        adaptive_->close_ports(fabric_.connection(flow.from, flow.to, rail),
                               1 / static_cast<double>(rails));
    }
    adaptive_->close_links(links);
}

void Router::add_route(const Connection& connection, Draw draw, double share) {
    route_.clear();
    fabric_.topology().append_route(connection.from, connection.to, draw, route_);
    append_shares(route_, share, shares_);
}

// The links of a bundle all carry the same, so the first limits the flow as all of them would.
void Router::spray_over_bundles(const Connection& connection, double share) {
    const std::size_t first = shares_.size();
    add_route(connection, 0, share);
    for (LinkShare& crossed : std::span{shares_}.subspan(first)) {
        const auto links = static_cast<double>(fabric_.links_like(crossed.link));
        crossed.share = static_cast<float>(share / links);
    }
}

// Each path gets a part in proportion to its health.
void Router::spray(const Connection& connection, double share) {
    constexpr std::size_t most_paths = 1024;
    constexpr double least_part = 1e-9; // so that a float holds it
    const Topology& topology = fabric_.topology();
    const std::size_t paths = topology.paths(connection.from, connection.to);
    const std::size_t first = shares_.size();
    double sum = 0;
    for (std::size_t turn = 0; turn < std::min(paths, most_paths); ++turn) {
        route_.clear();
        topology.append_route(connection.from, connection.to,
                              path_in_turn(connection.hash, turn, paths), route_);
        if (const double health = topology.health(route_); health > least_part) {
            append_shares(route_, health, shares_);
            sum += health;
        }
    }
    for (LinkShare& crossed : std::span{shares_}.subspan(first)) {
        crossed.share = static_cast<float>(crossed.share * share / sum);
    }
    if (sum == 0) {
        add_route(connection, {}, share);
    }
}

// Sorted by share too, so that each sum has one order.
void Router::merge_shares() {
    std::ranges::sort(shares_, {}, [](LinkShare crossed) {
        return std::pair{crossed.link, crossed.share};
    });
    std::size_t kept = 0;
    for (std::size_t next = 0; next < shares_.size();) {
        const LinkId link = shares_[next].link;
        double sum = 0;
        for (; next < shares_.size() && shares_[next].link == link; ++next) {
            sum += shares_[next].share;
        }
        shares_[kept++] = {link, static_cast<float>(sum)};
    }
    shares_.resize(kept);
}

} // namespace vtime
