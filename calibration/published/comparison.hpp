// A platform's predictions beside measured results.
#pragma once

#include "calibration/published/curve.hpp"
#include "platform_models/platform.hpp"

#include <span>

namespace vtime::calibration {

struct ComparedPoint {
    const Curve* curve = nullptr;
    ByteCount bytes = 0;
    std::optional<double> predicted_seconds{}; // empty if it has too many messages

    // Of the time, so it is negative if the platform is too fast.
    [[nodiscard]] double error() const { return *predicted_seconds / curve->seconds_at(bytes) - 1; }
};

// All the points of the curves, in order, and not yet predicted.
std::vector<ComparedPoint> points_to_compare(std::span<const Curve> curves);

void predict(ComparedPoint& point, const Platform& platform, std::uint64_t most_messages);

// A line for each point.
std::string listing_of(std::span<const ComparedPoint> points);
std::string csv_of(std::span<const ComparedPoint> points);
// The median error and the bias of each curve, and then of each kind of curve.
std::string summary_of(std::span<const ComparedPoint> points);

} // namespace vtime::calibration
