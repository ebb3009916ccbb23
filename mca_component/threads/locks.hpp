// Locks in virtual time: mutexes, OpenMP's locks and its critical sections.
//
// A lock does not pass time from one holder to the next, because the host's order of holders is not
// the modelled machine's. Each hold is booked in the lock's schedule, and the holder is delayed by
// as much as it had to give way there. But a rank's MPI calls do keep their order, so a hold with
// such a call follows the last that had one.
#pragma once

#include "coordination/clock/threads/thread_clock.hpp"

namespace vtime {

struct HoldStart {
    HoldStart() = default;
    explicit HoldStart(const ThreadClock& clock)
        : at{clock.now().at}, mpi_calls{clock.mpi_calls()} {}

    [[nodiscard]] bool precedes_mpi_call(const ThreadClock& clock) const {
        return clock.mpi_calls() != mpi_calls;
    }

    Instant at;
    std::uint64_t mpi_calls = 0;
};

// Each needs the calling thread's clock, stopped.
void note_locked(ThreadClock& clock, const void* lock);
void note_unlocking(ThreadClock& clock, const void* lock);
// For a hold that the two above are not told of.
HoldStart begin_hold(ThreadClock& clock, const void* lock);
void book_hold(ThreadClock& clock, const void* lock, HoldStart start);

// A mutex that goes with a condition variable guards something that threads wait for. A thread that
// finds it done does not wait on the host, but might have on the modelled machine. So such a mutex
// keeps the latest time at which it was unlocked. Null is the last that this thread has locked.
void note_condition(ThreadClock& clock, const void* mutex);
ThreadStamp last_unlock_of(const void* mutex);

// The same at a signal or a broadcast. The first since a thread was created may be meant for it.
void note_signal(ThreadClock& clock);
void note_thread_creation();

} // namespace vtime
