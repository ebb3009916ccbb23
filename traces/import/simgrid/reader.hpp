// SimGrid's time-independent traces, as a Trace.
#pragma once

#include "traces/trace.hpp"

namespace vtime {

// `path` is an index, with a file for each rank or a single shared one, or a shared trace itself.
// Reads all of it once, to find the ranks and the dialect. Throws InputError.
std::unique_ptr<Trace> open_simgrid_trace(const std::string& path, const TraceOptions& options);

} // namespace vtime
