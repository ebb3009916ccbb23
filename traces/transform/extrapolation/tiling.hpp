// Which recorded rank each rank of a larger grid copies.
//
// Along each axis, ranks near an edge copy those at that edge, and the ranks between them repeat
// the recorded interior. Where a repeat begins, two ranks are neighbours whose originals were not.
// So their messages are checked to match.
#pragma once

#include "traces/transform/extrapolation/recording.hpp"

namespace vtime::extrapolating {

// The shape that the program is likely to choose. `recordings` are in ascending size. With
// `keeps_short_axes`, those that cannot grow stay as they are. Throws InputError.
Shape likely_shape(std::span<const Recording* const> recordings, std::size_t ranks,
                   bool keeps_short_axes);

class Tiling {
public:
    // `recording` must outlive it. Throws InputError if it does not extend to that shape.
    Tiling(const Recording& recording, const Shape& shape);

    [[nodiscard]] const Grid& grid() const { return grid_; }

    [[nodiscard]] Position original_of(const Position& position) const;
    // The copy that stands for a recorded rank: it is a root if that was, and keeps its bursts.
    [[nodiscard]] Position first_copy_of(const Position& original) const;
    [[nodiscard]] std::size_t copies_of(const Position& original) const;

    // If tags depend on the rank, messages are matched by their order alone.
    [[nodiscard]] bool drops_tags() const { return drops_tags_; }

private:
    struct AxisTiling {
        std::int32_t edge = 0; // so many at each end are not repeated
        std::int32_t tile = 1; // so many after the first edge are
    };

    [[nodiscard]] bool repeats(std::size_t axis, std::int32_t edge, std::int32_t period) const;
    [[nodiscard]] AxisTiling tiling_of(std::size_t axis) const;
    void check_growth() const;
    // The traffic of the recorded ranks whose copies would not match their new neighbours.
    [[nodiscard]] std::optional<CallTraffic> mismatch(std::uint64_t Signature::*hash) const;
    [[nodiscard]] bool matches_in_order() const;

    const Recording& recording_;
    Grid grid_;
    std::vector<AxisTiling> axes_;
    bool drops_tags_ = false;
};

} // namespace vtime::extrapolating
