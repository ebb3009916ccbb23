#include "platform_models/topologies/topology.hpp"

#include "platform_models/topologies/sizing.hpp"
#include "support/input_error.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace vtime {
namespace {

// The least number whose power reaches `value`.
std::size_t root_of(std::size_t value, std::size_t exponent) {
    if (exponent == 1) {
        return value;
    }
    for (std::size_t root = 1;; ++root) {
        std::size_t rest = value;
        for (std::size_t factor = 0; factor < exponent; ++factor) {
            rest = divided_up(rest, root);
        }
        if (rest == 1) {
            return root;
        }
    }
}

// A divisor leaves no place empty, and is worth a side of up to twice the length.
std::size_t side_for(std::size_t needed, std::size_t dimensions) {
    const std::size_t root = root_of(needed, dimensions);
    for (std::size_t side = root; side < 2 * root; ++side) {
        if (needed % side == 0) {
            return side;
        }
    }
    return root;
}

TopologyPointer make_by_name(const NetworkSpec& spec, const Demand& demand) {
    using Maker = TopologyPointer (*)(const NetworkSpec&, const Demand&);
    static const std::map<std::string_view, Maker> makers{
        {"star", make_star},   {"fat_tree", make_fat_tree}, {"dragonfly", make_dragonfly},
        {"torus", make_torus}, {"mesh", make_torus},        {"hyperx", make_hyperx},
        {"graph", make_graph}};
    return makers.at(spec.topology)(spec, demand);
}

} // namespace

std::size_t bounded(std::size_t count) {
    if (count > most_of_anything) {
        throw InputError{fmt::format("the machine is too large: vtime models at most {} ranks, "
                                     "and as many NICs, switches and links",
                                     most_of_anything)};
    }
    return count;
}

std::size_t product_of(std::span<const std::size_t> sizes) {
    std::size_t product = 1;
    for (const std::size_t size : sizes) {
        product = bounded(product * size);
    }
    return product;
}

Sizes sized_to(const Counts& counts, std::size_t needed) {
    Sizes sizes{counts.values.begin(), counts.values.end()};
    std::size_t open = 0;
    for (const std::size_t size : sizes) {
        open += size == Counts::automatic ? 1 : 0;
        needed = divided_up(needed, std::max<std::size_t>(size, 1));
    }
    for (std::size_t& size : sizes) {
        if (size == Counts::automatic) {
            size = side_for(needed, open--);
            needed = divided_up(needed, size);
        }
    }
    return sizes;
}

Sizes one_for_each(const std::optional<Counts>& counts, std::size_t length, std::string_view key,
                   std::string_view like) {
    Sizes sizes = counts ? Sizes{counts->values.begin(), counts->values.end()} : Sizes(length, 1);
    if (sizes.size() != length) {
        throw InputError{fmt::format("{} = \"{}\" must have as many numbers as {}, which has {}",
                                     key, written_sizes(sizes), like, length)};
    }
    return sizes;
}

std::string written_sizes(std::span<const std::size_t> sizes) {
    return fmt::format("{}", fmt::join(sizes, "x"));
}

std::string Topology::name_of(Vertex vertex) const {
    const std::size_t index = index_of(vertex);
    const std::size_t nics = outline_.ports_per_node;
    if (index >= outline_.ports) {
        return switch_name(index - outline_.ports);
    }
    return nics == 1 ? fmt::format("node{}", index)
                     : fmt::format("node{}_nic{}", index / nics, index % nics);
}

std::string Topology::switch_name(std::size_t index) const {
    return fmt::format("switch{}", index);
}

Duration Topology::latency(Vertex from, Vertex to, Draw draw) const {
    route_.clear();
    append_route(from, to, draw, route_);
    Instant end{};
    for (const LinkId link : route_) {
        end = after(end, cable(cable_of(link)).latency);
    }
    return end.time_since_epoch();
}

TopologyPointer make_topology(const NetworkSpec& spec, const Demand& demand) {
    bounded(demand.ports());
    TopologyPointer topology = make_by_name(spec, demand);
    const Outline& outline = topology->outline();
    bounded(std::max({outline.ports, outline.switches, outline.cables}));
    return topology;
}

bool has_fixed_size(const NetworkSpec& spec) {
    if (spec.dimensions) {
        return std::ranges::count(spec.dimensions->values, Counts::automatic) == 0 &&
               (spec.topology != "hyperx" || spec.nics_per_switch);
    }
    return spec.children || spec.links || (spec.groups && (spec.group || spec.nics_per_switch));
}

} // namespace vtime
