// The links that each flow loads, by network.routing and mpi.rails. docs/routing.md has the rules.
#pragma once

#include "platform_models/routing/adaptive_routes.hpp"

namespace vtime {

struct FlowEnds {
    Rank from{};
    Rank to{};
    bool is_striped = false; // if there are several rails
    bool is_cached = false;  // a copy within a node that does not go through its memory
};

// Routes may depend on the flows that are open, so flows must open and close in virtual order.
class Router {
public:
    struct Routed {
        std::span<const LinkShare> links; // none twice; until the next call
        Bandwidth cap;                    // perhaps infinite
    };

    // `fabric` must outlive it.
    Router(const Platform& platform, const Fabric& fabric);

    Routed open(FlowEnds flow);
    // With the links that open() gave, in any order.
    void close(FlowEnds flow, std::span<const LinkShare> links) {
        if (adaptive_ && crosses_network(flow)) {
            close_adaptive(flow, links);
        }
    }

private:
    [[nodiscard]] bool crosses_network(FlowEnds flow) const {
        return fabric_.node_of(flow.from) != fabric_.node_of(flow.to);
    }
    [[nodiscard]] std::size_t rails_of(FlowEnds flow) const {
        return flow.is_striped ? fabric_.rails() : 1;
    }
    Routed open_on_paths(FlowEnds flow);
    Routed open_on_stated_route();
    void add_route(const Connection& connection, Draw draw, double share);
    void spray_over_bundles(const Connection& connection, double share);
    void spray(const Connection& connection, double share);
    void merge_shares();
    void close_adaptive(FlowEnds flow, std::span<const LinkShare> links);

    const Fabric& fabric_;
    Bandwidth rail_cap_;
    bool has_stated_routes_;
    std::optional<AdaptiveRoutes> adaptive_;
    std::vector<LinkShare> shares_;
    Route route_; // kept for its memory
};

} // namespace vtime
