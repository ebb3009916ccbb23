// What both kinds of fit share. They write four digits, which is more than any measurement gives.
#pragma once

#include "support/quantity.hpp"

#include <fmt/format.h>

namespace vtime::calibration {

inline constexpr ByteCount kibibyte = 1024;
inline constexpr ByteCount mebibyte = kibibyte * kibibyte;

// The overheads leave at least this share of an empty message's time to the links.
inline constexpr double least_latency_share = 0.1;

inline double rounded(double value) {
    return std::stod(fmt::format("{:.4g}", value));
}

inline std::string as_time(double seconds) {
    return written(from_seconds(rounded(seconds)));
}

inline std::string as_rate(double bytes_per_second) {
    return written(Bandwidth{rounded(8 * bytes_per_second) / 8});
}

inline std::string as_frequency(double hertz) {
    return written(Frequency{rounded(hertz)});
}

inline std::string as_size(double bytes) {
    return written(static_cast<ByteCount>(std::llround(bytes)));
}

inline double real(ByteCount bytes) {
    return static_cast<double>(bytes);
}

} // namespace vtime::calibration
