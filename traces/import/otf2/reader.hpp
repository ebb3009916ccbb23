// Traces in OTF2, as Score-P and vtime export write them.
#pragma once

#include "traces/trace.hpp"

namespace vtime {

// `anchor` is the file that ends in .otf2. All of the trace is read into memory.
std::unique_ptr<Trace> open_otf2_trace(const std::filesystem::path& anchor);

} // namespace vtime
