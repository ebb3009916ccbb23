#include "replay/neighbours/other_jobs.hpp"

#include "support/spelling.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace vtime::replaying {

OtherJobs::OtherJobs(const Job& predicted, const SharedMachine& machine,
                     std::deque<Player>& players)
    : predicted_{predicted}, plan_{predicted.plan}, machine_{machine}, players_{players} {
    for (const Neighbour& each : plan_.neighbours.jobs) {
        try {
            add_job(each.trace->info(), [&](Rank rank, Rank first) {
                return shifted(each.trace->read(id_at<Rank>(index_of(rank) - index_of(first))),
                               first);
            });
        } catch (const InputError& error) {
            throw InputError{fmt::format("--with {}: {}", in_quotes(each.name), error.what())};
        }
    }
    if (plan_.neighbours.background > 0) {
        background_trace_.ranks = machine.ranks() - start_of_background();
        background_.emplace(BackgroundTraffic{
            predicted.engine.fabric(), id_at<Rank>(start_of_background()), background_trace_.ranks,
            plan_.platform.network.bandwidth, plan_.neighbours.background,
            plan_.platform.placement.seed.value_or(1)});
        add_job(background_trace_,
                [this](Rank rank, Rank /*first*/) { return background_rank(*background_, rank); });
    }
}

// Each is read in the likeliest way, and with the bursts that it was recorded with.
void OtherJobs::add_job(const TraceInfo& trace, const auto& read) {
    ReplayPlan& plan = plans_.emplace_back(plan_);
    plan.compute = plan_.compute == ComputeModel::off ? ComputeModel::off : trace.compute;
    const Rank first = id_at<Rank>(players_.size());
    Job& job = jobs_.emplace_back(RunOptions{}, trace, plan, predicted_.engine, first);
    const bool runs = predicted_.only_job.value_or(jobs_.size()) == jobs_.size();
    for (std::size_t index = 0; index < trace.ranks; ++index) {
        const Rank rank = id_at<Rank>(players_.size());
        players_.emplace_back(job, rank, runs ? read(rank, first) : idle_rank());
    }
}

std::size_t OtherJobs::start_of_background() const {
    return machine_.starts.at(1 + plan_.neighbours.jobs.size());
}

void OtherJobs::check_end(std::span<const Rank> have_run) {
    if (!background_) {
        return;
    }
    const std::size_t others = start_of_background();
    while (ended_ < others && players_[ended_].has_ended()) {
        ++ended_;
    }
    background_->is_over = ended_ == others;
    const Instant now = predicted_.engine.horizon();
    if (std::ranges::any_of(have_run, [others](Rank rank) { return index_of(rank) < others; })) {
        last_step_ = now;
    } else if (!background_->is_over && now != never && now - last_step_ > predicted_.patience) {
        throw InputError{fmt::format("no rank of a job has gone on for {}. That is a deadlock, or "
                                     "the background traffic leaves it almost no bandwidth",
                                     format_seconds(to_seconds(predicted_.patience)))};
    }
}

std::vector<NeighbourResult> OtherJobs::results() {
    std::vector<NeighbourResult> results;
    for (const Neighbour& each : plan_.neighbours.jobs) {
        const std::size_t first = machine_.starts.at(1 + results.size());
        NeighbourResult& result = results.emplace_back(
            NeighbourResult{each.name, each.trace->info().ranks,
                            std::string{node_order_names.at(index_of(each.order))}});
        for (std::size_t rank = first; rank < first + result.ranks; ++rank) {
            result.time = std::max(result.time, players_[rank].account().finish);
        }
    }
    return results;
}

double OtherJobs::background_load() {
    double load = 0;
    for (std::size_t rank = start_of_background(); rank < players_.size(); ++rank) {
        const Account account = players_[rank].account();
        load += static_cast<double>(account.total.bytes) /
                std::max(background_->link.bytes_in(account.finish.time_since_epoch()), 1.0) /
                static_cast<double>(background_->ranks);
    }
    return load;
}

} // namespace vtime::replaying
