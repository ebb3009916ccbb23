// Routes with the fewest hops, on any network.
//
// Distances to a switch are found by one breadth-first search, when a route first ends there. A
// route then steps to a neighbour that is one closer. Where there are n such links it takes number
// d modulo n, for destination d, and goes on with d / n: so destinations spread over equal paths.
// The search also counts the paths from each switch, so that they can be numbered for a draw.
#pragma once

#include "platform_models/topologies/topology.hpp"

#include <unordered_map>

namespace vtime {

class ShortestPaths {
public:
    // Leaves out removed cables, and keeps no reference.
    explicit ShortestPaths(const Topology& topology);

    // For two different ports that reach each other.
    void append_route(Vertex from, Vertex to, Draw draw, Route& route) const;
    // The same, and neither may pass traffic on. Stops counting at about a thousand million.
    [[nodiscard]] std::size_t count(Vertex from, Vertex to) const;

    // Two of `ports` with no route between them.
    [[nodiscard]] std::optional<std::pair<Vertex, Vertex>>
    find_separated(std::span<const Vertex> ports) const;

private:
    struct Step {
        LinkId link;
        Vertex to;
    };
    // How a route leaves one port and, in reverse, how it enters the other.
    struct Ends {
        Step out;
        Step in;
    };
    class Choice;
    struct Distance {
        std::uint32_t hops;
        std::uint32_t paths;
    };
    using Distances = std::vector<Distance>;

    // A relay is a vertex that passes traffic on.
    [[nodiscard]] bool is_relay(Vertex vertex) const { return index_of(vertex) >= first_relay_; }
    [[nodiscard]] std::span<const Step> steps_from(Vertex vertex) const;
    // Valid until the next call.
    [[nodiscard]] const Distances& distances_to(Vertex relay) const;
    [[nodiscard]] bool reaches_relay(Vertex port, Vertex relay) const;
    // Those of the shortest routes, until the next call. One link between the ports is both ends.
    [[nodiscard]] std::span<const Ends> best_ends(Vertex from, Vertex to) const;
    [[nodiscard]] Distance distance(Vertex from_relay, Vertex to_relay) const {
        return distances_to(to_relay)[index_of(from_relay) - first_relay_];
    }
    [[nodiscard]] std::size_t paths_between(const Ends& ends) const;
    void append_between_relays(Vertex from, Vertex to, Choice choice, Route& route) const;

    std::size_t first_relay_;
    std::vector<std::size_t> first_step_; // by vertex
    std::vector<Step> steps_;             // none leads from a relay to a port
    mutable std::unordered_map<Vertex, Distances> distances_;
    mutable std::vector<Ends> ends_;
    mutable std::vector<Step> closer_;
};

} // namespace vtime
