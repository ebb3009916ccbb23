// Time on the modelled machine, in integer picoseconds.
#pragma once

#include <chrono>
#include <cmath>
#include <cstdint>
#include <string>

namespace vtime {

using Duration = std::chrono::duration<std::int64_t, std::pico>;

// The axis on which every Instant lies. Its zero is the end of MPI_Init.
struct VirtualAxis {};
using Instant = std::chrono::time_point<VirtualAxis, Duration>;

inline constexpr Instant never = Instant::max();

// The longest run that vtime models. Two such spans still add up without overflow.
inline constexpr Duration longest_run = std::chrono::days{50};

[[noreturn]] void throw_run_too_long();

// Rounds to a whole picosecond. Throws past longest_run.
inline Duration from_picoseconds(double picoseconds) {
    if (!(std::abs(picoseconds) <= static_cast<double>(longest_run.count()))) {
        throw_run_too_long();
    }
    // As llround, which would be a call into libm.
    const auto whole = static_cast<std::int64_t>(picoseconds);
    return Duration{whole +
                    static_cast<std::int64_t>(2 * (picoseconds - static_cast<double>(whole)))};
}

inline Duration multiplied_by(Duration time, double factor) {
    return from_picoseconds(static_cast<double>(time.count()) * factor);
}

inline Duration from_seconds(double seconds) {
    return from_picoseconds(seconds * std::pico::den);
}

// start + span. Throws past longest_run.
inline Instant after(Instant start, Duration span) {
    const Instant end = start + span;
    if (end.time_since_epoch() > longest_run) {
        throw_run_too_long();
    }
    return end;
}

inline double to_seconds(Duration span) {
    return std::chrono::duration<double>{span}.count();
}

inline double to_seconds(Instant instant) {
    return to_seconds(instant.time_since_epoch());
}

// For people: "10.3 ms".
std::string format_seconds(double seconds);

} // namespace vtime
