// A process grid: ranks numbered along its axes, the first axis changing fastest.
#pragma once

#include "traces/group.hpp"

#include <string>

namespace vtime::extrapolating {

inline constexpr std::size_t most_axes = 4;

// Coordinates, or the offset between two positions. Zero on the axes that a grid lacks.
using Position = std::array<std::int32_t, most_axes>;

// A bit for each axis. The ranks that differ only on those form a subgrid, such as a row.
enum class AxisSet : std::uint8_t {};

constexpr bool has_axis(AxisSet set, std::size_t axis) {
    return (index_of(set) >> axis & 1U) != 0;
}

// Those on which the offset is not zero.
AxisSet axes_of(const Position& offset);

// The sizes of the axes.
using Shape = std::vector<std::int32_t>;

// Each order of each product of so many factors, none less than `least`.
std::vector<Shape> shapes_of(std::size_t ranks, std::size_t axes, std::int32_t least);

// "8x8x4", with the fastest axis last, as for MPI_Cart_create. Parsing throws InputError.
std::string shape_text(const Shape& shape);
Shape parse_shape(std::string_view text);

struct Grid {
    Shape shape;
    AxisSet periodic{};
    Position reach{}; // the largest offset between two ranks that exchange messages

    [[nodiscard]] AxisSet all_axes() const { return id_at<AxisSet>((1U << shape.size()) - 1); }
    [[nodiscard]] std::uint32_t members(AxisSet subgrid) const;
    [[nodiscard]] std::uint32_t ranks() const { return members(all_axes()); }

    // In the subgrid through `own`, whose members are in the order of their ranks.
    [[nodiscard]] std::uint32_t place_in(AxisSet subgrid, const Position& own) const;
    [[nodiscard]] Position member_at(AxisSet subgrid, Position own, std::uint32_t place) const;
    [[nodiscard]] std::vector<MemberRun> runs_of(AxisSet subgrid, const Position& own) const;
    // Nothing unless the group is a whole subgrid, in that order.
    [[nodiscard]] std::optional<AxisSet> subgrid_of(std::span<const MemberRun> group) const;

    [[nodiscard]] Position position_of(Rank rank) const {
        return member_at(all_axes(), {}, static_cast<std::uint32_t>(rank));
    }
    [[nodiscard]] Rank rank_at(const Position& position) const {
        return Rank{place_in(all_axes(), position)};
    }

    // The shorter way round on a periodic axis.
    [[nodiscard]] Position offset(const Position& from, const Position& to) const;
    // Nothing if that is beyond an edge.
    [[nodiscard]] std::optional<Position> moved(Position from, const Position& offset) const;

    // Whether the axis is long enough to show a rank with all of its neighbours, each a different
    // one.
    [[nodiscard]] bool can_grow(std::size_t axis) const { return shape[axis] > 2 * reach.at(axis); }
};

// Calls `visit` with every combination of one coordinate from each list.
void for_each_position(const std::vector<std::vector<std::int32_t>>& coordinates, auto visit) {
    Grid choices;
    for (const std::vector<std::int32_t>& list : coordinates) {
        choices.shape.push_back(static_cast<std::int32_t>(list.size()));
    }
    for (std::uint32_t choice = 0; choice < choices.ranks(); ++choice) {
        Position position = choices.position_of(Rank{choice});
        for (std::size_t axis = 0; axis < coordinates.size(); ++axis) {
            position.at(axis) = coordinates[axis][static_cast<std::size_t>(position.at(axis))];
        }
        visit(position);
    }
}

} // namespace vtime::extrapolating
