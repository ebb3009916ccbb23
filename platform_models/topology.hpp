// How nodes are wired. Routes are computed, never stored.
#pragma once

#include "platform_models/identifiers.hpp"
#include "platform_models/platform.hpp"

#include <memory>
#include <vector>

namespace vtime {

class Topology {
public:
    virtual ~Topology() = default;

    // Links are numbered from zero, each direction on its own.
    [[nodiscard]] virtual std::size_t link_count() const = 0;
    [[nodiscard]] virtual Bandwidth capacity(LinkId link) const = 0;

    // For two different nodes.
    virtual void append_route(NodeId from, NodeId to, std::vector<LinkId>& route) const = 0;
    [[nodiscard]] virtual Duration latency(NodeId from, NodeId to) const = 0;

    // No two different nodes are closer than this. Positive.
    [[nodiscard]] virtual Duration least_latency() const = 0;
};

// One full-duplex link from each node to one ideal switch.
std::unique_ptr<Topology> make_star(const NetworkSpec& spec, std::size_t nodes);

} // namespace vtime
