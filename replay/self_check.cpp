#include "replay/self_check.hpp"

#include "replay/readings.hpp"
#include "support/input_error.hpp"

#include <fmt/format.h>

namespace vtime {
namespace {

// A smaller one is not worth a caveat.
constexpr double least_told_error = 0.0005;

double ratio_between(double predicted, double recorded) {
    return predicted == recorded ? 1 : predicted / recorded;
}

double bytes_of(const Summary& summary) {
    double bytes = 0;
    for (const Account& rank : summary.ranks) {
        bytes += static_cast<double>(rank.total.bytes);
    }
    return bytes;
}

} // namespace

CheckResult run_self_check(const SelfCheck& check, ReplayPlan plan) {
    plan.is_on_recorded_platform = false;
    plan.neighbours = {};
    const Summary predicted = replaying::run_once(*check.predicted, plan, {}).summary;
    const Summary recorded = replaying::run_once(*check.recorded, plan, {}).summary;
    return {ratio_between(to_seconds(predicted.predicted()), to_seconds(recorded.predicted())),
            ratio_between(bytes_of(predicted), bytes_of(recorded))};
}

std::string check_text(const SelfCheck& check, const CheckResult& result) {
    return fmt::format("{}, the recording on {} ranks is off by {:+.1f}% in time and {:+.1f}% in "
                       "bytes",
                       check.sources.empty() ? "With its collectives made anew"
                                             : "Predicted from " + check.sources,
                       check.recorded->info().ranks, 100 * (result.time - 1),
                       100 * (result.bytes - 1));
}

void add_self_check(Summary& summary, const SelfCheck& check, const ReplayPlan& plan) {
    try {
        const CheckResult result = run_self_check(check, plan);
        const double error = check.steps * (std::max(result.time, 1 / result.time) - 1);
        replaying::widen_range(summary, 1 + error);
        if (error >= least_told_error) {
            summary.caveats.push_back(fmt::format("{} on {}. The range allows {:.1f}% for that.",
                                                  check_text(check, result), plan.platform.name,
                                                  100 * error));
        }
    } catch (const InputError& error) {
        summary.replayed_range = PredictedRange{};
        summary.reading_ranges.clear();
        summary.caveats.push_back(fmt::format(
            "The range is unknown, since the extrapolation's check has failed. {}", error.what()));
    }
}

} // namespace vtime
