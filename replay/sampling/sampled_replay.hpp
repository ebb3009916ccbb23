// A replay that times only a sample of a long run's steps (docs/sampling.md).
//
// First a few ranks replay all steps, on a network that takes no time. That pilot shows how the
// steps' work differs. Then all ranks replay one step of each kind. A step that is not timed takes
// its time in the pilot, plus what the timed step of its kind takes longer than in the pilot.
#pragma once

#include "replay/readings.hpp"

namespace vtime::replaying {

// Nothing if every message is to be timed. The observer has then seen nothing.
std::optional<Summary> replay_sample(const Trace& trace, const ReplayPlan& plan,
                                     const RunOptions& options);

} // namespace vtime::replaying
