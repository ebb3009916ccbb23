#include "replay/readings.hpp"

#include "support/input_error.hpp"

namespace vtime::replaying {
namespace {

// Nothing if the ranks cannot all finish that way.
std::optional<RunResult> try_run(const Trace& trace, const ReplayPlan& plan,
                                 const RunOptions& options) {
    try {
        return run_once(trace, plan, options);
    } catch (const ValueNeverComes&) {
        return {};
    } catch (const InputError&) {
        return {};
    }
}

// Waits for values can change the order in which ranks get a lock, and so come to a point that the
// trace cannot go on from. Loops then keep their turns. An observer cannot start again, so it comes
// in only when that is known.
RunResult run_likeliest(const Trace& trace, const ReplayPlan& plan, RunOptions& options,
                        const RunOptions& watchers) {
    if (options.awaits_words) {
        const std::optional<RunResult> result = try_run(trace, plan, options);
        if (result && watchers.observer == nullptr) {
            return *result;
        }
        options.awaits_words = result.has_value();
    }
    RunOptions observed = options;
    observed.observer = watchers.observer;
    observed.step_log = watchers.step_log;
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

// The further replays of a trace on one platform, which give the range around the likeliest.
class OtherReadings {
public:
    // All must outlive it.
    OtherReadings(const Trace& trace, const ReplayPlan& plan, const RunOptions& likeliest,
                  RunResult& result)
        : trace_{trace}, plan_{plan}, likeliest_{likeliest}, summary_{result.summary},
          doubts_course_{result.needs_readings}, first_range_{summary_.range()} {}

    void read_course() {
        if (doubts_course_) {
            read(Reading::shortest, {});
            read(Reading::longest, {});
        }
        if (summary_.range().is_point()) {
            summary_.doubts.clear();
        }
    }

    void read_bursts(ReplayObserver* observer) {
        const PredictedRange of_course = summary_.range();
        const bool has_stalls = read_without_stalls(observer);
        const bool has_spread = trace_.info().jitter > 0 && plan_.compute == ComputeModel::time;
        if (has_spread || (has_stalls && doubts_course_)) {
            read(Reading::shortest, {Reading::shortest, has_stalls ? &own_shares_ : nullptr});
        }
        if (has_spread) {
            read(Reading::longest, {Reading::longest});
        }
        if (has_spread || has_stalls) {
            summary_.range_of_doubts = of_course;
        }
    }

private:
    void read(Reading side, BurstReading bursts) {
        RunOptions options = likeliest_;
        options.reading = doubts_course_ ? side : Reading::likeliest;
        options.bursts = bursts;
        take(side, try_run(trace_, plan_, options));
    }

    void take(Reading side, const std::optional<RunResult>& other) {
        widen(*summary_.replayed_range, other, side);
        summary_.reading_ranges.resize(index_of(Reading::longest) + 1, first_range_);
        if (!other) {
            return;
        }
        summary_.reading_ranges[index_of(side)] = other->summary.range();
        // With other bursts, messages may come in another order.
        if (summary_.doubts.empty() && !other->summary.range().is_point()) {
            summary_.doubts = other->summary.doubts;
        }
    }

    // Returns whether they matter. Those that cannot are not worth a replay.
    bool read_without_stalls(ReplayObserver* observer) {
        const Instant predicted = summary_.predicted();
        Stalls& stalls = summary_.stalls;
        if (!stalls.matter(predicted)) {
            return false;
        }
        own_shares_ = own_shares_of(stalls);
        RunOptions options = likeliest_;
        options.bursts.without_stalls = &own_shares_;
        options.observer = observer != nullptr ? observer->observer_without_stalls() : nullptr;
        const std::optional<RunResult> other = try_run(trace_, plan_, options);
        if (other) {
            stalls.cost = std::max(predicted - other->summary.predicted(), Duration{});
            stalls.is_cost_exact = true;
        }
        if (!stalls.matter(predicted)) {
            return false;
        }
        take(Reading::shortest, other);
        summary_.caveats.push_back(stalls_caveat(stalls, predicted));
        return true;
    }

    const Trace& trace_;
    const ReplayPlan& plan_;
    const RunOptions& likeliest_;
    Summary& summary_;
    bool doubts_course_;
    PredictedRange first_range_;
    OwnShares own_shares_;
};

// Each job's time with the others idle.
std::vector<Instant> times_alone(const Trace& trace, const ReplayPlan& plan, RunOptions options) {
    std::vector<Instant> times;
    for (std::size_t job = 0; plan.neighbours.any() && job <= plan.neighbours.jobs.size(); ++job) {
        options.only_job = job;
        const Summary summary = run_likeliest(trace, plan, options, {}).summary;
        if (!summary.is_whole) {
            throw InputError{"with neighbours, every trace must be complete"};
        }
        times.push_back(job == 0 ? summary.predicted() : summary.neighbours->jobs[job - 1].time);
    }
    return times;
}

void stretch(std::optional<Instant>& side, double factor) {
    const double seconds = side ? to_seconds(*side) * factor : 0;
    side = side && seconds <= to_seconds(longest_run)
               ? std::optional{Instant{from_seconds(seconds)}}
               : std::nullopt;
}

} // namespace

Summary replay_readings(const Trace& trace, const ReplayPlan& plan, const RunOptions& asked,
                        Readings readings) {
    std::optional<WordIndex> words;
    if (trace.info().fetches_words && !trace.info().has_threads && !plan.is_on_recorded_platform) {
        words.emplace(trace);
    }
    RunOptions options{.word_index = words ? &*words : nullptr,
                       .awaits_words = words.has_value(),
                       .watches_for_stalls = readings != Readings::of_course,
                       .progress = asked.progress};
    const std::vector<Instant> alone = times_alone(trace, plan, options);
    if (!alone.empty()) {
        constexpr int most_slowdown = 50;
        const Duration longest = std::ranges::max(alone).time_since_epoch();
        options.patience = std::clamp<Duration>(longest, std::chrono::microseconds{200},
                                                longest_run / most_slowdown) *
                           most_slowdown;
    }
    RunResult result = run_likeliest(trace, plan, options, asked);
    Summary& summary = result.summary;
    for (std::size_t job = 0; job < alone.size(); ++job) {
        (job == 0 ? summary.neighbours->alone : summary.neighbours->jobs[job - 1].alone) =
            alone[job];
    }
    summary.stalls = Stalls::among(summary.ranks, summary.predicted());
    if (readings == Readings::of_bursts) {
        result.needs_readings = false;
        summary.replayed_range = PredictedRange::point(summary.predicted());
    }
    if (!plan.skips_other_readings) {
        options.watches_for_stalls = false;
        OtherReadings others{trace, plan, options, result};
        others.read_course();
        if (readings != Readings::of_course) {
            others.read_bursts(asked.observer);
        }
    }
    return std::move(summary);
}

// Each end goes to its own reading, since it moves all platforms the same way.
void widen_range(Summary& summary, double factor) {
    if (factor == 1) {
        return;
    }
    summary.range_of_doubts = summary.course_range();
    summary.reading_ranges.resize(index_of(Reading::longest) + 1, summary.range());
    for (const auto& [reading, by] :
         {std::pair{Reading::shortest, 1 / factor}, {Reading::longest, factor}}) {
        stretch(summary.reading_ranges[index_of(reading)].low, by);
        stretch(summary.reading_ranges[index_of(reading)].high, by);
    }
    stretch(summary.replayed_range->low, 1 / factor);
    stretch(summary.replayed_range->high, factor);
}

} // namespace vtime::replaying
