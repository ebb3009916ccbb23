// Drawings of a finished sweep, and of a platform's errors.
#pragma once

#include "analysis/sweep/sweep.hpp"

namespace vtime {

// Time against the first key's values, in their order, with a line for each combination of the
// rest. Without a key, a bar for each platform.
std::string sweep_svg(const Sweep& sweep);

struct RatioSeries {
    std::string name;
    std::map<ByteCount, double> by_size;
};

// A line for each series, against the message size.
std::string ratios_svg(const std::string& title, std::span<const RatioSeries> series);

} // namespace vtime
