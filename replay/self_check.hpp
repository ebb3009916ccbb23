// How well an extrapolation predicts its own largest recording, on the platform in question.
#pragma once

#include "replay/replay.hpp"

namespace vtime {

// Predicted over recorded.
struct CheckResult {
    double time = 1;
    double bytes = 1;
};

// Throws InputError if either cannot be replayed.
CheckResult run_self_check(const SelfCheck& check, ReplayPlan plan);

// "Predicted from 27 ranks, the recording on 64 ranks is off by +1.2% in time and ...".
std::string check_text(const SelfCheck& check, const CheckResult& result);

// Runs it, and puts its error into the range and a caveat.
void add_self_check(Summary& summary, const SelfCheck& check, const ReplayPlan& plan);

} // namespace vtime
