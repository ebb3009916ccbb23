// Switches on a grid, each joined to every other that differs in one coordinate: all of a HyperX,
// or one group of a dragonfly. The first coordinate runs fastest.
#pragma once

#include "platform_models/topologies/grid_axis.hpp"
#include "platform_models/topologies/sizing.hpp"
#include "platform_models/topologies/topology.hpp"

#include <algorithm>
#include <cmath>

namespace vtime {

// Numbers the pairs of different things densely: 0-1, 0-2, 1-2, 0-3 and so on.
constexpr std::size_t pairs_among(std::size_t count) {
    return count * (count - 1) / 2;
}
constexpr std::size_t pair_index(std::size_t one, std::size_t other) {
    return pairs_among(std::max(one, other)) + std::min(one, other);
}
// The lower comes first. The square root is exact enough for every bounded index.
inline std::pair<std::size_t, std::size_t> pair_at(std::size_t index) {
    const auto higher =
        static_cast<std::size_t>((1 + std::sqrt(static_cast<double>(1 + 8 * index))) / 2);
    return {index - pairs_among(higher), higher};
}

// One of `count` things that is neither of two different ones.
constexpr std::size_t third_among(std::size_t count, std::size_t one, std::size_t other,
                                  std::uint64_t chance) {
    std::size_t third = chance % (count - 2);
    third += third >= std::min(one, other) ? 1 : 0;
    return third + (third >= std::max(one, other) ? 1 : 0);
}

// Switches and cables are numbered from zero, and the caller says where its own numbers start.
class SwitchGrid {
public:
    // `key` is the one that gave the sizes.
    SwitchGrid(const NetworkSpec& spec, const Sizes& sizes, std::string_view key)
        : latency_{spec.switch_latency.value_or(spec.latency)}, switches_{product_of(sizes)} {
        const Sizes widths = one_for_each(spec.widths, sizes.size(), "network.widths", key);
        const double single = spec.switch_bandwidth.value_or(spec.bandwidth).bytes_per_second;
        std::size_t stride = 1;
        for (std::size_t i = 0; i < sizes.size(); stride *= sizes[i++]) {
            if (sizes[i] > 1) {
                axes_.push_back(
                    {{sizes[i], stride}, cables_, {single * static_cast<double>(widths[i])}});
                cables_ += bounded(switches_ / sizes[i] * pairs_among(sizes[i]));
            }
        }
    }

    [[nodiscard]] std::size_t switches() const { return switches_; }
    [[nodiscard]] std::size_t cables() const { return cables_; }
    [[nodiscard]] std::size_t most_hops() const { return axes_.size(); }

    [[nodiscard]] std::vector<std::size_t> periods(std::size_t ports_per_switch) const {
        std::vector<std::size_t> periods;
        for (const Axis& axis : axes_) {
            periods.push_back(ports_per_switch * axis.stride * axis.size);
        }
        return periods;
    }

    [[nodiscard]] Cable cable(std::size_t index, Vertex first_switch) const {
        const Axis& axis = *(std::ranges::upper_bound(axes_, index, {}, &Axis::first_cable) - 1);
        const std::size_t row = (index - axis.first_cable) / pairs_among(axis.size);
        const auto [lower, higher] = pair_at((index - axis.first_cable) % pairs_among(axis.size));
        const std::size_t start = index_of(first_switch) +
                                  row / axis.stride * axis.stride * axis.size + row % axis.stride;
        return {id_at<Vertex>(start + lower * axis.stride),
                id_at<Vertex>(start + higher * axis.stride), axis.bandwidth, latency_};
    }

    [[nodiscard]] std::size_t hops(std::size_t from, std::size_t to) const {
        return static_cast<std::size_t>(std::ranges::count_if(
            axes_, [&](const Axis& axis) { return axis.separates(from, to); }));
    }

    void append_route(std::size_t from, std::size_t to, std::uint64_t turn, std::size_t first_cable,
                      Route& route) const {
        in_rotated_order(axes_, from, to, turn, [&](const Axis& axis) {
            const std::size_t here = axis.coordinate(from);
            const std::size_t there = axis.coordinate(to);
            const std::size_t row =
                from / (axis.stride * axis.size) * axis.stride + from % axis.stride;
            route.push_back(link_along(first_cable + axis.first_cable +
                                           row * pairs_among(axis.size) + pair_index(here, there),
                                       here > there));
            from = from - here * axis.stride + there * axis.stride;
        });
    }

    [[nodiscard]] bool has_detour(std::size_t from, std::size_t to) const {
        return from != to && switches_ > 2;
    }

    // By way of any third switch.
    void append_detour(std::size_t from, std::size_t to, std::uint64_t chance,
                       std::size_t first_cable, Route& route) const {
        const std::size_t third = third_among(switches_, from, to, chance);
        append_route(from, third, chance / switches_, first_cable, route);
        append_route(third, to, chance / switches_, first_cable, route);
    }

    [[nodiscard]] Duration latency(std::size_t from, std::size_t to) const {
        return latency_ * static_cast<Duration::rep>(hops(from, to));
    }

private:
    struct Axis : GridAxis {
        std::size_t first_cable;
        Bandwidth bandwidth;
    };

    Duration latency_;
    std::size_t switches_;
    std::size_t cables_ = 0;
    std::vector<Axis> axes_;
};

} // namespace vtime
