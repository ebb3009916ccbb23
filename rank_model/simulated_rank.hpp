// The host of a rank that is a coroutine beside the engine, as in a replay or a calibration trial.
#pragma once

#include "rank_model/thread_turns.hpp"
#include "timewarp/engine.hpp"

namespace vtime {

class SimulatedRank : protected RankHost {
public:
    // `engine` and `platform` must outlive this.
    SimulatedRank(Engine& engine, const Platform& platform, Rank rank)
        : engine_{engine}, timeline_{platform.mpi, {platform.noise, rank}}, model_{rank, *this,
                                                                                   timeline_,
                                                                                   requests_} {}
    SimulatedRank(const SimulatedRank&) = delete;
    SimulatedRank& operator=(const SimulatedRank&) = delete;

    [[nodiscard]] Rank rank() const { return model_.rank(); }
    RankModel& model() { return model_; }
    Timeline& timeline() { return timeline_; }

    void prefetch_requests() const { requests_.prefetch(); }
    // What it touches when it goes on.
    void prefetch_parts() const {
        prefetch_requests();
        model_.prefetch_frame();
        engine_.endpoint(rank()).prefetch_room_for_posts();
    }

    // After a notice::Released, and once the engine has returned, call RankModel::resume().
    void hear(const Notice& notice) { model_.hear_any(notice); }

protected:
    void post(const Post::Action& action) override {
        engine_.post(rank(), timeline_.now(), action);
    }
    void await(RequestId id) final {
        if (ThreadTurns* const threads = model_.threads()) {
            threads->await(id);
        } else {
            engine_.post(rank(), timeline_.now(), post::Await{id});
        }
    }
    bool block(const post::Block& block, std::span<const RequestId> /*awaited*/) override {
        engine_.post(rank(), timeline_.now(), block);
        return false;
    }
    [[nodiscard]] Reach reach_of(Rank peer) const final {
        const Fabric& fabric = engine_.fabric();
        return fabric.node_of(rank()) == fabric.node_of(peer) ? Reach{fabric.ranks_beside(peer)}
                                                              : across_network;
    }

    Engine& engine_;
    Timeline timeline_;
    RequestTable requests_;
    RankModel model_;
};

} // namespace vtime
