// How a size or a time changes with the width of a rank's part of the problem.
//
// A rank's work and messages are volumes, faces, edges and constants: sums of powers of that
// width. The law is the sum of two or three neighbouring powers that goes through the
// measurements. Unlike a single fitted power, it bends towards the lower ones as parts get small,
// as a halo's thickness makes real sizes do.
#pragma once

#include <span>

namespace vtime::extrapolating {

struct Measurement {
    double width = 0;
    double value = 0;
};

// The value at `width`, over that of the first measurement. The others are from ever fewer ranks.
// With fewer than two it is 1. The powers are kept between `least_power` and `most_power`.
double growth_by_law(std::span<const Measurement> measurements, double width, int least_power,
                     int most_power);

} // namespace vtime::extrapolating
