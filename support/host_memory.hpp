#pragma once

#include <cstdint>

namespace vtime {

// In bytes: the host's, or the limit of this process's control group if that is lower.
std::uint64_t usable_memory();

} // namespace vtime
