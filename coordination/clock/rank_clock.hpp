// A rank's own clock: measures its bursts, and keeps the published time up to date.
#pragma once

#include "coordination/clock/burst_time.hpp"
#include "coordination/clock/counter_meter.hpp"
#include "coordination/clock/threads/rank_threads.hpp"
#include "hwcounters/burst_meter.hpp"
#include "support/thread_id.hpp"
#include "traces/record/tally.hpp"

#include <memory>

namespace vtime {

class EngineLink;
class SharedClock;

// Who reads a clock. Any other reader than MPI_Wtime may be a signal handler or an allocator.
enum class ClockReader : std::uint8_t { mpi, other };

// Threads may take turns, but only read() may overlap with another call.
class RankClock {
public:
    // Throws if the meter or the counters that the user has asked for are not available.
    // The slot is at `place` among the host's `places`.
    RankClock(const RankSettings& settings, RankSlot& slot, std::size_t place, std::size_t places);

    [[nodiscard]] bool in_burst() const {
        return state_.load(std::memory_order_relaxed) != State::in_mpi;
    }
    void begin_burst();
    // Returns whether there was one.
    bool end_burst();

    // The time, for the application: timing rule 7. From any thread, or a signal handler.
    Instant read(ClockReader reader);
    // Changes nothing, so that a forked child may ask.
    [[nodiscard]] Instant true_burst_start() const;

    // In a real run, in its place. From any thread.
    void note_real_read(Duration since_start) {
        const std::uint64_t earlier = real_reads_.load(std::memory_order_relaxed);
        real_reads_.store(earlier + 1, std::memory_order_relaxed);
        if (earlier == 0) {
            first_real_reading_.store(since_start, std::memory_order_relaxed);
        }
        last_real_reading_.store(since_start, std::memory_order_relaxed);
    }

    // The rest only between bursts.
    Timeline& timeline() { return timeline_; }
    Ledger& ledger() { return ledger_; }

    // Running ahead (coordination/run_ahead/deferred_time.hpp). `link` must outlive the clock.
    void connect(EngineLink& link) { link_ = &link; }
    [[nodiscard]] bool may_run_ahead() const;
    void run_ahead(BlockNumber left) { left_ = left; }
    // Until then the timeline is behind the true time.
    [[nodiscard]] bool is_ahead() const { return left_ != BlockNumber::none; }
    // Waits until the engine has ended all waits that the rank has left, and adds their deferred
    // time.
    void catch_up(ClockReader reader = ClockReader::mpi);
    // That which the timeline holds.
    [[nodiscard]] const DeferredTime& deferred() const { return deferred_; }
    [[nodiscard]] Instant provisional_now() const { return timeline_.now() - deferred_.total; }

    // Time that the application declares, and the mean of a kernel that it skips.
    void add_time(Duration length);
    void add_sample(Duration length, Duration of_which_sleep);

    // Those since it was last called, which must have just ended.
    [[nodiscard]] BurstTally take_bursts();

    // While paused, bursts cost nothing, as with compute=off.
    void pause() { ++pauses_; }
    void resume();
    [[nodiscard]] bool is_paused() const { return pauses_ > 0; }

    // While a call of MPI-IO is open, bursts are I/O wait.
    void count_io_calls(int change) { io_calls_ += change; }

    // From now on each thread may have a clock (coordination/clock/threads/). Those call the rest,
    // from any thread.
    void follow_threads();
    [[nodiscard]] bool uses_perf() const { return settings_.uses_perf(); }
    [[nodiscard]] bool on_metered_thread() const;
    [[nodiscard]] Instant published_floor() const { return slot_.clock.read().floor; }
    // Whether the calling thread holds the rank's clock, and is free to use it.
    enum class Claim : std::uint8_t { held, lost, refused };
    // If it is held, the thread's usage stops counting, and `now` is set to the provisional time.
    [[nodiscard]] Claim suspend(Instant& now);
    // Returns whether it is held.
    [[nodiscard]] bool go_on_from(const ThreadStamp& stamp);

    // Null until threads share this clock.
    [[nodiscard]] SharedClock* shared() const { return shared_; }

    // Completes the slot's report on the meter.
    void finish();

private:
    friend class SharedClock;

    // A read holds the clock against an MPI call on another thread, and against a signal handler.
    enum class State : std::uint8_t { in_mpi, in_burst, being_read };

    [[nodiscard]] bool is_metering() const { return meter_ && pauses_ == 0; }
    Instant read_from_outside();
    void await_deferred_from_anywhere(BlockNumber left) const;
    bool leave_burst_state();
    bool end_burst_among_threads();
    Claim claim();
    void advance_to(const ThreadStamp& stamp);
    void hand_over(const ThreadStamp* stamp);
    [[nodiscard]] Instant close_live_clock() { return slot_.clock.close() + deferred_.total; }
    void open_burst(BurstMeter::Mark start);
    void close_burst(BurstMeter::Mark end, ClockReader reader = ClockReader::mpi);
    void charge(BurstUsage usage, std::optional<Duration> counted, Instant earliest_end,
                ClockReader reader = ClockReader::mpi);
    void watch_for_stalls(Duration on_cpu, ClockReader reader = ClockReader::mpi);
    void add_burst(Duration length, Duration of_which_sleep);

    const RankSettings& settings_;
    std::size_t place_; // on this host
    RankSlot& slot_;
    Timeline timeline_;
    Ledger ledger_{timeline_};
    std::atomic<State> state_{State::in_mpi};
    BurstTally tally_;
    Duration tallied_work_{};
    Duration compute_at_take_{};
    Duration longest_unwatched_{};
    std::atomic<std::uint64_t> real_reads_{0};
    std::atomic<Duration> first_real_reading_{};
    std::atomic<Duration> last_real_reading_{};
    int io_calls_ = 0;
    std::atomic<int> pauses_{0};

    EngineLink* link_ = nullptr;
    BlockNumber left_{};
    DeferredTime deferred_;
    mutable std::atomic<int> slow_reads_{0};

    std::atomic<pid_t> thread_{own_thread_id()}; // the one that made the last MPI call
    std::optional<SchedulerAccounts> accounts_;
    std::shared_ptr<BurstMeter> first_meter_; // of the thread that called MPI_Init
    std::shared_ptr<BurstMeter> meter_;       // of `thread_`; null with compute=off
    std::optional<CounterMeter> counters_;
    HostDuration other_threads_at_start_{};
    RankThreads* threads_ = nullptr; // never destroyed, since threads may outlive MPI
    SharedClock* shared_ = nullptr;
    std::atomic<bool> is_changing_thread_{false};
    bool is_suspended_ = false;

    std::mutex follower_mutex_;
    std::optional<ClockFollower> follower_; // for the other threads, once one reads the clock
};

} // namespace vtime
