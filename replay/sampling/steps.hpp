// Joins a trace's sections into the steps that are timed, or not, as a whole.
#pragma once

#include "traces/sections.hpp"

namespace vtime::replaying {

struct StepFacts {
    Step sections;
    Section contents;            // of all of them together
    double share_of_longest = 0; // of its compute time, that in one section
    bool follows_sync = false;   // so it takes the same time, whatever was timed before it
};

// A step ends where all ranks synchronise, unless it would then take too much of the `budget` of
// messages.
std::vector<StepFacts> join_into_steps(std::span<const Section> sections, double budget);

} // namespace vtime::replaying
