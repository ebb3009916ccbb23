#include "traces/transform/extrapolation/grid.hpp"

#include "support/input_error.hpp"
#include "support/spelling.hpp"
#include "traces/format/folder.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

namespace vtime::extrapolating {

AxisSet axes_of(const Position& offset) {
    std::size_t bits = 0;
    for (std::size_t axis = 0; axis < most_axes; ++axis) {
        bits |= offset.at(axis) != 0 ? 1U << axis : 0;
    }
    return id_at<AxisSet>(bits);
}

std::vector<Shape> shapes_of(std::size_t ranks, std::size_t axes, std::int32_t least) {
    const auto all = static_cast<std::int32_t>(ranks);
    std::vector<std::int32_t> divisors;
    for (std::int32_t divisor = 1; divisor * divisor <= all; ++divisor) {
        if (all % divisor == 0) {
            divisors.push_back(divisor);
            divisors.insert(divisors.end(), divisor * divisor < all ? 1 : 0, all / divisor);
        }
    }
    std::ranges::sort(divisors);
    std::vector<Shape> shapes(all >= least ? 1 : 0, Shape{all});
    for (std::size_t made = 1; made < axes; ++made) {
        for (const Shape& shorter : std::exchange(shapes, {})) {
            for (const std::int32_t size : divisors) {
                if (size >= least && shorter.back() % size == 0 && shorter.back() / size >= least) {
                    Shape& longer = shapes.emplace_back(shorter);
                    longer.back() = size;
                    longer.push_back(shorter.back() / size);
                }
            }
        }
    }
    return shapes;
}

std::string shape_text(const Shape& shape) {
    return fmt::format("{}", fmt::join(shape.rbegin(), shape.rend(), "x"));
}

Shape parse_shape(std::string_view text) {
    Shape shape;
    std::size_t ranks = 1;
    for (std::size_t start = 0; start <= text.size();) {
        const std::size_t end = std::min(text.find_first_of("xX,", start), text.size());
        std::uint32_t size = 0;
        try {
            size = parse_count(trimmed(text.substr(start, end - start)));
        } catch (const InputError&) {
            throw InputError{fmt::format("the grid {} is not like 8x8x4", in_quotes(text))};
        }
        ranks *= size;
        if (ranks > format::most_traced_ranks || shape.size() == most_axes) {
            throw InputError{fmt::format("the grid {} has over {} ranks or over {} axes",
                                         in_quotes(text), format::most_traced_ranks, most_axes)};
        }
        shape.insert(shape.begin(), static_cast<std::int32_t>(size));
        start = end + 1;
    }
    return shape;
}

std::uint32_t Grid::members(AxisSet subgrid) const {
    std::int32_t members = 1;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        members *= has_axis(subgrid, axis) ? shape[axis] : 1;
    }
    return static_cast<std::uint32_t>(members);
}

std::uint32_t Grid::place_in(AxisSet subgrid, const Position& own) const {
    std::int32_t place = 0;
    for (std::size_t axis = shape.size(); axis-- > 0;) {
        place = has_axis(subgrid, axis) ? place * shape[axis] + own[axis] : place;
    }
    return static_cast<std::uint32_t>(place);
}

Position Grid::member_at(AxisSet subgrid, Position own, std::uint32_t place) const {
    auto rest = static_cast<std::int32_t>(place);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (has_axis(subgrid, axis)) {
            own[axis] = rest % shape[axis];
            rest /= shape[axis];
        }
    }
    return own;
}

std::vector<MemberRun> Grid::runs_of(AxisSet subgrid, const Position& own) const {
    const std::uint32_t count = members(subgrid);
    const auto rank_of = [&](std::uint32_t place) {
        return rank_at(member_at(subgrid, own, place));
    };
    const std::size_t first = index_of(rank_of(0));
    const std::size_t stride = count > 1 ? index_of(rank_of(1)) - first : 1;
    if (index_of(rank_of(count - 1)) == first + stride * (count - 1)) {
        return {{rank_of(0), static_cast<std::int32_t>(stride), count}};
    }
    std::vector<Rank> all;
    for (std::uint32_t place = 0; place < count; ++place) {
        all.push_back(rank_of(place));
    }
    return vtime::runs_of(all);
}

std::optional<AxisSet> Grid::subgrid_of(std::span<const MemberRun> group) const {
    const std::vector<Rank> all = members_of(group);
    const Position first = position_of(all.front());
    const AxisSet subgrid = axes_of(Grid{shape}.offset(first, position_of(all.back())));
    return members(subgrid) == all.size() && members_of(runs_of(subgrid, first)) == all
               ? std::optional{subgrid}
               : std::nullopt;
}

Position Grid::offset(const Position& from, const Position& to) const {
    Position offset{};
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        std::int32_t& step = offset[axis] = to[axis] - from[axis];
        if (has_axis(periodic, axis) && 2 * step > shape[axis]) {
            step -= shape[axis];
        } else if (has_axis(periodic, axis) && 2 * step <= -shape[axis]) {
            step += shape[axis];
        }
    }
    return offset;
}

std::optional<Position> Grid::moved(Position from, const Position& offset) const {
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        std::int32_t& coordinate = from[axis] += offset[axis];
        if (coordinate < 0 || coordinate >= shape[axis]) {
            if (!has_axis(periodic, axis)) {
                return {};
            }
            coordinate += coordinate < 0 ? shape[axis] : -shape[axis];
        }
    }
    return from;
}

} // namespace vtime::extrapolating
