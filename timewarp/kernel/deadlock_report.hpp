#pragma once

#include "timewarp/engine.hpp"

#include <functional>
#include <string>

namespace vtime {

// Who waits for what, a line for each rank. `call_of` gives the name of the MPI call that a rank
// is in, or nothing.
std::string describe_deadlock(const Engine& engine,
                              const std::function<std::string(Rank)>& call_of);

} // namespace vtime
