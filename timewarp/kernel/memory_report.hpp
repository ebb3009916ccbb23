// What the engine's memory goes on, for when there is too little.
#pragma once

#include "timewarp/engine.hpp"

#include <string>

namespace vtime {

inline constexpr std::string_view advice_on_eager_sends =
    " An eager send never waits for the network or for its receiver; a lower mpi.eager_limit makes "
    "it wait.";

// A whole message, for std::bad_alloc.
std::string describe_memory_shortage(const Engine& engine);

// Linux seldom refuses memory, and kills the process instead. So this throws std::runtime_error
// once the messages under way take half of `usable`.
void check_memory(const Engine& engine, ByteCount usable);

} // namespace vtime
