// A thread's time, as it passes to another at a fork, a join, a barrier or a signal.
#pragma once

#include "coordination/clock/threads/origins.hpp"

#include <algorithm>

namespace vtime {

// All zeros is the stamp that changes nothing. Times are provisional ones
// (coordination/run_ahead/deferred_time.hpp): a rank that runs threads defers no more.
struct ThreadStamp {
    Instant at;
    Instant awake; // the same, had no thread but the rank's own slept

    // To notice work that went on while the rank was in MPI. Both count the rank's MPI calls
    // from 1.
    std::uint64_t given_after = 0;
    std::uint64_t begun_after = 0; // `stretch` did; zero if there is none
    Duration stretch{};            // the giver's work since it last took a stamp

    Origins origins{}; // only while a rank is recorded under MPI_THREAD_MULTIPLE

    void merge(const ThreadStamp& other) {
        origins.join(at, other.origins, other.at);
        at = std::max(at, other.at);
        awake = std::max(awake, other.awake);
        given_after = std::max(given_after, other.given_after);
        if (other.stretch > stretch) {
            begun_after = other.begun_after;
            stretch = other.stretch;
        }
    }
};

} // namespace vtime
