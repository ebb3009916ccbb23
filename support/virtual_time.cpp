#include "support/virtual_time.hpp"

#include <fmt/format.h>

#include <stdexcept>

namespace vtime {

void throw_run_too_long() {
    throw std::overflow_error{
        fmt::format("virtual time would pass {} days, the most that vtime models; check the "
                    "platform's bandwidths and node.cpu_speedup",
                    std::chrono::duration_cast<std::chrono::days>(longest_run).count())};
}

std::string format_seconds(double seconds) {
    if (seconds >= 1 || seconds == 0) {
        return fmt::format("{:.6g} s", seconds);
    }
    if (seconds >= 1e-3) {
        return fmt::format("{:.6g} ms", seconds * 1e3);
    }
    if (seconds >= 1e-6) {
        return fmt::format("{:.6g} us", seconds * 1e6);
    }
    return fmt::format("{:.6g} ns", seconds * 1e9);
}

} // namespace vtime
