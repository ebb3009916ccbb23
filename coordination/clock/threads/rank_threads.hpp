// The threads of one rank that have a clock, and what they share.
#pragma once

#include "coordination/clock/threads/resource_schedule.hpp"
#include "coordination/clock/threads/thread_clock.hpp"
#include "coordination/clock/threads/thread_report.hpp"
#include "coordination/clock/threads/thread_roster.hpp"
#include "support/thread_id.hpp"

#include <map>
#include <memory>
#include <mutex>

namespace vtime {

class RankClock;

// A process has at most one, which is never destroyed. From any thread.
class RankThreads {
public:
    // The calling thread is the rank's first.
    RankThreads(RankClock& rank, double cpu_scale, std::optional<std::uint32_t> cores,
                bool is_metered);

    // From then until finish(), and never in a forked child.
    static bool are_followed() { return state.load(std::memory_order_relaxed) != State::off; }
    // Whether there has been a second thread. Until then nothing stops the first one's clock.
    static bool are_several() { return state.load(std::memory_order_relaxed) == State::several; }
    static void note_second_thread();
    static RankThreads& get() { return *instance; }

    // The calling thread's clock. Null if it has none, or while there is only one thread.
    static ThreadClock* current();
    // Gives the calling thread a clock if it has none. Null if it is ignored, or there are too
    // many. A thread that was not seen to start begins at the rank's time.
    static ThreadClock* follow(const std::optional<ThreadStamp>& start = {},
                               std::optional<ThreadNumber> number = {});
    // For a thread that calls MPI, and so must have one. Throws if there are too many.
    static ThreadClock* follow_caller();
    // Until it is given a start: it is a thread of MPI, or an idle one of an OpenMP runtime.
    static void ignore_this_thread();

    // The last stamp of a thread that has been joined.
    std::optional<ThreadStamp> take_exit(pthread_t thread);
    // `thread` no longer holds the rank's clock.
    void note_lost_hold(pid_t thread, Instant origin, std::optional<HostDuration> cpu);

    [[nodiscard]] RankClock& rank() const { return rank_; }
    [[nodiscard]] bool is_metered() const { return is_metered_; }
    // From now on no thread holds the rank's clock.
    void share() { is_shared_ = true; }
    [[nodiscard]] bool is_shared() const { return is_shared_.load(std::memory_order_relaxed); }
    ThreadRoster& roster() { return roster_; }
    [[nodiscard]] double cpu_scale() const { return cpu_scale_; }
    [[nodiscard]] std::optional<std::uint32_t> cores() const { return cores_; }
    // How much longer than `work` a thread takes that starts it at `start`.
    Duration wait_for_core(Instant start, Duration work);

    [[nodiscard]] std::uint64_t mpi_calls() const { return mpi_calls_; }
    void count_mpi_call() { ++mpi_calls_; }

    // For the report.
    void count(const BurstUsage& usage);
    void count_stops(std::uint64_t stops) { stops_ += stops; }
    void count_guess(Duration length) { guessed_ += length.count(); }
    void count_overlap(Duration length) { overlapped_ += length.count(); }
    void count_lateness(Duration length) { late_ += std::max(length, Duration{}).count(); }
    void note_several_callers() { has_several_callers_ = true; }
    void note_dependent_tasks() { has_dependent_tasks_ = true; }
    void note_unmeasured_tasks() { has_unmeasured_tasks_ = true; }

    [[nodiscard]] ThreadReport finish();

private:
    enum class State : std::uint8_t { off, one, several };
    struct Exit {
        ThreadStamp stamp;
        HostDuration unclaimed;
    };

    static void on_exit(void* value);
    ThreadClock* add_this_thread(const ThreadStamp& start, ThreadNumber number);
    [[nodiscard]] HostDuration claimed_by(const ThreadClock& clock) const;

    static inline std::atomic<State> state{State::off};
    static inline RankThreads* instance = nullptr;
    // Not thread_local, whose first use allocates, and so may come back here through a lock.
    static inline pthread_key_t key{};

    RankClock& rank_;
    double cpu_scale_;
    std::optional<std::uint32_t> cores_;
    bool is_metered_;
    std::atomic<bool> is_shared_{false};
    ThreadRoster roster_;
    pid_t first_thread_ = own_thread_id();

    std::mutex mutex_; // for the next three
    std::map<pid_t, std::unique_ptr<ThreadClock>> clocks_;
    std::map<pthread_t, Exit> exits_;
    HostDuration claimed_{};

    std::mutex cores_mutex_;
    std::unique_ptr<ResourceSchedule> use_of_cores_;

    std::atomic<std::uint64_t> mpi_calls_{1};
    std::atomic<HostDuration::rep> on_cpu_{0};
    std::atomic<HostDuration::rep> queued_{0};
    std::atomic<std::uint64_t> stops_{0};
    std::atomic<Duration::rep> guessed_{0};
    std::atomic<Duration::rep> overlapped_{0};
    std::atomic<Duration::rep> late_{0};
    std::atomic<bool> has_several_callers_{false};
    std::atomic<bool> has_dependent_tasks_{false};
    std::atomic<bool> has_unmeasured_tasks_{false};
};

} // namespace vtime
