// Which steps are timed, and which others each of them stands for.
#pragma once

#include "replay/sampling/step_log.hpp"
#include "replay/sampling/steps.hpp"

namespace vtime::replaying {

// Steps that are alike, and near each other in the run.
struct Stratum {
    std::size_t timed = 0;
    std::vector<std::size_t> untimed{};
    // How far the timed step's work is from the mean of the others, as a share.
    double mismatch = 0;
    // How much the steps' waits differ by chance in the pilot, in seconds.
    double scatter = 0;
};

struct Sample {
    std::vector<std::size_t> timed; // in order
    std::vector<Stratum> strata;
    double messages = 0;
};

// `pilot` has replayed all the steps. One of each kind is timed even if that exceeds the `budget`.
Sample choose_sample(std::span<const StepFacts> steps, const StepLog& pilot, double budget);

} // namespace vtime::replaying
