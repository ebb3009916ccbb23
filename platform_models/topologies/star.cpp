// One cable from each port to one ideal switch. A backbone, if there is one, is a single link
// inside the switch, which all routes cross.
#include "platform_models/topologies/topology.hpp"

namespace vtime {
namespace {

class Star final : public Topology {
public:
    Star(const NetworkSpec& spec, const Demand& demand)
        : bandwidth_{spec.bandwidth}, link_latency_{spec.latency} {
        outline_ = {.description = spec.backbone_bandwidth ? "star with a backbone" : "star",
                    .ports = demand.ports(),
                    .ports_per_node = demand.ports_per_node(),
                    .switches = 1,
                    .cables = demand.ports(),
                    .least_latency = 2 * spec.latency,
                    .most_hops = 2};
        if (spec.backbone_bandwidth) {
            backbone_ = {switch_at(0), switch_at(0), *spec.backbone_bandwidth,
                         spec.backbone_latency.value_or(spec.latency)};
            ++outline_.cables;
            outline_.least_latency += backbone_->latency;
        }
    }

    [[nodiscard]] Cable cable(std::size_t index) const override {
        return index < outline_.ports
                   ? Cable{id_at<Vertex>(index), switch_at(0), bandwidth_, link_latency_}
                   : *backbone_;
    }

    [[nodiscard]] std::size_t paths(Vertex /*from*/, Vertex /*to*/) const override { return 1; }

    void append_route(Vertex from, Vertex to, Draw /*draw*/, Route& route) const override {
        route.push_back(link_along(index_of(from)));
        if (backbone_) {
            route.push_back(link_along(outline_.ports));
        }
        route.push_back(link_against(index_of(to)));
    }

    [[nodiscard]] Duration latency(Vertex /*from*/, Vertex /*to*/, Draw /*draw*/) const override {
        return outline_.least_latency;
    }

    [[nodiscard]] std::string switch_name(std::size_t /*index*/) const override { return "switch"; }

private:
    Bandwidth bandwidth_;
    Duration link_latency_;
    std::optional<Cable> backbone_;
};

} // namespace

TopologyPointer make_star(const NetworkSpec& spec, const Demand& demand) {
    return std::make_unique<Star>(spec, demand);
}

} // namespace vtime
