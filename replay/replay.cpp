#include "replay/replay.hpp"

#include "replay/sampling/sampled_replay.hpp"
#include "replay/self_check.hpp"

namespace vtime {
namespace {

Summary replay_with_check(const Trace& trace, const ReplayPlan& plan,
                          const replaying::RunOptions& options) {
    std::optional<Summary> sampled = replay_sample(trace, plan, options);
    Summary summary = sampled ? std::move(*sampled) : replay_readings(trace, plan, options);
    if (const SelfCheck* const check = trace.self_check();
        check != nullptr && !plan.skips_other_readings) {
        add_self_check(summary, *check, plan);
    }
    for (const Doubt& doubt : summary.doubts) {
        summary.caveats.push_back(replaying::describe(doubt));
    }
    return summary;
}

} // namespace

Summary replay(const Trace& trace, const ReplayPlan& plan, ReplayObserver* observer,
               const std::function<void(double)>& progress) {
    const auto start = std::chrono::steady_clock::now();
    // No run had these bursts, so none has shown the course that they lead to.
    std::optional<ReplayPlan> in_doubt;
    if ((trace.info().jitter > 0 || trace.info().is_changed || trace.self_check() != nullptr) &&
        plan.is_on_recorded_platform) {
        in_doubt.emplace(plan).is_on_recorded_platform = false;
    }
    const std::unique_ptr<Trace> resized = plan.ranks ? trace.with_ranks(*plan.ranks) : nullptr;
    Summary summary = replay_with_check(resized ? *resized : trace, in_doubt ? *in_doubt : plan,
                                        {.observer = observer, .progress = progress});
    summary.host_seconds =
        std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
    return summary;
}

} // namespace vtime
