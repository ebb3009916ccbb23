// A trace as it would be if the program were changed, or were only one of its regions.
#pragma once

#include "traces/trace.hpp"

namespace vtime {

// The trace itself, if the options ask for no change. Throws InputError.
std::unique_ptr<Trace> with_changes(std::unique_ptr<Trace> trace, const TraceOptions& options);

} // namespace vtime
