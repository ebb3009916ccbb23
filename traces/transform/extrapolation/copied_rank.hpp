// A rank of the larger job: a recorded rank's script, with the peers, communicators, sizes and
// bursts of its own position.
#pragma once

#include "traces/transform/extrapolation/cuts.hpp"
#include "traces/transform/extrapolation/scaling.hpp"
#include "traces/transform/extrapolation/tiling.hpp"

namespace vtime::extrapolating {

// Without cuts, the whole script.
struct ChosenSteps {
    const Cuts* cuts = nullptr;
    std::span<const Step> steps{};
};

// The arguments must outlive it.
std::unique_ptr<RankReader> read_copy(const Recording& recording, const Tiling& tiling,
                                      const Scaling& scaling, Rank rank, ChosenSteps chosen = {});

} // namespace vtime::extrapolating
