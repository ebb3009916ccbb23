#include "traces/transform/extrapolation/scaling_law.hpp"

#include <algorithm>
#include <cmath>

namespace vtime::extrapolating {
namespace {

// Rounded sizes can make a term that is absent come out a little below zero.
constexpr double least_coefficient = -0.02;
constexpr double least_fading_coefficient = -0.25;

// Here widths and values are relative to the first measurement, so the coefficients sum to 1.
// Divided by the lowest power, a law is a polynomial in the width.
double slope_to(const Measurement& point, int lowest) {
    return (point.value / std::pow(point.width, lowest) - 1) / (point.width - 1);
}

struct ThreePowers {
    ThreePowers(const Measurement& second, const Measurement& third, int lowest_power)
        : lowest{lowest_power}, high{(slope_to(third, lowest) - slope_to(second, lowest)) /
                                     (third.width - second.width)},
          middle{slope_to(second, lowest) - high * (second.width + 1)}, low{1 - middle - high} {}

    [[nodiscard]] double least() const { return std::min({low, middle, high}); }
    [[nodiscard]] double at(double width) const {
        return std::pow(width, lowest) *
               std::max(std::max(low, 0.0) + width * (middle + width * high), 0.0);
    }

    int lowest;
    double high;
    double middle;
    double low;
};

} // namespace

double growth_by_law(std::span<const Measurement> measurements, double width, int least_power,
                     int most_power) {
    if (measurements.size() < 2 || measurements[0].value <= 0 || measurements[1].value <= 0) {
        return 1;
    }
    const auto relative = [&first = measurements.front()](const Measurement& each) {
        return Measurement{each.width / first.width, each.value / first.value};
    };
    const Measurement second = relative(measurements[1]);
    width /= measurements.front().width;
    const double power = std::log(second.value) / std::log(second.width);
    if (power <= least_power || power >= most_power) {
        return std::pow(width, std::clamp<double>(power, least_power, most_power));
    }
    const auto lowest = static_cast<int>(std::floor(power));
    if (measurements.size() > 2) {
        const Measurement third = relative(measurements[2]);
        const ThreePowers upper{second, third, lowest};
        // A size that shrinks has no part that grows.
        const ThreePowers lower{second, third, lowest == 0 ? 0 : lowest - 1};
        const ThreePowers& best = lower.least() > upper.least() ? lower : upper;
        if (best.least() >= least_coefficient) {
            return best.at(width);
        }
        // Ranks at an edge have less than the others, which gives small negative terms that fade.
        for (const ThreePowers& law : {upper, {second, third, lowest + 1}}) {
            if (law.low >= 0 && law.least() >= least_fading_coefficient && width <= 1) {
                return law.at(width);
            }
        }
    }
    return std::pow(width, lowest) * (1 + slope_to(second, lowest) * (width - 1));
}

} // namespace vtime::extrapolating
