// The ways in which assumed figures could close the gap between two platforms.
#pragma once

#include "analysis/sweep/standings.hpp"
#include "platform_models/config/figures.hpp"

namespace vtime {

enum class Moved : std::uint8_t { ahead, behind, both };

// A figure goes towards one end of its range.
struct Move {
    Figure figure;
    Moved on{};
    double end = 1; // a position: -1 or 1
};

// A figure of its own gets slower on the platform ahead, and faster on the one behind. One that the
// two assume alike is the same unknown, so it moves on both, and is listed once for each end.
std::vector<Move> moves_between(const Contender& ahead, const Contender& behind);

} // namespace vtime
