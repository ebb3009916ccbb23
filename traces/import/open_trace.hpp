// Opens a trace, whichever format it has.
#pragma once

#include "traces/trace.hpp"

namespace vtime {

// `path` is the folder of a vtime trace, or a SimGrid trace or index.
std::unique_ptr<Trace> open_trace(const std::string& path, const TraceOptions& options);

// Throws InputError, in a build that lacks the library.
[[noreturn]] void refuse_without_otf2();

} // namespace vtime
