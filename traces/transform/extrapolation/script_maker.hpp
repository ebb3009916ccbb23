// Reads a recorded rank once, for its script and its traffic.
#pragma once

#include "traces/trace.hpp"
#include "traces/transform/extrapolation/script.hpp"
#include "traces/transform/extrapolation/traffic.hpp"

namespace vtime::extrapolating {

// Throws InputError if the trace is damaged. What no script can hold goes to
// `traffic.unexplained`.
Script make_script(const Trace& trace, Rank rank, JobTraffic& traffic);

} // namespace vtime::extrapolating
