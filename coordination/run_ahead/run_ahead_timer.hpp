// The progress engine's side of running ahead. Once the engine has ended a wait that a rank has
// left, this goes through that wait again on a rank model of its own, to find its true end.
#pragma once

#include "coordination/shm/segment.hpp"
#include "rank_model/rank_model.hpp"

namespace vtime {

// It is shown all of one rank's blocks and notices.
class RunAheadTimer final : private RankHost {
public:
    // `segment` must outlive this. Ranks do not run ahead under noise.
    RunAheadTimer(const Segment& segment, Rank rank)
        : segment_{segment}, log_{segment.slot(rank).run_ahead},
          timeline_{segment.job().settings.mpi, {{}, rank}}, model_{rank, *this, timeline_,
                                                                    requests_} {}
    RunAheadTimer(const RunAheadTimer&) = delete;
    RunAheadTimer& operator=(const RunAheadTimer&) = delete;

    void note_block(Instant at) { blocked_at_ = at; }
    void note(const Notice& notice);

    [[nodiscard]] BlockNumber last_released() const { return released_; }
    // If so, the rank has no use for the news of its present block.
    [[nodiscard]] bool has_left() const { return is_next(following(released_)); }

    // Settles the last released block, if the rank has left it. Returns whether it did. Throws if
    // the rank has taken other messages than the engine has given it.
    bool settle() { return is_next(released_) && settle_entries(); }

    [[nodiscard]] Duration deferred() const { return deferred_.total; }

private:
    struct Delivery {
        Envelope envelope;
        Instant completed_at;
    };

    // The rank has posted all this itself, and the engine has answered.
    void post(const Post::Action& /*action*/) override {}
    bool block(const post::Block& /*block*/, std::span<const RequestId> /*awaited*/) override {
        return true;
    }
    [[nodiscard]] Reach reach_of(Rank peer) const override {
        return segment_.reach(model_.rank(), peer);
    }

    [[nodiscard]] bool is_next(BlockNumber block) const {
        const RunAheadLog::Entry* const entry = log_.entries_.front();
        return entry != nullptr && entry->block == block;
    }
    bool settle_entries();

    const Segment& segment_;
    RunAheadLog& log_;
    Timeline timeline_;
    RequestTable requests_;
    RankModel model_;
    std::vector<RequestId> receives_; // persistent: each wait starts the first few again
    std::size_t receives_in_wait_ = 0;

    DeferredTime deferred_;
    Instant blocked_at_;
    BlockNumber released_{};
    std::vector<Delivery> deliveries_; // by the rank's own requests
};

} // namespace vtime
