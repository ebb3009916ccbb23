// The threads of a rank that could call MPI, under MPI_THREAD_MULTIPLE. From any thread.
#pragma once

#include "coordination/clock/threads/thread_watch.hpp"
#include "rank_model/thread_turns.hpp"

#include <list>
#include <mutex>

namespace vtime {

class ThreadRoster {
public:
    // Those that are outside the library.
    struct Survey {
        ThreadTurns::Bound bound;
        bool has_absent = false;
        bool some_run = false;
    };

    // Of the calling thread. The watch must live until remove().
    void add(ThreadWatch& watch, ThreadNumber number);
    // The thread stays on the roster until it has really ended, since only that wakes its joiner.
    void remove(const ThreadWatch& watch);
    // Those that the application had started before MPI_Init. Returns whether there are any.
    bool add_early_threads();
    // Around the start of threads that have no clock yet. Until then, time stands still.
    void expect_threads(int change) { expected_ += change; }

    // Numbers break ties. It is `wanted`, unless another thread has that.
    ThreadNumber new_number(std::optional<ThreadNumber> wanted = {});

    // Of any thread, at its last stop. One that was not seen to start may have had its work then.
    Instant latest_time();

    // `own_lock` is one that the caller has, and that other threads may be waiting for.
    Survey survey(Instant wanted, std::optional<double> cpu_scale, const void* own_lock);
    void leave_behind(const ThreadStamp& exit);
    std::optional<ThreadWatch::Floor> take_floor(ThreadWatch& watch);

private:
    struct Member {
        ThreadWatch* watch;
        ThreadNumber number;
        pid_t id;
        std::unique_ptr<ThreadWatch> own_watch{}; // if it has no clock
    };

    std::mutex mutex_;
    std::list<Member> members_;
    std::atomic<int> expected_{0};
    std::uint32_t numbers_ = 0;
};

} // namespace vtime
