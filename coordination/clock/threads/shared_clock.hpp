// A rank's clock while its threads take turns in the library (rank_model/thread_turns.hpp).
//
// Each thread measures its own time. When a call first needs the rank's clock, that moves up to the
// thread's. When the call returns, the thread goes on from the rank's.
#pragma once

#include "coordination/clock/rank_clock.hpp"

namespace vtime {

// Only the thread that has the library uses it.
class SharedClock {
public:
    // What a trace needs to know of a thread's time before a call.
    struct Arrival {
        BurstTally own;
        std::vector<event::Handoff> handoffs{};
        Duration delay{}; // until it got the library
    };

    // One thread that uses the library.
    class Caller {
    public:
        explicit Caller(ThreadClock& clock) : clock_{clock} {}
        [[nodiscard]] ThreadClock& clock() const { return clock_; }
        // While its clock is stopped. Returns when it asks for the library.
        Instant arrive();
        // Whether this call has needed the rank's clock.
        [[nodiscard]] bool has_entered() const { return has_entered_; }

    private:
        friend class SharedClock;

        ThreadClock& clock_;
        ThreadStamp arrival_;
        bool has_entered_ = false;
        bool is_in_burst_ = false;
        Duration prologue_{};
        BurstTally declared_; // since its last call: reads of the clock, and added time
        Duration poll_time_{};
        std::optional<Instant> exit_;
        Origin origin_{.thread = clock_.number(), .base = {}};
        std::map<ThreadNumber, std::pair<std::uint32_t, Duration>> recorded_; // the last handoffs
    };

    // Between two bursts of `first`, at the true time. It starts the next. `turns` is null in a
    // real run. `events` are those recorded so far, if any are.
    SharedClock(RankClock& rank, Caller& first, ThreadTurns* turns,
                std::optional<std::uint64_t> events);

    // The caller has got the library for a new call, or has it back after a wait.
    void begin_call(Caller& caller);
    void switch_to(Caller& caller);
    // `events` is absent if the thread has held some back.
    void end_call(Duration poll_time, std::optional<std::uint64_t> events);

    [[nodiscard]] bool are_several() const { return are_several_; }
    // Once for each call of a thread, if there are several.
    std::optional<Arrival> take_arrival() { return std::exchange(arrival_, std::nullopt); }
    // The thread that left last has ended what the present one waits for.
    void follow_last_exit();
    // The rank will post nothing earlier.
    void publish(Instant bound) { rank_.slot_.clock.publish(bound - rank_.deferred_.total); }

    // For RankClock.
    void begin_burst();
    bool end_burst();
    void add_after_call(const BurstTally& time) { after_call_.add(time); }
    [[nodiscard]] bool has_time_to_add() const { return !after_call_.is_empty(); }

private:
    void enter(Duration prologue);
    [[nodiscard]] ThreadStamp stamp_after(const Origin& origin) const;
    void note_exit(std::optional<std::uint64_t> events);
    [[nodiscard]] BurstTally tally_of(Duration length, Duration sleep,
                                      const BurstTally& declared = {}) const;
    void add_to_rank(const BurstTally& burst, Duration length);
    [[nodiscard]] Arrival describe_arrival();
    void add_handoff(Arrival& arrival, const Origin& origin, bool is_decisive);

    RankClock& rank_;
    Caller* caller_;
    ThreadTurns* turns_;
    bool is_recorded_;
    bool are_several_ = false;
    Instant shared_since_ = rank_.provisional_now();
    BurstTally after_call_;
    std::optional<Arrival> arrival_;
    Origin last_exit_;
    std::map<ThreadNumber, std::uint32_t> events_; // of each thread, at its last exit
};

} // namespace vtime
