// The process grid of a recording, from who talks to whom.
//
// A grid explains a message if every rank that has a neighbour at that offset sends to it, and a
// collective if its members are a subgrid. Of the grids that explain everything, the one with the
// nearest neighbours is taken, and then the one with the fewest axes.
#pragma once

#include "traces/transform/extrapolation/grid.hpp"
#include "traces/transform/extrapolation/traffic.hpp"

namespace vtime::extrapolating {

// Throws InputError, with what the best grid leaves unexplained.
Grid find_grid(const JobTraffic& traffic, std::size_t ranks);

// Whether the alltoalls with lists go to nearly all members. If not, they go to neighbours.
bool are_lists_dense(const JobTraffic& traffic);

} // namespace vtime::extrapolating
