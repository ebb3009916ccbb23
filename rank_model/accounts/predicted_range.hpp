// How far a prediction may be off, because a trace leaves open what the program would have done.
#pragma once

#include "support/identifiers.hpp"
#include "support/virtual_time.hpp"

#include <optional>
#include <string>

namespace vtime {

// A side that cannot be bounded is absent.
struct PredictedRange {
    std::optional<Instant> low;
    std::optional<Instant> high;

    static PredictedRange point(Instant time) { return {time, time}; }

    [[nodiscard]] bool is_point() const { return low && low == high; }
    // Whether it is no wider than that share of `time`.
    [[nodiscard]] bool is_within(double share, Instant time) const {
        return low && high && to_seconds(*high - *low) <= share * to_seconds(time);
    }
};

// One reason for a range, and the place where it weighs most.
struct Doubt {
    std::string_view cause;
    std::string_view explanation;
    std::uint64_t count = 0;
    Rank rank{};
    std::string_view call{};
    std::string position{}; // in the trace
};

} // namespace vtime
