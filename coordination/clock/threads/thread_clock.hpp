// One application thread's virtual time.
//
// It advances by the thread's own CPU time and sleep, and stands still while the thread waits for
// another. Such a wait ends at the other's stamp. The thread that made the last MPI call *holds*
// the rank's clock: that measures it, and is moved on by its waits. Once threads *share* the
// rank's clock, under MPI_THREAD_MULTIPLE, none holds it (shared_clock.hpp).
#pragma once

#include "coordination/clock/threads/thread_watch.hpp"
#include "hwcounters/burst_meter.hpp"
#include "support/thread_id.hpp"
#include "traces/record/tally.hpp"

namespace vtime {

class RankThreads;

// To be used only by its own thread. Once made it never allocates, since an allocator's locks
// lead here.
class ThreadClock {
public:
    // It starts running: as the holder, or else at `start`.
    ThreadClock(RankThreads& threads, const ThreadStamp& start, ThreadNumber number);

    [[nodiscard]] ThreadNumber number() const { return number_; }
    ThreadWatch& watch() { return watch_; }

    // Returns false, and does nothing, if the thread is not in the application's code: it is in
    // MPI, in a wait, or in here and interrupted by a signal.
    [[nodiscard]] bool stop();
    void start();

    // The time for the application. Nothing if the rank's clock is to be read instead.
    [[nodiscard]] std::optional<Instant> read();

    // For RankClock. Returns whether it has stopped: if not, the rank's clock knows best.
    [[nodiscard]] bool stop_for_mpi();
    void hold() { mode_ = Mode::holding; }
    void give_up_hold() { mode_ = Mode::stopped; } // inside MPI
    // From the thread that has taken the rank's clock over, in a burst that began so.
    void lose_hold(Instant origin, std::optional<HostDuration> cpu) { lost_ = {origin, cpu}; }

    // All below only while it is stopped.
    [[nodiscard]] const ThreadStamp& now() const { return now_; }
    // It holds the rank's clock, or has called MPI on a shared one.
    [[nodiscard]] bool calls_mpi() const { return has_called_mpi_ || is_holder(); }

    // On a shared clock: the thread is about to ask for the library. Returns its reads of the
    // clock.
    BurstTally arrive_at_mpi();
    void note_mpi_call() {
        has_called_mpi_ = true;
        count_mpi_call();
    }
    // Of this thread, while the rank has several.
    void count_mpi_call() { ++mpi_calls_; }
    [[nodiscard]] std::uint64_t mpi_calls() const { return mpi_calls_; }

    // It has got a lock. The last holder that called MPI left at `unlock`, and others keep it until
    // `free`. If this one calls MPI before it has left all its locks, it has had to wait for that.
    void enter_lock(const ThreadStamp& unlock, Instant free);
    void leave_all_locks() { lock_turn_.reset(); }

    // For another thread to take.
    [[nodiscard]] ThreadStamp give();
    [[nodiscard]] std::uint64_t stamps_given() const { return stamps_given_; }
    void take(const ThreadStamp& stamp);
    // Also backwards.
    void reset_to(const ThreadStamp& stamp);
    void delay(Duration length);
    // Once all the threads of a team have the same time, earlier sleeps are no longer any one's.
    void forget_sleep() { now_.awake = now_.at; }

    // Around a wait that anything may end. `waker` is nothing for a timeout, or another process.
    void begin_wait();
    void end_wait(const std::optional<ThreadStamp>& waker);
    // The same for a wait that took no time on the host.
    void catch_up_with(const ThreadStamp& waker) { wake(waker, {}); }

    // It has looked at what other threads had done by then, and may have waited for that on the
    // modelled machine. pay() takes it that it did, if it calls MPI.
    void owe(const ThreadStamp& seen);
    void pay();

    // Around work for a WorkPool, which is taken off this clock again. They nest. Work that read
    // the clock or called MPI has to stay where it was, and then there is no result.
    struct Lengths {
        Duration whole;
        Duration awake;
    };
    [[nodiscard]] ThreadStamp begin_pooled();
    [[nodiscard]] std::optional<Lengths> end_pooled(const ThreadStamp& start);
    [[nodiscard]] bool is_pooling() const { return pooled_depth_ > pinned_depth_; }

private:
    friend class RankThreads;

    enum class Mode : std::uint8_t { stopped, holding, own_meter };
    struct Lost {
        Instant origin;
        std::optional<HostDuration> cpu;
    };

    struct LockTurn {
        ThreadStamp unlock;
        Instant free;
        Duration own_time; // when it got the lock
    };

    [[nodiscard]] bool is_holder() const;
    [[nodiscard]] bool has_plain_hold() const;
    void rise_to_floor(bool has_run_since);
    void wait_for_lock(LockTurn turn);
    void add(const BurstUsage& usage);
    void wake(const ThreadStamp& waker, Duration slept);
    // Its work that went on while the rank was in MPI.
    [[nodiscard]] Duration overlap_in(const ThreadStamp& stamp) const;
    // Returns whether it has any, and this thread calls MPI.
    bool hear(const ThreadStamp& stamp);

    RankThreads& threads_;
    const ThreadNumber number_;
    ThreadWatch watch_;
    bool has_called_mpi_ = false;
    BurstTally reads_;
    std::uint64_t stamps_given_ = 0;
    std::uint64_t arrivals_at_mpi_ = 0;
    std::uint64_t mpi_calls_ = 0;
    std::optional<BurstMeter> meter_{std::in_place, false};
    std::atomic<Mode> mode_{Mode::stopped};
    ThreadStamp now_;
    Lost lost_;
    std::optional<LockTurn> lock_turn_;
    Instant last_read_;
    Duration own_time_{}; // its work and sleep, without its waits for other threads
    Duration owed_{};
    Duration overlap_heard_{}; // it counts once this thread calls MPI
    Duration late_{};          // by which it was put off, since its last MPI call
    Duration timed_out_{};     // since another thread last woke it
    int pooled_depth_ = 0;
    int pinned_depth_ = 0;

    // For RankThreads, which tells what part of the process's CPU time has been accounted for.
    const pthread_t handle_ = pthread_self();
    const pid_t id_ = own_thread_id();
    HostDuration cpu_seen_ = read_clock(CLOCK_THREAD_CPUTIME_ID);
    const HostDuration cpu_at_first_ = cpu_seen_;
    std::atomic<HostDuration> cpu_when_given_{cpu_seen_};
};

// Stops a clock for a scope. It is false if there is none, or if that was not running.
class ClockStop {
public:
    explicit ClockStop(ThreadClock* clock)
        : clock_{clock != nullptr && clock->stop() ? clock : nullptr} {}
    ClockStop(const ClockStop&) = delete;
    ClockStop& operator=(const ClockStop&) = delete;
    ~ClockStop() {
        if (clock_ != nullptr) {
            clock_->start();
        }
    }

    explicit operator bool() const { return clock_ != nullptr; }
    ThreadClock* operator->() const { return clock_; }
    ThreadClock& operator*() const { return *clock_; }

private:
    ThreadClock* clock_;
};

} // namespace vtime
