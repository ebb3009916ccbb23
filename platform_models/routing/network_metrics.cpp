#include "platform_models/routing/network_metrics.hpp"

#include "support/seeded.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace vtime {
namespace {

// Dinic's algorithm, from a set of vertices to another: number the vertices by their distance from
// the sources over links with capacity to spare, fill the paths that climb by one at each step, and
// start again until none is left.
class MaximumFlow {
public:
    // Ports that are not in use carry nothing, unless the network is direct.
    MaximumFlow(const Topology& topology, std::span<const Vertex> ports_in_use)
        : first_link_(topology.outline().vertices() + 1) {
        const Outline& outline = topology.outline();
        const auto carries = [&](Vertex vertex) {
            return outline.is_direct || index_of(vertex) >= outline.ports ||
                   std::ranges::binary_search(ports_in_use, vertex);
        };
        for (std::size_t index = 0; index < outline.cables; ++index) {
            const Cable cable = topology.cable(index);
            const bool is_usable = carries(cable.first) && carries(cable.second);
            capacities_.insert(capacities_.end(), 2,
                               is_usable ? cable.bandwidth.bytes_per_second : 0);
            for (const Vertex end : {cable.second, cable.first}) {
                heads_.push_back(index_of(end));
                ++first_link_[index_of(end) + 1];
            }
        }
        std::partial_sum(first_link_.begin(), first_link_.end(), first_link_.begin());
        links_.resize(heads_.size());
        next_link_ = first_link_;
        for (std::size_t link = 0; link < heads_.size(); ++link) {
            links_[next_link_[heads_[link ^ 1U]]++] = link;
        }
    }

    double between(std::span<const Vertex> sources, std::span<const Vertex> sinks) {
        spare_ = capacities_;
        is_sink_.assign(first_link_.size(), false);
        for (const Vertex sink : sinks) {
            is_sink_[index_of(sink)] = true;
        }
        double total = 0;
        for (bool has_grown = true; has_grown;) {
            has_grown = false;
            number_from(sources);
            next_link_ = first_link_;
            for (const Vertex source : sources) {
                while (find_path(index_of(source))) {
                    total += fill_path();
                    has_grown = true;
                }
            }
        }
        return total;
    }

private:
    static constexpr std::size_t unnumbered = std::numeric_limits<std::size_t>::max();

    // What rounding leaves is no capacity.
    [[nodiscard]] bool is_open(std::size_t link) const {
        return spare_[link] > capacities_[link] * 1e-9;
    }

    void number_from(std::span<const Vertex> sources) {
        distances_.assign(first_link_.size(), unnumbered);
        std::vector<std::size_t> queue;
        for (const Vertex source : sources) {
            distances_[index_of(source)] = 0;
            queue.push_back(index_of(source));
        }
        for (std::size_t done = 0; done < queue.size(); ++done) {
            const std::size_t vertex = queue[done];
            for (std::size_t at = first_link_[vertex]; at < first_link_[vertex + 1]; ++at) {
                const std::size_t head = heads_[links_[at]];
                if (!is_sink_[vertex] && is_open(links_[at]) && distances_[head] == unnumbered) {
                    distances_[head] = distances_[vertex] + 1;
                    queue.push_back(head);
                }
            }
        }
    }

    bool find_path(std::size_t vertex) {
        path_.clear();
        while (!is_sink_[vertex]) {
            if (next_link_[vertex] < first_link_[vertex + 1]) {
                const std::size_t link = links_[next_link_[vertex]];
                if (is_open(link) && distances_[heads_[link]] == distances_[vertex] + 1) {
                    path_.push_back(link);
                    vertex = heads_[link];
                    continue;
                }
            } else if (path_.empty()) {
                return false;
            } else {
                vertex = heads_[path_.back() ^ 1U];
                path_.pop_back();
            }
            ++next_link_[vertex];
        }
        return true;
    }

    double fill_path() {
        double flow = std::numeric_limits<double>::max();
        for (const std::size_t link : path_) {
            flow = std::min(flow, spare_[link]);
        }
        for (const std::size_t link : path_) {
            spare_[link] -= flow;
            spare_[link ^ 1U] += flow;
        }
        return flow;
    }

    // By link.
    std::vector<std::size_t> heads_;
    std::vector<double> capacities_;
    std::vector<double> spare_;
    // By vertex. The first two point into links_.
    std::vector<std::size_t> first_link_;
    std::vector<std::size_t> next_link_;
    std::vector<std::size_t> distances_;
    std::vector<bool> is_sink_;

    std::vector<std::size_t> links_; // in the order of the vertices that they leave
    std::vector<std::size_t> path_;
};

// All of a small job's. Of a large job's, the first, the last and a few more.
std::vector<Vertex> destinations_among(const std::vector<Vertex>& ports) {
    constexpr std::size_t most_routes = std::size_t{1} << 19U;
    if (ports.size() * ports.size() <= most_routes) {
        return ports;
    }
    std::vector<Vertex> some{ports.front(), ports.back()};
    while (some.size() < most_routes / ports.size()) {
        some.push_back(ports[scrambled(some.size()) % ports.size()]);
    }
    return some;
}

// The cables from a vertex to itself are no hops.
std::size_t hops_on(const Route& route, const Topology& topology) {
    if (topology.outline().has_stated_routes) {
        return route.size();
    }
    const auto is_loop = [&](LinkId link) {
        const Cable cable = topology.cable(cable_of(link));
        return cable.first == cable.second;
    };
    // Those of a direct network are at both ends, and a backbone is in the middle.
    const std::size_t ends = is_loop(route.front()) ? 2 : 0;
    return route.size() - ends - (is_loop(route[route.size() / 2]) ? 1 : 0);
}

} // namespace

Extent extent_of(const Fabric& fabric) {
    const Topology& topology = fabric.topology();
    const std::size_t per_node = topology.outline().ports_per_node;
    const std::vector<Vertex> ports = fabric.ports_in_use();
    const std::vector<Vertex> destinations = destinations_among(ports);
    Extent extent;
    Route route;
    for (const Vertex to : destinations) {
        for (const Vertex from : ports) {
            if (index_of(from) / per_node != index_of(to) / per_node &&
                (!topology.outline().has_stated_routes || topology.paths(from, to) > 0)) {
                route.clear();
                topology.append_route(from, to, {}, route);
                if (route.size() > extent.diameter) {
                    extent.diameter = std::max(extent.diameter, hops_on(route, topology));
                }
                extent.longest_latency =
                    std::max(extent.longest_latency, topology.latency(from, to, {}));
            }
        }
    }
    extent.is_latency_exact = destinations.size() == ports.size();
    extent.is_diameter_exact =
        extent.is_latency_exact || extent.diameter == topology.outline().most_hops;
    return extent;
}

Bandwidth bisection_of(const Fabric& fabric) {
    const Topology& topology = fabric.topology();
    const Outline& outline = topology.outline();
    const std::vector<Vertex> in_use = fabric.ports_in_use();
    const std::size_t half = fabric.nodes_in_use() / 2 * outline.ports_per_node;
    std::vector<std::size_t> periods = outline.periods;
    if (std::ranges::count(periods, outline.ports) == 0) {
        periods.push_back(outline.ports);
    }
    MaximumFlow flow{topology, in_use};
    double least = std::numeric_limits<double>::max();
    for (const std::size_t period : periods) {
        std::vector<Vertex> ports = in_use;
        std::ranges::stable_sort(ports, {}, [&](Vertex port) {
            return (index_of(port) - index_of(port) % outline.ports_per_node) % period;
        });
        least = std::min(
            least, flow.between(std::span{ports}.first(half), std::span{ports}.subspan(half)));
    }
    // A backbone is the last cable, and all routes cross it.
    if (outline.switches == 1) {
        const Cable last = topology.cable(outline.cables - 1);
        least =
            last.first == last.second ? std::min(least, last.bandwidth.bytes_per_second) : least;
    }
    return {least};
}

} // namespace vtime
