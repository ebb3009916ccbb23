#include "replay/run.hpp"

#include "replay/neighbours/other_jobs.hpp"
#include "replay/neighbours/own_messages.hpp"
#include "replay/observer_thread.hpp"
#include "support/host_memory.hpp"
#include "support/input_error.hpp"
#include "support/short_list.hpp"
#include "timewarp/kernel/deadlock_report.hpp"
#include "timewarp/kernel/memory_report.hpp"

#include <fmt/format.h>

namespace vtime::replaying {
namespace {

class Replay final : private NoticeSink {
public:
    Replay(const Trace& trace, const ReplayPlan& plan, const RunOptions& options)
        : trace_{trace.info()}, machine_{share_machine(plan.platform, trace_.ranks,
                                                       plan.neighbours)},
          engine_{machine_.platform, machine_.ranks(), *this}, job_{options, trace_, plan,
                                                                    engine_} {
        // With fewer ranks, passing it all on costs as much as the observer.
        if (job_.observer != nullptr && !job_.shows_calls && plan.cores > 1 &&
            trace_.ranks > ranks_that_fit_the_cache) {
            job_.observer = &observer_thread_.emplace(*job_.observer);
        }
        ReplayObserver* const observer = job_.observer;
        if (observer != nullptr) {
            MessageObserver& of_all = *observer;
            engine_.observe(plan.neighbours.any() ? own_messages_.emplace(of_all, trace_.ranks)
                                                  : of_all);
            observer->start(engine_.fabric(), trace_.ranks);
        }
        if (observer == nullptr || observer->accepts_late_receives()) {
            engine_.tell_completions_late();
        }
        for (std::size_t rank = 0; rank < trace_.ranks; ++rank) {
            players_.emplace_back(job_, id_at<Rank>(rank),
                                  options.only_job > 0 ? idle_rank()
                                                       : trace.read(id_at<Rank>(rank)));
        }
        if (plan.neighbours.any()) {
            others_.emplace(job_, machine_, players_);
        }
        for (std::size_t rank = 0; rank < players_.size(); ++rank) {
            released_.push_back(id_at<Rank>(rank));
        }
    }

    void run() {
        const std::uint64_t events_between_reports =
            std::max<std::size_t>(50'000, 8 * trace_.ranks);
        std::uint64_t next_report = 0;
        const ByteCount memory = usable_memory();
        for (std::vector<Rank> running; !released_.empty(); running.clear()) {
            running.swap(released_);
            run_each(running);
            if (others_) {
                others_->check_end(running);
            }
            // A rank that runs soon after its release is still in the cache.
            constexpr std::size_t most_releases = 64;
            while (!engine_.advance(most_releases) && released_.empty()) {
            }
            check_memory(engine_, memory);
            if (released_.empty()) {
                released_.swap(held_back_);
            }
            if (job_.observer != nullptr && !released_.empty()) {
                job_.observer->reached(engine_.horizon());
            }
            if (job_.progress && job_.events >= next_report) {
                next_report = job_.events + events_between_reports;
                job_.progress(part_done());
            }
        }
        if (!engine_.all_finished() && ranks_that_stop_short().empty()) {
            throw InputError{
                describe_deadlock(
                    engine_, [this](Rank rank) { return players_[index_of(rank)].whereabouts(); }) +
                (job_.kept_choices == 0
                     ? ""
                     : "\nThe trace has tests or choices that keep their recorded outcome, so a "
                       "live run may not deadlock. The usual cause is a lower mpi.eager_limit than "
                       "the recorded one.")};
        }
        if (job_.observer != nullptr) {
            job_.observer->stop();
        }
    }

    [[nodiscard]] const Engine& engine() const { return engine_; }

    RunResult result() {
        Summary summary{.platform = job_.plan.platform,
                        .nodes = engine_.fabric().nodes_in_use(),
                        .overrides = job_.plan.overrides,
                        .compute = std::string{name_of(job_.plan.compute)},
                        .meter = "none",
                        .caveats = caveats(),
                        .is_whole = ranks_that_stop_short().empty(),
                        .trace_events = job_.events,
                        .trace_bytes = trace_.bytes,
                        .runs = std::max<std::size_t>(trace_.runs.size(), 1)};
        summary.ranks.reserve(trace_.ranks);
        double compute = 0;
        double measured_once = 0;
        for (std::size_t rank = 0; rank < trace_.ranks; ++rank) {
            Player& player = players_[rank];
            compute += to_seconds(summary.ranks.emplace_back(player.account()).total.compute);
            measured_once += to_seconds(player.measured_once());
        }
        if (others_) {
            summary.nodes = Placement{job_.plan.platform, trace_.ranks}.machine_nodes().size();
            summary.neighbours = {.jobs = others_->results(),
                                  .background_asked = job_.plan.neighbours.background,
                                  .background_sent = others_->background_load()};
        }
        summary.is_measured_once = measured_once > compute / 2;
        summary.replayed_range = job_.doubts.around(summary.predicted());
        summary.doubts = job_.doubts.list();
        return {std::move(summary), job_.doubts.need_readings()};
    }

private:
    void run_each(std::span<const Rank> ranks) {
        const auto player = [&](std::size_t place) -> Player& {
            return players_[index_of(ranks[std::min(place, ranks.size() - 1)])];
        };
        const bool prefetches = players_.size() > ranks_that_fit_the_cache;
        for (std::size_t place = 0; place < ranks.size(); ++place) {
            if (prefetches) {
                prefetch(&player(place + 3));
                player(place + 2).prefetch_parts();
                player(place + 1).prefetch_trace();
            }
            player(place).go_on();
        }
    }

    void expect(Rank soon, Rank very_soon) const override {
        prefetch_lines(&players_[index_of(soon)], 8);
        players_[index_of(very_soon)].prefetch_requests();
    }

    [[gnu::flatten]] void notify(Rank rank, const Notice& notice) override {
        Player& player = players_[index_of(rank)];
        player.hear(notice);
        if (std::holds_alternative<notice::Released>(notice) && !player.has_ended()) {
            (player.outruns_receivers() ? held_back_ : released_).push_back(rank);
        }
    }

    [[nodiscard]] double part_done() const {
        std::uint64_t bytes = 0;
        for (std::size_t rank = 0; rank < trace_.ranks; ++rank) {
            bytes += players_[rank].reader().bytes_read();
        }
        return static_cast<double>(bytes) /
               static_cast<double>(std::max<std::uint64_t>(trace_.bytes, 1));
    }

    [[nodiscard]] std::vector<std::size_t> ranks_that_stop_short() const {
        std::vector<std::size_t> ranks;
        for (std::size_t rank = 0; rank < players_.size(); ++rank) {
            if (players_[rank].stops_short()) {
                ranks.push_back(rank);
            }
        }
        return ranks;
    }

    [[nodiscard]] std::vector<std::string> caveats() {
        std::vector<std::string> caveats;
        if (const std::vector<std::size_t> cut = ranks_that_stop_short(); !cut.empty()) {
            caveats.push_back(fmt::format("The trace is incomplete: it ends before MPI_Finalize on "
                                          "rank {}. The times are those of the part that it holds.",
                                          short_list(cut, 8)));
        } else if (const std::size_t undelivered = engine_.undelivered_messages()) {
            caveats.push_back(
                fmt::format("Messages that were sent and never received: {}.", undelivered));
        }
        caveats.insert(caveats.end(), trace_.caveats.begin(), trace_.caveats.end());
        if (job_.plan.is_on_recorded_platform) {
            return caveats;
        }
        if (const ReplayPlan& plan = job_.plan;
            plan.compute != ComputeModel::off &&
            plan.platform.node.cores_per_rank != plan.recorded_cores_per_rank) {
            caveats.push_back(fmt::format(
                "A replay cannot change node.cores_per_rank. If the ranks ran threads, their times "
                "are those of the recording, with {}.",
                plan.recorded_cores_per_rank
                    ? fmt::format("node.cores_per_rank={}", *plan.recorded_cores_per_rank)
                    : "a core for each thread"));
        }
        if (std::ranges::any_of(players_, &Player::reads_clock_often)) {
            caveats.emplace_back(
                "The program reads the clock between its calls. Unless a caveat says otherwise, "
                "the replay assumes that the readings do not change what the program does.");
        }
        if (trace_.has_threads && trace_.fetches_words) {
            caveats.emplace_back(
                "In a trace with threads, a loop that waits for a value in a window keeps its "
                "recorded number of turns.");
        }
        if (job_.splits_by_node) {
            caveats.emplace_back("The program called MPI_Comm_split_type. Its groups are those of "
                                 "the recorded run's nodes.");
        }
        return caveats;
    }

    const TraceInfo& trace_;
    SharedMachine machine_;
    Engine engine_;
    Job job_;
    std::optional<ObserverThread> observer_thread_;
    std::optional<OwnMessages> own_messages_;
    std::optional<OtherJobs> others_;
    std::deque<Player> players_; // the predicted job's come first
    std::vector<Rank> released_;
    std::vector<Rank> held_back_; // released too, but they run only when no other rank can
};

} // namespace

RunResult run_once(const Trace& trace, const ReplayPlan& plan, const RunOptions& options) {
    Replay run{trace, plan, options};
    try {
        run.run();
    } catch (const std::bad_alloc&) {
        throw std::runtime_error{describe_memory_shortage(run.engine())};
    }
    return run.result();
}

} // namespace vtime::replaying
