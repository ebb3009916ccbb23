// A drawing of a finished sweep.
#pragma once

#include "analysis/sweep/sweep.hpp"

namespace vtime {

// Time against the first key's values, in their order, with a line for each combination of the
// rest. Without a key, a bar for each platform.
std::string sweep_svg(const Sweep& sweep);

} // namespace vtime
