// Where the critical path runs, in memory that does not grow with the run's length.
//
// A further replay knows when the run ends, and divides it into slices. Each rank leaves at most
// one stay in each slice, and marks its path with it. A stay keeps the mark before it, so the path
// that ends last leads back through its own stays. All of those are on the critical path, but the
// hops within a slice are left out.
#pragma once

#include "analysis/sweep/workers.hpp"
#include "replay/replay.hpp"

namespace vtime {

// The path is on that rank for that time. Between two stays it follows messages.
struct Stay {
    Instant start;
    Instant end;
    std::size_t rank = 0;
};

// In order of time. `end` is that of the same replay.
std::vector<Stay> trail_of(const Trace& trace, ReplayPlan plan, Instant end,
                           const PartDone& progress);

} // namespace vtime
