// From benchmarks' results to a platform that reproduces them.
#pragma once

#include "calibration/published/curve.hpp"
#include "platform_models/platform.hpp"

#include <span>

namespace vtime::calibration {

struct CurveFit {
    Platform platform;
    std::vector<Curve> curves; // those of the kinds that a fit uses
    std::string remarks;       // whole lines: what the results could not tell
};

// Uses only pairs of ranks and single nodes, so collectives across nodes stay an independent check.
// The keys of `overrides` are not fitted. Throws InputError.
CurveFit fit_to_curves(std::span<const Curve> curves, const std::string& base,
                       std::string_view overrides);

} // namespace vtime::calibration
