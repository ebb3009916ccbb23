// HyperX: one grid of switches, with some ports on each. The ports' cables come first.
#include "platform_models/topologies/switch_grid.hpp"

#include <fmt/format.h>

namespace vtime {
namespace {

class HyperX final : public Topology {
public:
    HyperX(const NetworkSpec& spec, const Sizes& sizes, std::size_t ports_per_switch,
           const Demand& demand)
        : grid_{spec, sizes, "network.dimensions"}, ports_per_switch_{ports_per_switch},
          bandwidth_{spec.bandwidth}, latency_{spec.latency} {
        const std::size_t ports = bounded(grid_.switches() * ports_per_switch);
        outline_ = {.description = fmt::format("HyperX of {} switches, NICs on each: {}",
                                               written_sizes(sizes), ports_per_switch),
                    .ports = ports,
                    .ports_per_node = demand.ports_per_node(),
                    .switches = grid_.switches(),
                    .cables = ports + grid_.cables(),
                    .least_latency = 2 * spec.latency,
                    .most_hops = 2 + grid_.most_hops(),
                    .periods = grid_.periods(ports_per_switch)};
    }

    [[nodiscard]] Cable cable(std::size_t index) const override {
        if (index >= outline_.ports) {
            return grid_.cable(index - outline_.ports, switch_at(0));
        }
        return {id_at<Vertex>(index), switch_at(index / ports_per_switch_), bandwidth_, latency_};
    }

    [[nodiscard]] std::size_t paths(Vertex from, Vertex to) const override {
        return std::max<std::size_t>(grid_.hops(switch_of(from), switch_of(to)), 1);
    }

    void append_route(Vertex from, Vertex to, Draw draw, Route& route) const override {
        route.push_back(link_along(index_of(from)));
        grid_.append_route(switch_of(from), switch_of(to), draw.value_or(0), outline_.ports, route);
        route.push_back(link_against(index_of(to)));
    }

    void append_detour(Vertex from, Vertex to, std::uint64_t chance, Route& route) const override {
        if (grid_.has_detour(switch_of(from), switch_of(to))) {
            route.push_back(link_along(index_of(from)));
            grid_.append_detour(switch_of(from), switch_of(to), chance, outline_.ports, route);
            route.push_back(link_against(index_of(to)));
        }
    }

    [[nodiscard]] Duration latency(Vertex from, Vertex to, Draw /*draw*/) const override {
        return 2 * latency_ + grid_.latency(switch_of(from), switch_of(to));
    }

private:
    [[nodiscard]] std::size_t switch_of(Vertex port) const {
        return index_of(port) / ports_per_switch_;
    }

    SwitchGrid grid_;
    std::size_t ports_per_switch_;
    Bandwidth bandwidth_;
    Duration latency_;
};

} // namespace

TopologyPointer make_hyperx(const NetworkSpec& spec, const Demand& demand) {
    // The ports of a switch are sized like one more dimension, which balances the network.
    Counts counts = spec.dimensions.value_or(Counts{{Counts::automatic, Counts::automatic}});
    counts.values.push_back(spec.nics_per_switch.value_or(Counts::automatic));
    Sizes sizes = sized_to(counts, demand.ports());
    const std::size_t ports_per_switch = sizes.back();
    sizes.pop_back();
    return std::make_unique<HyperX>(spec, sizes, ports_per_switch, demand);
}

} // namespace vtime
