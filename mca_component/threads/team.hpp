// The threads of one OpenMP parallel region, in virtual time.
//
// A *phase* lasts from one barrier to the next. It ends when the last thread has arrived, and the
// work that was pooled in it has been dealt out and done.
#pragma once

#include "coordination/clock/threads/thread_clock.hpp"
#include "coordination/clock/threads/work_pool.hpp"

#include <mutex>

namespace vtime {

// From any of its threads.
class Team {
public:
    Team(const ThreadStamp& fork, std::optional<std::uint32_t> cores, ThreadWatch& forker)
        : fork_{fork}, forker_{forker}, cores_{cores}, start_{fork}, end_{fork}, tasks_ready_{
                                                                                     fork} {}

    [[nodiscard]] const ThreadStamp& fork() const { return fork_; }
    void enter(std::size_t threads, ThreadWatch& watch);
    // The rank's roster has been told to expect its threads. Their entry ends that too.
    void stop_expecting();
    // Until all have come, those that wait at a barrier hold no other thread back, though they may
    // spin. After the region's last, only its first thread goes on.
    void wait_at_barrier(ThreadWatch& watch, bool is_last_barrier);
    // After a task, at the last of so many barriers.
    void return_to_barrier(ThreadWatch& watch, std::uint64_t barriers);

    // Returns the phase, for leave(). A thread may arrive again, later.
    std::uint64_t arrive(std::size_t thread, const ThreadStamp& stamp);
    // Once the real barrier has let the thread go.
    ThreadStamp leave(std::uint64_t phase);

    // For a piece of work that starts now.
    std::uint64_t next_order() { return order_++; }
    void add_chunk(std::uint64_t order, ThreadClock::Lengths lengths);
    void add_task(std::uint64_t order, ThreadClock::Lengths lengths);
    // Pooled work holds one lock for one thread at a time, wherever it is dealt to.
    void add_hold(const void* lock, Duration length);

    // No task starts before the first was made, since the last barrier or wait for tasks.
    [[nodiscard]] bool has_tasks() const { return has_tasks_; }
    void note_first_task(const ThreadStamp& made);
    // Returns when the work that has been pooled so far is done.
    ThreadStamp wait_for_tasks();

    // The end of the last ordered region.
    ThreadStamp ordered();
    void set_ordered(const ThreadStamp& stamp);

private:
    // The same schedule is made with and without sleep, for the two times of a stamp.
    struct Schedule {
        WorkPool pool;
        std::vector<Instant> free_at;
    };
    struct Held {
        const void* lock = nullptr;
        Duration length{};
    };

    void add(std::uint64_t order, const ThreadStamp& ready, ThreadClock::Lengths lengths);
    ThreadStamp deal();

    const ThreadStamp fork_;
    ThreadWatch& forker_;
    const std::optional<std::uint32_t> cores_;
    std::atomic<std::uint64_t> order_{0};
    std::atomic<bool> is_expected_{true};
    std::atomic<bool> has_tasks_{false};

    std::mutex mutex_; // for the rest
    std::vector<ThreadWatch*> members_;
    std::size_t size_ = 0;
    std::size_t waiting_ = 0;
    std::uint64_t barriers_passed_ = 0;
    bool is_over_ = false;
    std::uint64_t phase_ = 0;
    ThreadStamp start_; // of this phase
    ThreadStamp end_;   // as far as is known
    ThreadStamp tasks_ready_;
    ThreadStamp ordered_;
    Schedule whole_;
    Schedule awake_;
    std::array<Held, 8> held_{}; // the longest
};

} // namespace vtime
