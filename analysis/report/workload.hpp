// Several traces as one workload, and what it costs on each platform.
//
// Times are combined as a weighted geometric mean. So the order depends neither on how long each
// recording happens to be, nor on which platform the others are measured against.
#pragma once

#include "analysis/report/comparison.hpp"

namespace vtime {

// One trace on all the platforms.
struct StudiedTrace {
    std::string name;
    double share = 1; // its weight over that of all
    TraceInfo info;
    std::vector<ReplayPlan> plans;
    std::vector<Study> studies{};
    Comparison comparison{};
};

// Each list is by platform.
struct Workload {
    std::vector<Standing> by_time;
    std::vector<double> prices;    // may be empty
    std::vector<Standing> by_cost; // price times time; empty without prices
    Conclusion conclusion;
};

// Absent if one trace's comparison says it all. Throws InputError if a run takes no time.
std::optional<Workload> workload_of(std::span<const StudiedTrace> traces,
                                    const std::vector<double>& prices);

} // namespace vtime
