#pragma once

#include "timewarp/engine.hpp"

#include <functional>
#include <string>

namespace vtime {

// Who waits for what, a line for each rank. `collective_of` gives the name of the collective that
// a rank is in, or nothing.
std::string describe_deadlock(const Engine& engine,
                              const std::function<std::string(Rank)>& collective_of);

} // namespace vtime
