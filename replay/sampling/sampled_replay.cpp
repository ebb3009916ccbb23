#include "replay/sampling/sampled_replay.hpp"

#include "platform_models/config/platform_file.hpp"
#include "replay/sampling/sample.hpp"
#include "support/input_error.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace vtime::replaying {
namespace {

// A sample that saves less than this share of the messages is not worth its error.
constexpr double least_saving = 0.5;
// What many ranks make of the bursts' noise changes by about this share in the course of a run.
constexpr double drift_of_noise = 0.05;

// It is the same for all networks, so that they are compared on the same steps.
ReplayPlan pilot_plan(const ReplayPlan& plan) {
    ReplayPlan pilot{load_platform("ideal", ""), {}, plan.compute};
    pilot.platform.node.cpu_speedup = plan.platform.node.cpu_speedup;
    pilot.platform.counters = plan.platform.counters;
    pilot.platform.mpi.eager_limit = plan.platform.mpi.eager_limit;
    pilot.skips_other_readings = plan.skips_other_readings;
    return pilot;
}

double quotient_or_one(double dividend, double divisor) {
    return divisor > 0 ? dividend / divisor : 1;
}

// Calls `move` with each side of each range that the summary has.
void for_each_side(Summary& summary, auto move) {
    std::vector ranges{&summary.replayed_range.value()};
    for (PredictedRange& range : summary.reading_ranges) {
        ranges.push_back(&range);
    }
    for (PredictedRange* const range : ranges) {
        for (std::optional<Instant>* const side : {&range->low, &range->high}) {
            if (*side) {
                move(**side);
            }
        }
    }
}

class SampledReplay {
public:
    SampledReplay(const Trace& trace, const Sections& sections, const ReplayPlan& plan,
                  std::vector<StepFacts> steps)
        : trace_{trace}, sections_{sections}, plan_{plan}, steps_{std::move(steps)} {}

    // Returns the messages that the sample has.
    double choose(double budget) {
        std::vector<Step> all;
        std::ranges::transform(steps_, std::back_inserter(all), &StepFacts::sections);
        const std::unique_ptr<Trace> pilot = sections_.pilot(all);
        pilot_log_.emplace(pilot->info().ranks, std::vector<std::size_t>(all.size()));
        pilot_ = replay_readings(*pilot, pilot_plan(plan_), {.step_log = &*pilot_log_},
                                 Readings::of_bursts);
        sample_ = choose_sample(steps_, *pilot_log_, budget);
        return sample_.messages;
    }

    Summary run(RunOptions options) {
        std::vector<Step> timed;
        for (const std::size_t step : sample_.timed) {
            timed.push_back(steps_[step].sections);
        }
        std::vector<std::size_t> repeats(timed.size());
        for (const Stratum& stratum : sample_.strata) {
            repeats[place_of(stratum)] = stratum.untimed.size();
        }
        options.step_log = &log_.emplace(trace_.info().ranks, repeats);
        Summary summary =
            replay_readings(*sections_.part(timed), plan_, options, Readings::of_course);

        const Instant timed_end = summary.predicted();
        const auto [seconds, error] = untimed_seconds();
        const UntimedSteps untimed = fill_accounts(summary, from_seconds(seconds));
        if (options.observer != nullptr) {
            options.observer->add_untimed(untimed);
        }
        const Instant end = summary.predicted();
        const double growth = quotient_or_one(to_seconds(end), to_seconds(timed_end));
        for_each_side(summary, [&](Instant& side) {
            side = std::max(end + multiplied_by(side - timed_end, growth), Instant{});
        });
        add_pilots_doubts(summary);
        summary.sample = {.steps = steps_.size(),
                          .timed_steps = timed.size(),
                          .timed = timed_end.time_since_epoch(),
                          .error = seconds > 0 ? error / to_seconds(end) : 0};
        widen_range(summary, 1 + summary.sample->error);
        summary.trace_bytes = trace_.info().bytes;
        summary.caveats.push_back(fmt::format(
            "Only a sample of the steps was timed. That was {} of {}, and the others take the time "
            "of similar ones. The range allows {:.1f}% for that, and --exact times every message.",
            timed.size(), steps_.size(), 100 * summary.sample->error));
        return summary;
    }

private:
    [[nodiscard]] std::size_t place_of(const Stratum& stratum) const {
        return static_cast<std::size_t>(std::ranges::lower_bound(sample_.timed, stratum.timed) -
                                        sample_.timed.begin());
    }

    // Of the steps that are not timed, in the pilot.
    [[nodiscard]] double sum_in_pilot(const Stratum& stratum, double StepFigures::*figure) const {
        double sum = 0;
        for (const std::size_t step : stratum.untimed) {
            sum += pilot_log_->figures_of(step).*figure;
        }
        return sum;
    }

    // With the error. Unless all ranks meet at both ends of a step, the mean rank may still be
    // catching up with the slowest, and the last may be drawing away. The truth is between them.
    [[nodiscard]] std::pair<double, double> untimed_seconds() const {
        double seconds = 0;
        double bias = 0;
        double variance = 0;
        for (const Stratum& stratum : sample_.strata) {
            const StepFigures large = log_->figures_of(place_of(stratum));
            const double time = (large.time + large.time_of_last) / 2;
            const double excess = time - pilot_log_->figures_of(stratum.timed).time;
            const auto count = static_cast<double>(stratum.untimed.size());
            seconds += std::max(sum_in_pilot(stratum, &StepFigures::time) + count * excess, 0.0);
            bias += count * (std::abs(large.time - time) +
                             drift_of_noise * std::min(std::abs(excess), large.compute));
            variance +=
                std::pow(count * (stratum.scatter + stratum.mismatch * std::abs(excess)), 2);
        }
        return {seconds, bias + 2 * std::sqrt(variance)};
    }

    // From the timed steps, as often as they are repeated, to the steps that they stand for.
    [[nodiscard]] double correction_of(double StepFigures::*figure) const {
        double untimed = 0;
        double repeated = 0;
        for (const Stratum& stratum : sample_.strata) {
            untimed += sum_in_pilot(stratum, figure);
            repeated += static_cast<double>(stratum.untimed.size()) *
                        pilot_log_->figures_of(stratum.timed).*figure;
        }
        return quotient_or_one(untimed, repeated);
    }

    // A rank's luck in a few steps would not last, so it computes as long as the mean of the ranks
    // that copy the same one, on nodes as fast as its own.
    [[nodiscard]] std::vector<Duration> untimed_compute(Duration most) const {
        const std::size_t ranks = trace_.info().ranks;
        const Fabric fabric{plan_.platform, ranks};
        const auto peers_of = [&](std::size_t rank) {
            return std::pair{sections_.original_of(id_at<Rank>(rank)),
                             fabric.location(id_at<Rank>(rank)).cpu_speedup};
        };
        std::map<std::pair<Rank, double>, std::pair<double, double>> sums;
        for (std::size_t rank = 0; rank < ranks; ++rank) {
            auto& [seconds, count] = sums[peers_of(rank)];
            seconds += to_seconds(log_->repeated(id_at<Rank>(rank)).compute);
            ++count;
        }
        const double correction = correction_of(&StepFigures::compute);
        std::vector<Duration> compute;
        for (std::size_t rank = 0; rank < ranks; ++rank) {
            const auto [seconds, count] = sums[peers_of(rank)];
            compute.push_back(std::min(from_seconds(correction * seconds / count), most));
        }
        return compute;
    }

    UntimedSteps fill_accounts(Summary& summary, Duration time) const {
        UntimedSteps untimed{time, untimed_compute(time)};
        UsageFactors factors{.messages = correction_of(&StepFigures::messages),
                             .bytes = correction_of(&StepFigures::bytes)};
        for (std::size_t rank = 0; rank < summary.ranks.size(); ++rank) {
            const StepLog::Repeated& repeated = log_->repeated(id_at<Rank>(rank));
            const Duration compute = untimed.compute[rank];
            factors.compute = quotient_or_one(to_seconds(compute), to_seconds(repeated.compute));
            factors.mpi = quotient_or_one(to_seconds(time - compute), to_seconds(repeated.mpi));
            Account& account = summary.ranks[rank];
            add_multiplied(account, repeated.account, factors);
            account.finish = after(account.finish, time);
        }
        return untimed;
    }

    // Stalls of the host and the spread of the bursts. Only the pilot has met them all.
    void add_pilots_doubts(Summary& summary) const {
        const Instant end = summary.predicted();
        summary.stalls = pilot_.stalls;
        for (Stall& stall : summary.stalls.list) {
            stall.rank = sections_.first_copy_of(stall.rank);
        }
        if (!plan_.skips_other_readings && summary.stalls.matter(end)) {
            summary.caveats.push_back(stalls_caveat(summary.stalls, end));
        }
        if (pilot_.reading_ranges.empty()) {
            return;
        }
        const auto shift = [this](PredictedRange& range, const PredictedRange& in_pilot) {
            for (const auto side : {&PredictedRange::low, &PredictedRange::high}) {
                range.*side =
                    range.*side && in_pilot.*side
                        ? std::optional{std::max(
                              *(range.*side) + (*(in_pilot.*side) - pilot_.predicted()), Instant{})}
                        : std::nullopt;
            }
        };
        summary.range_of_doubts = summary.range();
        summary.reading_ranges.resize(pilot_.reading_ranges.size(), summary.range());
        for (std::size_t reading = 0; reading < pilot_.reading_ranges.size(); ++reading) {
            shift(summary.reading_ranges[reading], pilot_.reading_ranges[reading]);
        }
        shift(*summary.replayed_range, pilot_.range());
    }

    const Trace& trace_;
    const Sections& sections_;
    const ReplayPlan& plan_;
    std::vector<StepFacts> steps_;
    std::optional<StepLog> pilot_log_;
    Summary pilot_;
    Sample sample_;
    std::optional<StepLog> log_;
};

} // namespace

std::optional<Summary> replay_sample(const Trace& trace, const ReplayPlan& plan,
                                     const RunOptions& options) {
    const std::unique_ptr<Sections> sections =
        plan.message_budget && !plan.neighbours.any() ? trace.sections() : nullptr;
    if (!sections) {
        return {};
    }
    std::vector<StepFacts> steps = join_into_steps(sections->list(), *plan.message_budget);
    double most_messages = 0;
    for (const StepFacts& step : steps) {
        most_messages += (1 - least_saving) * step.contents.messages;
    }
    SampledReplay replay{trace, *sections, plan, std::move(steps)};
    if (*plan.message_budget >= most_messages ||
        replay.choose(*plan.message_budget) > most_messages) {
        return {};
    }
    try {
        return replay.run(options);
    } catch (const InputError& error) {
        throw InputError{fmt::format("{}\nOnly a sample of the steps was replayed. --exact replays "
                                     "them all.",
                                     error.what())};
    }
}

} // namespace vtime::replaying
