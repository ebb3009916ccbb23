// A dragonfly: groups of switches, with the same number of global cables between every two groups.
// The ports' cables come first, then each group's own, then the global ones.
//
// A minimal route crosses one global cable, chosen by the destination. A Valiant route crosses two,
// by way of a third group that is drawn once for each pair of nodes. A route within a group stays
// there. A detour goes by way of any third group or, within a group, any third switch.
#include "platform_models/topologies/switch_grid.hpp"
#include "support/input_error.hpp"
#include "support/seeded.hpp"

#include <fmt/format.h>

#include <utility>

namespace vtime {
namespace {

struct Shape {
    std::size_t ports_per_switch = 0;
    Sizes group;
    std::size_t groups = 0;
    std::size_t cables_per_pair = 0;
};

// What is not given follows the balanced dragonfly: p ports and p global cables on each switch, and
// 2p switches in a group. `guess` is p, if nothing says it.
Shape shape_with(const NetworkSpec& spec, std::size_t ports, std::size_t guess) {
    Shape shape;
    if (spec.group) {
        shape.group = {spec.group->values.begin(), spec.group->values.end()};
        guess = divided_up(product_of(shape.group), 2);
    }
    shape.ports_per_switch = spec.nics_per_switch ? *spec.nics_per_switch : guess;
    if (!spec.group) {
        shape.group = {2 * shape.ports_per_switch};
    }
    const std::size_t switches = product_of(shape.group);
    const std::size_t global_cables = switches * spec.global_links.value_or(shape.ports_per_switch);
    // No more than a group's links can reach.
    const std::size_t least_groups =
        spec.links_between_groups
            ? spec.min_groups.value_or(1)
            : std::min<std::size_t>(spec.min_groups.value_or(1), global_cables + 1);
    shape.groups = spec.groups.value_or(
        std::max(divided_up(ports, switches * shape.ports_per_switch), least_groups));
    shape.cables_per_pair = spec.links_between_groups
                                ? *spec.links_between_groups
                                : global_cables / std::max<std::size_t>(shape.groups - 1, 1);
    return shape;
}

Shape shape_for(const NetworkSpec& spec, std::size_t ports) {
    const auto suffices = [&](const Shape& shape) {
        const std::size_t switches = product_of(shape.group);
        return shape.cables_per_pair > 0 &&
               shape.groups * switches * shape.ports_per_switch >= ports &&
               (spec.groups || shape.groups <= switches * shape.ports_per_switch + 1);
    };
    Shape shape = shape_with(spec, ports, 1);
    for (std::size_t guess = 2; !spec.group && !spec.nics_per_switch && !suffices(shape); ++guess) {
        shape = shape_with(spec, ports, guess);
    }
    if (shape.cables_per_pair == 0) {
        throw InputError{fmt::format("a dragonfly of {} groups needs {} global links from each "
                                     "group; raise network.global_links or network.group",
                                     shape.groups, shape.groups - 1)};
    }
    return shape;
}

class Dragonfly final : public Topology {
public:
    Dragonfly(const NetworkSpec& spec, const Shape& shape, const Demand& demand)
        : shape_{shape}, group_{spec, shape.group, "network.group"}, bandwidth_{spec.bandwidth},
          latency_{spec.latency}, global_bandwidth_{spec.global_bandwidth.value_or(
                                      spec.switch_bandwidth.value_or(spec.bandwidth))},
          global_latency_{spec.global_latency.value_or(spec.switch_latency.value_or(spec.latency))},
          is_valiant_{spec.routing == Routing::valiant && shape.groups > 2}, seed_{
                                                                                 spec.seed.value_or(
                                                                                     1)} {
        const std::size_t switches = bounded(shape.groups * group_.switches());
        const std::size_t ports = bounded(switches * shape.ports_per_switch);
        first_global_ = ports + bounded(shape.groups * group_.cables());
        const std::size_t global_cables =
            bounded(bounded(pairs_among(shape.groups)) * bounded(shape.cables_per_pair));
        const std::size_t global_hops =
            is_valiant_ ? 2 : std::min<std::size_t>(shape.groups - 1, 1);
        outline_ = {.description = fmt::format(
                        "dragonfly with {} routes; groups: {}, switches in each: {}, NICs on a "
                        "switch: {}, links between two groups: {}",
                        is_valiant_                         ? "Valiant"
                        : spec.routing == Routing::adaptive ? "adaptive"
                                                            : "minimal",
                        shape.groups, written_sizes(shape.group), shape.ports_per_switch,
                        global_hops > 0 ? shape.cables_per_pair : 0),
                    .ports = ports,
                    .ports_per_node = demand.ports_per_node(),
                    .switches = switches,
                    .cables = first_global_ + global_cables,
                    .least_latency = 2 * spec.latency,
                    .most_hops = 2 + global_hops + (global_hops + 1) * group_.most_hops(),
                    .periods = group_.periods(shape.ports_per_switch)};
    }

    [[nodiscard]] Cable cable(std::size_t index) const override {
        if (index < outline_.ports) {
            return {id_at<Vertex>(index), switch_at(index / shape_.ports_per_switch), bandwidth_,
                    latency_};
        }
        if (index < first_global_) {
            const std::size_t local = index - outline_.ports;
            return group_.cable(local % group_.cables(), vertex_at({local / group_.cables(), 0}));
        }
        const auto [lower, higher] = pair_at((index - first_global_) / shape_.cables_per_pair);
        const std::size_t copy = (index - first_global_) % shape_.cables_per_pair;
        return {vertex_at(gateway(lower, higher, copy)), vertex_at(gateway(higher, lower, copy)),
                global_bandwidth_, global_latency_};
    }

    [[nodiscard]] std::size_t paths(Vertex from, Vertex to) const override {
        const Switch start = switch_of(from);
        const Switch end = switch_of(to);
        return start.group == end.group
                   ? std::max<std::size_t>(group_.hops(start.place, end.place), 1)
                   : shape_.cables_per_pair * std::max<std::size_t>(group_.most_hops(), 1);
    }

    void append_route(Vertex from, Vertex to, Draw draw, Route& route) const override {
        append_along(from, to, course_of(from, to, draw), route);
    }

    void append_detour(Vertex from, Vertex to, std::uint64_t chance, Route& route) const override {
        const Switch start = switch_of(from);
        const Switch end = switch_of(to);
        if (start.group != end.group && shape_.groups > 2) {
            const auto below = [&](std::size_t count) {
                return (chance = scrambled(chance)) % count;
            };
            Course course{.via = third_among(shape_.groups, start.group, end.group, chance)};
            course.copy_to_via = below(shape_.cables_per_pair);
            course.copy = below(shape_.cables_per_pair);
            course.turn = below(group_.switches());
            // A shift would otherwise pile onto a few links of each third group.
            if (below(4) == 0) {
                course.stop = below(group_.switches());
            }
            append_along(from, to, course, route);
        } else if (start.group == end.group && group_.has_detour(start.place, end.place)) {
            route.push_back(link_along(index_of(from)));
            group_.append_detour(start.place, end.place, chance, first_cable_of(start.group),
                                 route);
            route.push_back(link_against(index_of(to)));
        }
    }

    [[nodiscard]] Duration latency(Vertex from, Vertex to, Draw draw) const override {
        Duration sum = 2 * latency_;
        walk(
            from, to, course_of(from, to, draw),
            [&](Switch start, Switch end) { sum += group_.latency(start.place, end.place); },
            [&](LinkId) { sum += global_latency_; });
        return sum;
    }

    [[nodiscard]] std::string switch_name(std::size_t index) const override {
        return fmt::format("switch{}_{}", index / group_.switches(), index % group_.switches());
    }

private:
    struct Switch {
        std::size_t group;
        std::size_t place;
    };
    // What a route has chosen. A copy is one of the global cables between two groups.
    struct Course {
        std::optional<std::size_t> via{}; // a third group
        std::size_t copy_to_via = 0;
        std::size_t copy = 0;
        std::optional<std::size_t> stop{}; // a switch to pass in the third group
        std::uint64_t turn = 0;            // within each group
    };

    [[nodiscard]] std::size_t first_cable_of(std::size_t group) const {
        return outline_.ports + group * group_.cables();
    }

    [[nodiscard]] Vertex vertex_at(Switch at) const {
        return switch_at(at.group * group_.switches() + at.place);
    }

    [[nodiscard]] Switch switch_of(Vertex port) const {
        const std::size_t index = index_of(port) / shape_.ports_per_switch;
        return {index / group_.switches(), index % group_.switches()};
    }

    // A group deals its global cables to its switches in turn. Where single cables leave switches
    // to spare, switch n has the one to group n, as in SimGrid.
    [[nodiscard]] Switch gateway(std::size_t group, std::size_t towards, std::size_t copy) const {
        if (shape_.cables_per_pair == 1 && shape_.groups <= group_.switches()) {
            return {group, towards};
        }
        const std::size_t turn = towards - (towards > group ? 1 : 0);
        return {group, (turn * shape_.cables_per_pair + copy) % group_.switches()};
    }

    [[nodiscard]] Course course_of(Vertex from, Vertex to, Draw draw) const {
        const std::size_t start = switch_of(from).group;
        const std::size_t end = switch_of(to).group;
        if (start == end) {
            return {.turn = draw.value_or(0)};
        }
        const std::size_t copy = draw.value_or(index_of(to)) % shape_.cables_per_pair;
        if (!is_valiant_) {
            return {.copy = copy, .turn = draw.value_or(0) / shape_.cables_per_pair};
        }
        const std::size_t nodes = pair_index(index_of(from) / outline_.ports_per_node,
                                             index_of(to) / outline_.ports_per_node);
        return {third_among(shape_.groups, start, end, scrambled(scrambled(seed_) + nodes)), copy,
                copy};
    }

    void append_along(Vertex from, Vertex to, const Course& course, Route& route) const {
        route.push_back(link_along(index_of(from)));
        walk(
            from, to, course,
            [&](Switch start, Switch end) {
                group_.append_route(start.place, end.place, course.turn,
                                    first_cable_of(start.group), route);
            },
            [&](LinkId global) { route.push_back(global); });
        route.push_back(link_against(index_of(to)));
    }

    template <class Local, class Global>
    void walk(Vertex from, Vertex to, const Course& course, Local within_group,
              Global between_groups) const {
        Switch here = switch_of(from);
        const Switch end = switch_of(to);
        const auto cross_to = [&](std::size_t group, std::size_t copy) {
            within_group(here, gateway(here.group, group, copy));
            between_groups(link_along(
                first_global_ + pair_index(here.group, group) * shape_.cables_per_pair + copy,
                here.group > group));
            here = gateway(group, here.group, copy);
        };
        if (course.via) {
            cross_to(*course.via, course.copy_to_via);
            const Switch stop{here.group, course.stop.value_or(here.place)};
            within_group(std::exchange(here, stop), stop);
        }
        if (here.group != end.group) {
            cross_to(end.group, course.copy);
        }
        within_group(here, end);
    }

    Shape shape_;
    SwitchGrid group_;
    Bandwidth bandwidth_;
    Duration latency_;
    Bandwidth global_bandwidth_;
    Duration global_latency_;
    bool is_valiant_;
    std::uint64_t seed_;
    std::size_t first_global_ = 0;
};

} // namespace

TopologyPointer make_dragonfly(const NetworkSpec& spec, const Demand& demand) {
    return std::make_unique<Dragonfly>(spec, shape_for(spec, demand.ports()), demand);
}

} // namespace vtime
