// The rank model's host in a replay. It adds what only a trace needs: the prices of recorded
// bursts, the choices that the program left open, and an observer.
#pragma once

#include "rank_model/barriers.hpp"
#include "rank_model/simulated_rank.hpp"
#include "replay/background.hpp"
#include "replay/job.hpp"
#include "replay/threads/replayed_threads.hpp"
#include "timewarp/protocols/send_window.hpp"

namespace vtime::replaying {

// For a receive that was cancelled. Open MPI does not use it.
inline constexpr Tag unmatched_tag{-5};

class ReplayedRank final : public SimulatedRank, private RankListener {
public:
    // Both must outlive the rank.
    ReplayedRank(Job& job, Rank rank, RankReader& reader);

    // Throws InputError, with the place in the trace.
    [[noreturn]] void refuse(std::string_view cause) const;
    void check(Rank peer) const;

    [[nodiscard]] Job& job() const { return job_; }
    [[nodiscard]] const MpiSpec& mpi() const { return model_.mpi(); }
    BackgroundOps& background() { return background_; }

    const Contexts::Context& context(ContextId id);
    const Contexts::Context& define(const event::Communicator& communicator);

    // Null on the recorded platform, and inside collectives, where the choices are Open MPI's.
    RankDoubts* doubts() { return is_in_collective_ ? nullptr : doubts_.get(); }
    void set_in_collective(bool is_so) { is_in_collective_ = is_so; }

    // Null if it has one thread.
    [[nodiscard]] ReplayedThreads* threads() const { return threads_.get(); }
    void set_threads(std::unique_ptr<ReplayedThreads> threads) { threads_ = std::move(threads); }
    // What each thread has for itself.
    struct CallState {
        std::unique_ptr<RankDoubts> doubts;
        bool is_in_collective = false;
        ByteCount working_set = 0;
    };
    void swap_call_state(CallState& other);
    void start_doubts();

    void hear(const Notice& notice);
    // So that a rank that never waits does not hand the engine its whole trace.
    [[nodiscard]] bool should_pause() const { return posts_since_block_ >= 256; }
    [[nodiscard]] bool outruns_receivers() const { return send_window_.is_full(); }

    // For time that has passed without RankModel::spend().
    void on_spent(const Span& span) override;
    // At the end of each event.
    void end_waits(bool are_for_epoch = false) {
        if (std::exchange(has_waited_, false)) {
            job_.observer->end_waits(rank(), are_for_epoch);
        }
    }
    [[nodiscard]] BurstPrices::Price price_of(const event::Burst& burst) const {
        return job_.prices.of(burst, speedups_);
    }
    [[nodiscard]] PollPrices poll_prices() const {
        return {job_.prices, speedups_, mpi().poll_overhead};
    }
    void compute(const event::Burst& burst);
    // In this reading, without spending it.
    Duration length_of(const event::Burst& burst) { return read_price_of(burst).length; }

    // Each starts a request, which must be freed.
    RequestId start_send(const event::Send& send);
    RequestId start_receive(const event::Receive& receive);
    void receive_claimed(RequestId probe);

    // `succeeded` says what the cancel did in the recorded run.
    Task cancel(RequestId id, bool succeeded);
    void doubt_probe(RequestId found, const event::Probe& probe, std::string_view call);
    // Once the requests are due, and before they are taken.
    void doubt_wait(const event::Wait& wait, std::span<const RequestId> requests);

private:
    // Of a receive or a probe: what it matches, and what the program had left open.
    struct Choice {
        Pattern pattern{};
        event::Wildcards wildcards{};
        bool was_polled = false;
        bool is_cancelled = false;
        Instant cancelled_in_vain_at = never;
    };

    void post(const Post::Action& action) override;
    void send(const post::Send& send) override;
    void receive(const post::Receive& receive) override;
    bool block(const post::Block& block, std::span<const RequestId> awaited) override;
    void wake_background(RequestId applied) override { background_.wake(applied); }
    void run_background() override { background_.run(); }
    void before_take(RequestId id) override;
    void before_remove(RequestId id) override;

    BurstPrices::Price read_price_of(const event::Burst& burst);
    template <class Action> void post_observed(const Action& action);
    void note_choice(RequestId id, const Choice& choice);
    void doubt_match(RequestId id, std::string_view call);

    Job& job_;
    RankReader& reader_;
    Speedups speedups_;
    std::unique_ptr<RankDoubts> doubts_;
    bool is_in_collective_ = false;
    bool has_waited_ = false; // only with an observer
    std::uint32_t posts_since_block_ = 0;
    SendWindow send_window_;
    std::vector<Choice> choices_; // by request, up to the last that has been in doubt
    BackgroundOps background_{*this, reader_};
    Contexts contexts_;
    std::unique_ptr<ReplayedThreads> threads_;
};

// By its serial, so that ranks agree on the members even if the trace is wrong.
inline BarrierGroup barrier_group_of(const Membership& membership) {
    return {id_at<ContextId>(membership.serial), membership.members->front(), membership.place,
            static_cast<std::uint32_t>(membership.members->size())};
}

} // namespace vtime::replaying
