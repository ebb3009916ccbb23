// Finds where two runs of a rank agree again, after their anchors have differed.
#pragma once

#include "traces/transform/segments.hpp"

namespace vtime::merging {

// It bounds the memory of a merge.
inline constexpr std::size_t most_segments_ahead = 1U << 14U;

// The segments to leave out of each.
struct Skip {
    std::size_t first = 0;
    std::size_t other = 0;
};

// Both have a next segment, and those differ. If they do not meet again within reach, some of both
// is left out.
Skip realign(Segments& first, Segments& other);

} // namespace vtime::merging
