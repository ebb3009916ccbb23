// A torus or a mesh: nodes on a grid, each joined to its neighbours. The first coordinate runs
// fastest, and a route corrects it first, the shorter way round. Where both ways are as long, even
// coordinates go up and odd ones down, which loads both alike. A drawn path may start with
// another coordinate, and settles such ties by its draw.
//
// If the NICs are counted, each node has a cable to itself, as wide as all of them: a route starts
// along the source's and ends against the destination's.
#include "platform_models/topologies/grid_axis.hpp"
#include "platform_models/topologies/sizing.hpp"
#include "platform_models/topologies/topology.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace vtime {
namespace {

struct Axis : GridAxis {
    bool wraps; // a ring of two has one cable, like a line
    std::size_t first_cable;

    struct Leg {
        std::size_t hops;
        bool downwards;
    };

    [[nodiscard]] std::size_t cables_in_row() const { return wraps ? size : size - 1; }
    [[nodiscard]] bool is_tie(Leg leg) const { return wraps && 2 * leg.hops == size; }

    [[nodiscard]] Leg leg(std::size_t from, std::size_t to) const {
        const std::size_t here = coordinate(from);
        const std::size_t there = coordinate(to);
        const std::size_t up = there >= here ? there - here : there + size - here;
        const bool downwards =
            wraps ? 2 * up > size || (2 * up == size && here % 2 == 1) : there < here;
        return {downwards ? size - up : up, downwards};
    }

    [[nodiscard]] std::size_t neighbour(std::size_t node, bool downwards) const {
        const std::size_t here = coordinate(node);
        return node - here * stride + (here + (downwards ? size - 1 : 1)) % size * stride;
    }

    [[nodiscard]] std::size_t cable_up_from(std::size_t node) const {
        return first_cable + node / (stride * size) * stride * cables_in_row() +
               node % (stride * size);
    }

    [[nodiscard]] std::size_t node_below(std::size_t cable) const {
        const std::size_t block = stride * cables_in_row();
        return (cable - first_cable) / block * stride * size + (cable - first_cable) % block;
    }
};

class Torus final : public Topology {
public:
    Torus(const NetworkSpec& spec, const Sizes& sizes, const Demand& demand)
        : bandwidth_{spec.bandwidth}, latency_{spec.latency}, nics_{demand.nics} {
        const std::size_t nodes = product_of(sizes);
        outline_ = {.description = fmt::format("{} of {}", spec.topology, written_sizes(sizes)),
                    .ports = nodes,
                    .cables = nics_ ? nodes : 0,
                    .is_direct = true,
                    .least_latency = spec.latency,
                    .most_hops = 0};
        std::size_t stride = 1;
        for (const std::size_t size : sizes) {
            if (size > 1) {
                const Axis axis{
                    {size, stride}, spec.topology == "torus" && size > 2, outline_.cables};
                axes_.push_back(axis);
                stride *= size;
                outline_.cables += nodes / size * axis.cables_in_row();
                *outline_.most_hops += axis.wraps ? size / 2 : size - 1;
                outline_.periods.push_back(stride);
            }
        }
        if (latency_ > longest_run / (*outline_.most_hops + 1)) {
            throw_run_too_long();
        }
    }

    [[nodiscard]] Cable cable(std::size_t index) const override {
        if (nics_ && index < outline_.ports) {
            const auto node = id_at<Vertex>(index);
            return {node, node, {bandwidth_.bytes_per_second * *nics_}, {}};
        }
        const Axis& axis = *(std::ranges::upper_bound(axes_, index, {}, &Axis::first_cable) - 1);
        const std::size_t node = axis.node_below(index);
        return {id_at<Vertex>(node), id_at<Vertex>(axis.neighbour(node, false)), bandwidth_,
                latency_};
    }

    [[nodiscard]] std::size_t paths(Vertex from, Vertex to) const override {
        const auto turns = std::ranges::count_if(
            axes_, [&](const Axis& axis) { return axis.separates(index_of(from), index_of(to)); });
        return static_cast<std::size_t>(turns) << ties_between(from, to);
    }

    void append_route(Vertex from, Vertex to, Draw draw, Route& route) const override {
        std::size_t here = index_of(from);
        if (nics_) {
            route.push_back(link_along(here));
        }
        // The draw's low bits settle the ties, and the rest of it is the turn.
        std::uint64_t ties = draw.value_or(0);
        const std::uint64_t turn = draw ? *draw >> ties_between(from, to) : 0;
        in_rotated_order(axes_, here, index_of(to), turn, [&](const Axis& axis) {
            const Axis::Leg leg = axis.leg(here, index_of(to));
            auto [hops, downwards] = leg;
            if (axis.is_tie(leg)) {
                downwards = downwards != (ties % 2 == 1);
                ties /= 2;
            }
            for (std::size_t hop = 0; hop < hops; ++hop) {
                const std::size_t next = axis.neighbour(here, downwards);
                route.push_back(link_along(axis.cable_up_from(downwards ? next : here), downwards));
                here = next;
            }
        });
        if (nics_) {
            route.push_back(link_against(here));
        }
    }

    [[nodiscard]] Duration latency(Vertex from, Vertex to, Draw /*draw*/) const override {
        std::size_t hops = 0;
        for (const Axis& axis : axes_) {
            hops += axis.leg(index_of(from), index_of(to)).hops;
        }
        return static_cast<Duration::rep>(hops) * latency_;
    }

private:
    [[nodiscard]] std::size_t ties_between(Vertex from, Vertex to) const {
        return static_cast<std::size_t>(std::ranges::count_if(axes_, [&](const Axis& axis) {
            return axis.is_tie(axis.leg(index_of(from), index_of(to)));
        }));
    }

    Bandwidth bandwidth_;
    Duration latency_;
    std::optional<std::uint32_t> nics_;
    std::vector<Axis> axes_;
};

} // namespace

TopologyPointer make_torus(const NetworkSpec& spec, const Demand& demand) {
    const Counts cube{{Counts::automatic, Counts::automatic, Counts::automatic}};
    return std::make_unique<Torus>(spec, sized_to(spec.dimensions.value_or(cube), demand.nodes),
                                   demand);
}

} // namespace vtime
