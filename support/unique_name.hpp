#pragma once

#include <fmt/format.h>

#include <random>

namespace vtime {

// One that no other process, on any host, will choose.
inline std::string unique_name(std::string_view kind) {
    std::random_device random;
    return fmt::format("{}-{:08x}{:08x}", kind, random(), random());
}

} // namespace vtime
