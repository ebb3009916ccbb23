// A trace's likeliest reading, and the further ones that give the range around it.
#pragma once

#include "replay/run.hpp"

namespace vtime::replaying {

enum class Readings : std::uint8_t {
    all,
    of_course, // the bursts are taken for exact
    of_bursts, // the program's course is
};

// Only the likeliest has the observer and the step log of `asked`. Throws as replay() does.
Summary replay_readings(const Trace& trace, const ReplayPlan& plan, const RunOptions& asked,
                        Readings readings = Readings::all);

// For an error by up to that factor either way, which is the same on all platforms.
void widen_range(Summary& summary, double factor);

} // namespace vtime::replaying
