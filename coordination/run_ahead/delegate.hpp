// The progress engine's side of delegated collectives: it runs one rank's steps on a rank model of
// its own. The rank has no request pending then, so the two may use the same numbers.
#pragma once

#include "coordination/shm/segment.hpp"
#include "rank_model/rank_model.hpp"

namespace vtime {

class Delegate final : private RankHost {
public:
    // Both must outlive this. `all_ranks` are in order. Ranks do not delegate under noise.
    Delegate(const Segment& segment, Rank rank, std::span<const Rank> all_ranks)
        : segment_{segment}, all_ranks_{all_ranks},
          timeline_{segment.job().settings.mpi, {{}, rank}}, model_{rank, *this, timeline_,
                                                                    requests_} {}
    Delegate(const Delegate&) = delete;
    Delegate& operator=(const Delegate&) = delete;

    // Each goes on until it must wait for the engine, or has ended.
    void start(Instant at);
    void resume();
    // What they have posted. The caller clears it.
    std::vector<Post>& posts() { return posts_; }

    [[nodiscard]] bool is_active() const { return !task_.await_ready(); }
    // After a notice::Released, and once the engine has returned, call resume().
    void hear(const Notice& notice) { model_.hear_any(notice); }

    [[nodiscard]] Instant now() const { return timeline_.now(); }
    // The engine counts these as the rank's, which has never heard of them.
    [[nodiscard]] std::uint64_t completions() const { return model_.completions(); }

private:
    void post(const Post::Action& action) override { posts_.push_back({now(), action}); }
    bool block(const post::Block& block, std::span<const RequestId> /*awaited*/) override {
        post(block);
        return false;
    }
    [[nodiscard]] Reach reach_of(Rank peer) const override {
        return segment_.reach(model_.rank(), peer);
    }

    const Segment& segment_;
    std::span<const Rank> all_ranks_;
    Timeline timeline_;
    RequestTable requests_;
    RankModel model_;
    std::vector<CollectiveStep> steps_;
    std::vector<Post> posts_;
    Task task_;
};

} // namespace vtime
