// A job whose ranks are plain coroutines.
#pragma once

#include "rank_model/simulated_rank.hpp"

#include <deque>
#include <functional>

namespace vtime {

class SimulatedJob final : private NoticeSink {
public:
    // `platform` must outlive this. Throws InputError if it does not hold the ranks.
    SimulatedJob(const Platform& platform, std::size_t ranks) : engine_{platform, ranks, *this} {
        for (std::size_t rank = 0; rank < ranks; ++rank) {
            ranks_.emplace_back(engine_, platform, id_at<Rank>(rank));
        }
    }

    [[nodiscard]] const Fabric& fabric() const { return engine_.fabric(); }

    // Runs `program` as each rank, once.
    void run(const std::function<Task(RankModel&)>& program) {
        std::vector<Task> tasks;
        tasks.reserve(ranks_.size());
        for (SimulatedRank& rank : ranks_) {
            tasks.push_back(run_and_finish(program, rank.model()));
        }
        for (engine_.advance(); !engine_.all_finished() && !released_.empty(); engine_.advance()) {
            for (const Rank rank : std::exchange(released_, {})) {
                ranks_[index_of(rank)].model().resume();
            }
        }
        for (const Task& task : tasks) {
            task.await_resume();
        }
        if (!engine_.all_finished()) {
            throw std::logic_error{"internal error: a simulated job deadlocks"};
        }
    }

private:
    static Task run_and_finish(const std::function<Task(RankModel&)>& program, RankModel& model) {
        co_await program(model);
        model.post(post::Finish{});
    }

    void notify(Rank rank, const Notice& notice) override {
        ranks_[index_of(rank)].hear(notice);
        if (std::holds_alternative<notice::Released>(notice)) {
            released_.push_back(rank);
        }
    }

    Engine engine_;
    std::deque<SimulatedRank> ranks_;
    std::vector<Rank> released_;
};

} // namespace vtime
