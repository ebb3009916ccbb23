// The far end of this host's rings and clocks. One party at a time uses it.
#pragma once

#include "coordination/clock/burst_time.hpp"
#include "coordination/run_ahead/delegate.hpp"
#include "coordination/run_ahead/run_ahead_timer.hpp"

#include <deque>

namespace vtime {

// Whether the rank then waits to be released.
inline bool stops_rank(const Post& post) {
    return std::holds_alternative<post::Block>(post.action) ||
           std::holds_alternative<post::Finish>(post.action);
}

class LocalRanks {
public:
    // Every rank must have written its slot, and none may have begun a burst.
    explicit LocalRanks(const Segment& segment);

    // Calls take(rank, post) for what is new, up to a post that stops the rank.
    template <class Take> void drain(Rank rank, Take take) {
        RankState& state = state_of(rank);
        Post post;
        // At most a ringful, so that one eager sender cannot starve the rest.
        for (std::size_t taken = 0; taken < RankSlot::ring_size; ++taken) {
            const bool has_post = segment_.slot(rank).posts.try_pop(post);
            // Only now, since a rank that leaves a block says so before its next post.
            if (state.run_ahead->settle()) {
                wake_if_waiting(rank);
            }
            if (!has_post) {
                return;
            }
            post.at = after(post.at, state.run_ahead->deferred());
            if (auto* const block = std::get_if<post::Block>(&post.action)) {
                if (block->until == post::Until::delegated) {
                    start_delegate(rank, post.at);
                    return take_from_delegate(rank, take);
                }
                block->completions_seen += state.delegate ? state.delegate->completions() : 0;
            }
            take(rank, post);
            if (stops_rank(post)) {
                state.run_ahead->note_block(post.at);
                return note_stopped(rank);
            }
        }
    }
    template <class Take> void drain_all(Take take) {
        gone_ahead_.clear();
        for (std::size_t place = running_.size(); place-- > 0;) {
            drain(running_[place], take);
        }
    }

    // Drains those that were released from blocks that they had left. Returns whether there were
    // any.
    template <class Take> bool drain_gone_ahead(Take take) {
        for (const Rank rank : gone_ahead_) {
            if (is_running(rank)) {
                drain(rank, take);
            }
        }
        const bool were_any = !gone_ahead_.empty();
        gone_ahead_.clear();
        return were_any;
    }

    // Lets the delegates go on that the engine has released. Returns whether there were any.
    template <class Take> bool resume_delegates(Take take) {
        for (const Rank rank : released_delegates_) {
            resume_delegate(rank);
            take_from_delegate(rank, take);
        }
        const bool were_any = !released_delegates_.empty();
        released_delegates_.clear();
        return were_any;
    }

    // Of a running rank. Whatever it posted before that time is then in its ring.
    Instant live_bound(Rank rank) {
        RankState& state = state_of(rank);
        return after(state.clock->live_bound(), state.run_ahead->deferred());
    }

    void notify(Rank rank, const Notice& notice);
    // Passes on the notices that did not fit their rings.
    void flush_overflow();

    // Those whose last post was neither Block nor Finish.
    [[nodiscard]] std::span<const Rank> running() const { return running_; }
    [[nodiscard]] bool is_running(Rank rank) const {
        return ranks_[segment_.place_of(rank)].running;
    }

    // Ranks that have been released and must be woken. The caller clears it.
    std::vector<Rank>& released() { return released_; }

private:
    struct RankState {
        bool running = true;
        std::optional<RunAheadTimer> run_ahead;
        std::unique_ptr<Delegate> delegate; // from its first delegation on
        std::deque<Notice> overflow;
        std::optional<ClockFollower> clock;
    };

    RankState& state_of(Rank rank) { return ranks_[segment_.place_of(rank)]; }
    void note_stopped(Rank rank);
    void start_delegate(Rank rank, Instant at);
    void resume_delegate(Rank rank);
    template <class Take> void take_from_delegate(Rank rank, Take take) {
        std::vector<Post>& posts = state_of(rank).delegate->posts();
        for (const Post& post : posts) {
            take(rank, post);
        }
        posts.clear();
    }
    void pass_on(Rank rank, const Notice& notice);
    void wake_if_waiting(Rank rank);

    const Segment& segment_;
    std::optional<SchedulerAccounts> accounts_;
    bool oversubscribed_;
    std::vector<RankState> ranks_;
    std::vector<Rank> running_;
    std::vector<Rank> overflowing_;
    std::vector<Rank> released_;
    std::vector<Rank> gone_ahead_;
    std::vector<Rank> released_delegates_;
    std::vector<Rank> all_ranks_;
};

} // namespace vtime
