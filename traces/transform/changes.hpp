// A trace as it would be if the program were changed, or were only one of its regions.
#pragma once

#include "traces/trace.hpp"

namespace vtime {

// The trace itself, if the options ask for no change. Throws InputError.
std::unique_ptr<Trace> with_changes(std::unique_ptr<Trace> trace, const TraceOptions& options);

// Whether --region would accept it. That reads all of the trace.
bool has_region(const std::shared_ptr<const Trace>& trace, const std::string& region);

} // namespace vtime
