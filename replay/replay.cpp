#include "replay/replay.hpp"

#include "replay/run.hpp"
#include "support/input_error.hpp"

namespace vtime {
namespace {

using replaying::Reading;
using replaying::RunOptions;
using replaying::RunResult;

// Nothing if the ranks cannot all finish that way.
std::optional<RunResult> try_run(const Trace& trace, const ReplayPlan& plan,
                                 const RunOptions& options) {
    try {
        return run_once(trace, plan, options);
    } catch (const replaying::ValueNeverComes&) {
        return {};
    } catch (const InputError&) {
        return {};
    }
}

// Waits for values can change the order in which ranks get a lock, and so come to a point that the
// trace cannot go on from. Loops then keep their turns. An observer cannot start again, so it comes
// in only when that is known.
RunResult run_likeliest(const Trace& trace, const ReplayPlan& plan, RunOptions& options,
                        ReplayObserver* observer) {
    if (options.awaits_words) {
        const std::optional<RunResult> result = try_run(trace, plan, options);
        if (result && observer == nullptr) {
            return *result;
        }
        options.awaits_words = result.has_value();
    }
    RunOptions observed = options;
    observed.observer = observer;
    return run_once(trace, plan, observed);
}

void widen(PredictedRange& range, const std::optional<RunResult>& other, Reading reading) {
    if (!other) {
        (reading == Reading::shortest ? range.low : range.high).reset();
        return;
    }
    const PredictedRange more = other->summary.range();
    range.low =
        range.low && more.low ? std::optional{std::min(*range.low, *more.low)} : std::nullopt;
    range.high =
        range.high && more.high ? std::optional{std::max(*range.high, *more.high)} : std::nullopt;
}

} // namespace

Summary replay(const Trace& trace, const ReplayPlan& plan, ReplayObserver* observer,
               const std::function<void(double)>& progress) {
    const auto start = std::chrono::steady_clock::now();
    std::optional<replaying::WordIndex> words;
    if (trace.info().fetches_words && !plan.is_on_recorded_platform) {
        words.emplace(trace);
    }
    RunOptions options{.word_index = words ? &*words : nullptr,
                       .awaits_words = words.has_value(),
                       .progress = progress};
    auto [summary, needs_readings] = run_likeliest(trace, plan, options, observer);
    if (needs_readings && !plan.skips_other_readings) {
        summary.reading_ranges.push_back(summary.range());
        for (const Reading reading : {Reading::shortest, Reading::longest}) {
            options.reading = reading;
            const std::optional<RunResult> other = try_run(trace, plan, options);
            widen(*summary.replayed_range, other, reading);
            summary.reading_ranges.push_back(other ? other->summary.range() : summary.range());
        }
    }
    if (summary.range().is_point()) {
        summary.doubts.clear();
    }
    for (const Doubt& doubt : summary.doubts) {
        summary.caveats.push_back(replaying::describe(doubt));
    }
    summary.host_seconds =
        std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
    return summary;
}

} // namespace vtime
