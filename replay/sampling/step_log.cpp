#include "replay/sampling/step_log.hpp"

#include <algorithm>
#include <cmath>

namespace vtime::replaying {
namespace {

void add_multiplied(Usage& usage, const Usage& part, const UsageFactors& factors) {
    const auto times = [](std::uint64_t count, double factor) {
        return static_cast<std::uint64_t>(std::round(static_cast<double>(count) * factor));
    };
    usage.compute += multiplied_by(part.compute, factors.compute);
    usage.sleep += multiplied_by(part.sleep, factors.compute);
    usage.mpi += multiplied_by(part.mpi, factors.mpi);
    usage.collectives += multiplied_by(part.collectives, factors.mpi);
    usage.collective_calls += times(part.collective_calls, factors.calls);
    usage.messages += times(part.messages, factors.messages);
    usage.bytes += times(part.bytes, factors.bytes);
}

Usage change_between(const Usage& from, const Usage& to) {
    Usage change;
    change.add_change(from, to);
    return change;
}

// An account only gains categories, at its end.
Account change_between(const Account& from, Account to) {
    to.total = change_between(from.total, to.total);
    for (std::size_t index = 0; index < from.categories.size(); ++index) {
        Usage& usage = to.categories[index].usage;
        usage = change_between(from.categories[index].usage, usage);
    }
    return to;
}

} // namespace

void add_multiplied(Account& account, const Account& part, const UsageFactors& factors) {
    add_multiplied(account.total, part.total, factors);
    account.categories.resize(std::max(account.categories.size(), part.categories.size()));
    for (std::size_t index = 0; index < part.categories.size(); ++index) {
        account.categories[index].name = part.categories[index].name;
        add_multiplied(account.categories[index].usage, part.categories[index].usage, factors);
    }
}

StepLog::Entered StepLog::enter_next_step(Rank rank, const Timeline& timeline, Ledger& ledger) {
    RankLog& log = ranks_[index_of(rank)];
    const std::size_t step = log.next_step++;
    const Usage& usage = timeline.usage();
    StepFigures& start = starts_[step];
    start.time += to_seconds(timeline.now());
    start.time_of_last = std::max(start.time_of_last, to_seconds(timeline.now()));
    start.compute += to_seconds(usage.compute);
    start.messages += static_cast<double>(usage.messages);
    start.bytes += static_cast<double>(usage.bytes);

    if (step > 0 && repeats_[step - 1] > 0) {
        const auto repeats = static_cast<double>(repeats_[step - 1]);
        const UsageFactors factors{repeats, repeats, repeats, repeats, repeats};
        add_multiplied(log.sum.account, change_between(log.at_start.account, ledger.book_usage()),
                       factors);
        log.sum.compute += multiplied_by(usage.compute - log.at_start.compute, repeats);
        log.sum.mpi += multiplied_by(usage.mpi - log.at_start.mpi, repeats);
    }
    if (repeats_[step] > 0) {
        log.at_start = {ledger.book_usage(), usage.compute, usage.mpi};
    }
    return {step, repeats_[step]};
}

StepFigures StepLog::figures_of(std::size_t step) const {
    const StepFigures& start = starts_[step];
    const StepFigures& end = starts_[step + 1];
    const auto mean = [&](double StepFigures::*figure) {
        return (end.*figure - start.*figure) / static_cast<double>(ranks_.size());
    };
    return {mean(&StepFigures::time), end.time_of_last - start.time_of_last,
            mean(&StepFigures::compute), mean(&StepFigures::messages), mean(&StepFigures::bytes)};
}

} // namespace vtime::replaying
