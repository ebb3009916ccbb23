// Which of a rank's threads has the MPI library next, under MPI_THREAD_MULTIPLE.
//
// One thread at a time is in the library, and the rank's timeline is the library's. A thread gives
// it up when its call returns, and while the call waits. The next is the one that is ready first in
// virtual time. So the engine sees one stream of posts in order, as from any rank.
#pragma once

#include "rank_model/rank_model.hpp"

#include <optional>

namespace vtime {

class ThreadTurns {
public:
    // The earliest that a thread outside the library may still ask for it.
    struct Bound {
        Instant at = never;
        ThreadNumber thread{};
    };
    // With neither, a higher bound is needed first.
    struct Next {
        std::optional<ThreadNumber> thread{};
        std::optional<Post> block{}; // for the engine. Its release goes to hear()
    };

    // `model` must outlive this.
    explicit ThreadTurns(RankModel& model);
    ThreadTurns(const ThreadTurns&) = delete;
    ThreadTurns& operator=(const ThreadTurns&) = delete;

    // Whether more than one thread has used the library.
    [[nodiscard]] bool are_several() const { return are_several_; }
    void note_second_user() { are_several_ = true; }

    void ask(ThreadNumber thread, Instant at);

    // For the thread that has the turn, in place of posts to the engine.
    void await(RequestId id) { awaited_.push_back(id); }
    // Returns false if it keeps its turn, and the block must go to the engine as it is.
    [[nodiscard]] bool wait(ThreadNumber thread, const post::Block& block);
    void keep_turn_in_next_wait() { keeps_turn_ = true; }
    // Those that wait for any completion look again, since a call may have ended their waits.
    void stir();

    // A failed poll takes its thread's time, and does not keep the others out.
    void note_failed_poll() { poll_time_ += model_.mpi().poll_overhead; }
    Duration take_poll_time() { return std::exchange(poll_time_, {}); }

    // No block lasts past `horizon`, unless that is for a thread that is ready.
    [[nodiscard]] Next next(Bound outside, Instant horizon = never);
    // After the model has heard the release.
    void hear_release();
    // Something has come that polls could find, since the last release.
    void note_arrival() { ++arrivals_; }

    // When the first thread is ready that asks or has waited.
    [[nodiscard]] Instant first_ready() const;
    // The rank can do nothing earlier.
    [[nodiscard]] Instant now() const { return std::max(model_.timeline().now(), passed_); }
    // A thread that asks for an earlier time than this comes too late.
    [[nodiscard]] Instant passed() const { return passed_; }
    void pass(Instant instant) { passed_ = std::max(passed_, instant); }

private:
    // At one instant, waits end before calls begin.
    struct Order {
        Instant at;
        bool begins_call = false;
        ContextId context{};
        ThreadNumber thread{};

        auto operator<=>(const Order&) const = default;
    };
    struct Ready {
        Order order;
        Instant at;
    };
    struct Waiter {
        ThreadNumber thread{};
        post::Block block;
        Instant since;
        std::vector<RequestId> awaited{};
        std::size_t committed = 0; // of those, in a row
        std::uint64_t arrivals_seen = 0;
        bool is_stirred = false;
    };

    [[nodiscard]] std::optional<Ready> end_of(Waiter& waiter);
    [[nodiscard]] std::optional<Post> block_until(Instant wanted);

    RankModel& model_;
    std::vector<Ready> ready_;
    std::vector<Waiter> waiters_;
    std::vector<RequestId> awaited_;
    bool are_several_ = false;
    bool keeps_turn_ = false;
    bool has_last_word_ = false; // no thread has had a turn since the last release
    std::optional<ThreadNumber> last_turn_;
    std::uint64_t arrivals_ = 0;
    // At the last release.
    std::uint64_t completions_judged_ = 0;
    std::uint64_t arrivals_judged_ = 0;
    Duration poll_time_{};
    Instant released_at_;
    Instant passed_;
};

} // namespace vtime
