#include "replay/sampling/sample.hpp"

#include "support/median.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace vtime::replaying {
namespace {

// Steps of one kind differ by no more than these factors.
constexpr double like_messages = 1.15;
constexpr double like_bytes = 1.5;
constexpr double like_compute = 2;
// Of the run. Steps that would together compute for less are alike in that.
constexpr double negligible_compute = 0.01;

struct Kind {
    std::vector<std::size_t> steps;
    double seconds = 0; // of all of them in the pilot
    double cost = 0;    // the messages that timing one takes
    std::size_t strata = 1;
};

bool are_within(double factor, double one, double other) {
    return std::max(one, other) <= factor * std::min(one, other);
}

class Chooser {
public:
    Chooser(std::span<const StepFacts> steps, const StepLog& pilot) : steps_{steps} {
        for (std::size_t step = 0; step + 1 < steps.size(); ++step) {
            seconds_ += figures_.emplace_back(pilot.figures_of(step)).time;
        }
    }

    Sample choose(double budget) {
        sort_into_kinds();
        spend(budget);
        Sample sample;
        for (const Kind& kind : kinds_) {
            const std::span all{kind.steps};
            const std::size_t strata = kind.strata;
            for (std::size_t part = 0; part < strata; ++part) {
                const std::size_t first = all.size() * part / strata;
                const std::span members =
                    all.subspan(first, all.size() * (part + 1) / strata - first);
                sample.strata.push_back(stratum_of(members));
                time(sample.strata.back().timed, members.size() > 1);
            }
        }
        for (Stratum& stratum : sample.strata) {
            std::erase_if(stratum.untimed, [&](std::size_t step) { return timed_.contains(step); });
        }
        std::erase_if(sample.strata, [](const Stratum& each) { return each.untimed.empty(); });
        for (const std::size_t step : timed_) {
            sample.timed.push_back(step);
            sample.messages += steps_[step].contents.messages;
        }
        return sample;
    }

private:
    // The step before it lets the ranks drift apart as they have by then.
    void time(std::size_t step, bool stands_for_others) {
        timed_.insert(step);
        if (stands_for_others && !steps_[step].follows_sync) {
            timed_.insert(step - 1);
        }
    }

    void sort_into_kinds() {
        using Calls = std::tuple<std::uint64_t, std::uint64_t, bool, bool>;
        std::map<Calls, std::vector<std::size_t>> by_calls;
        for (std::size_t step = 0; step < steps_.size(); ++step) {
            const Section& contents = steps_[step].contents;
            if (contents.is_needed) {
                timed_.insert(step);
            } else {
                by_calls[{contents.collectives, contents.accounts, contents.synchronises,
                          steps_[step].follows_sync}]
                    .push_back(step);
            }
        }
        for (const auto& [calls, steps] : by_calls) {
            sort_by_work(steps);
        }
    }

    void sort_by_work(std::span<const std::size_t> steps) {
        const double least_compute =
            negligible_compute * seconds_ / static_cast<double>(steps.size());
        const auto first_kind = std::ssize(kinds_);
        for (const std::size_t step : steps) {
            const StepFigures& own = figures_[step];
            const double messages = steps_[step].contents.messages;
            auto kind =
                std::find_if(kinds_.begin() + first_kind, kinds_.end(), [&](const Kind& each) {
                    const std::size_t first = each.steps.front();
                    return are_within(like_messages, messages, steps_[first].contents.messages) &&
                           are_within(like_bytes, own.bytes + least_bytes(own),
                                      figures_[first].bytes + least_bytes(own)) &&
                           are_within(like_compute, own.compute + least_compute,
                                      figures_[first].compute + least_compute) &&
                           are_within(like_compute, longest_compute(step) + least_compute / 8,
                                      longest_compute(first) + least_compute / 8);
                });
            if (kind == kinds_.end()) {
                const double before = steps_[step - 1].contents.messages;
                kind = kinds_.insert(
                    kind, {{}, 0, 1 + messages + (steps_[step].follows_sync ? 0 : before)});
            }
            kind->steps.push_back(step);
            kind->seconds += own.time;
        }
    }

    // Many ranks magnify the noise in one long burst more than that in several short ones.
    [[nodiscard]] double longest_compute(std::size_t step) const {
        return steps_[step].share_of_longest * figures_[step].compute;
    }

    // Smaller messages cost about the same.
    static double least_bytes(const StepFigures& step) { return 256 * step.messages; }

    // Each further stratum goes where it takes the most off the variance of the sum, for its cost.
    void spend(double budget) {
        double messages = 0;
        for (const StepFacts& step : steps_) {
            messages += step.contents.messages;
        }
        for (const std::size_t step : timed_) {
            budget -= steps_[step].contents.messages;
        }
        for (const Kind& kind : kinds_) {
            budget -= kind.cost;
        }
        const auto gain = [&](const Kind& kind) {
            if (kind.strata == kind.steps.size() || kind.cost > budget) {
                return 0.0;
            }
            const double share = kind.cost * static_cast<double>(kind.steps.size()) / messages +
                                 (seconds_ > 0 ? kind.seconds / seconds_ : 0);
            return share * share / static_cast<double>(kind.strata * (kind.strata + 1)) / kind.cost;
        };
        for (;;) {
            const auto best = std::ranges::max_element(kinds_, {}, gain);
            if (best == kinds_.end() || gain(*best) < least_gain / messages) {
                return;
            }
            budget -= best->cost;
            ++best->strata;
        }
    }

    // The most typical is timed: with the mean work of all, and with the usual luck.
    [[nodiscard]] Stratum stratum_of(std::span<const std::size_t> members) const {
        StepFigures mean;
        std::vector<double> waits;
        for (const std::size_t step : members) {
            for (const auto figure : {&StepFigures::time, &StepFigures::compute,
                                      &StepFigures::messages, &StepFigures::bytes}) {
                mean.*figure += figures_[step].*figure / static_cast<double>(members.size());
            }
            waits.push_back(wait_in(step));
        }
        const auto off = [](double difference, double from) {
            return from > 0 ? std::abs(difference) / from : 0;
        };
        const auto mismatch = [&](std::size_t step) {
            const StepFigures& own = figures_[step];
            return std::max({off(own.compute - mean.compute, mean.compute),
                             off(own.messages - mean.messages, mean.messages),
                             off(own.bytes - mean.bytes, mean.bytes + least_bytes(mean))});
        };
        const double usual_wait = median_of(waits);
        const std::size_t timed = *std::ranges::min_element(members, {}, [&](std::size_t step) {
            // Rounded, so that a processor's speed cannot change the choice.
            return std::lround(1e6 * (mismatch(step) + off(wait_in(step) - usual_wait, mean.time)));
        });
        for (double& wait : waits) {
            wait = std::abs(wait - usual_wait);
        }
        return {timed, {members.begin(), members.end()}, mismatch(timed), median_of(waits)};
    }

    [[nodiscard]] double wait_in(std::size_t step) const {
        return figures_[step].time - figures_[step].compute;
    }

    // A kind of step that is a tiny part of the run is not worth timing again.
    static constexpr double least_gain = 0.01;

    std::span<const StepFacts> steps_;
    std::vector<StepFigures> figures_;
    double seconds_ = 0;
    std::vector<Kind> kinds_;
    std::set<std::size_t> timed_;
};

} // namespace

Sample choose_sample(std::span<const StepFacts> steps, const StepLog& pilot, double budget) {
    return Chooser{steps, pilot}.choose(budget);
}

} // namespace vtime::replaying
