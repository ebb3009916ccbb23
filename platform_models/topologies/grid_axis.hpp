// A dimension of a grid, and the order in which a route corrects its coordinates.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace vtime {

struct GridAxis {
    std::size_t size;
    std::size_t stride;

    [[nodiscard]] std::size_t coordinate(std::size_t at) const { return at / stride % size; }
    [[nodiscard]] bool separates(std::size_t one, std::size_t other) const {
        return coordinate(one) != coordinate(other);
    }
};

// Visits the axes that separate two places. It starts with number `turn` of them, modulo their
// count, and wraps round. No two turns give routes that share a link.
template <class Axis, class Visit>
void in_rotated_order(const std::vector<Axis>& axes, std::size_t from, std::size_t to,
                      std::uint64_t turn, Visit visit) {
    const auto separates = [&](const Axis& axis) { return axis.separates(from, to); };
    auto first = axes.begin();
    if (turn > 0 && from != to) {
        turn %= static_cast<std::uint64_t>(std::ranges::count_if(axes, separates));
        first = std::ranges::find_if(
            axes, [&](const Axis& axis) { return separates(axis) && turn-- == 0; });
    }
    const auto visit_if_needed = [&](const Axis& axis) {
        if (separates(axis)) {
            visit(axis);
        }
    };
    std::for_each(first, axes.end(), visit_if_needed);
    std::for_each(axes.begin(), first, visit_if_needed);
}

} // namespace vtime
