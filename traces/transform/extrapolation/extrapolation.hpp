// A trace of many ranks, from recordings of few (docs/extrapolation.md).
//
// Its folder holds only the recordings and the new grid. All else is worked out when it is opened,
// and each rank's events when they are read.
#pragma once

#include "traces/trace.hpp"

namespace vtime {

struct ExtrapolationPlan {
    std::vector<std::filesystem::path> recordings;
    std::size_t ranks = 0; // zero for those of the grid
    std::string grid{};    // such as "8x8x4"; empty for the likeliest
};

// Both throw InputError, which names what cannot be explained.
std::unique_ptr<Trace> extrapolate(const ExtrapolationPlan& plan);
std::unique_ptr<Trace> open_extrapolated(const std::filesystem::path& folder);

// `trace` is from extrapolate(). Throws InputError or std::system_error.
void save_extrapolated(const Trace& trace, const std::filesystem::path& folder, bool overwrite);

} // namespace vtime
