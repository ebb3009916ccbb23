// The figures by which networks are compared, for the nodes that a job uses.
#pragma once

#include "platform_models/routing/fabric.hpp"

namespace vtime {

struct Extent {
    std::size_t diameter = 0; // the most cables on a route
    Duration longest_latency{};
    // Whether every route was tried, or theory allows none longer. If not, these are lower bounds.
    bool is_diameter_exact = true;
    bool is_latency_exact = true;
};

// Of the topology alone, without node.nic_latency.
Extent extent_of(const Fabric& fabric);

// The most that one half of the nodes can send to the other, over any paths. The halves are the
// worst of these: first and last by number, and by each coordinate of a grid.
Bandwidth bisection_of(const Fabric& fabric);

} // namespace vtime
