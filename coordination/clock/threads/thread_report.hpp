// How well a rank's threads could be priced.
#pragma once

#include "hwcounters/burst.hpp"
#include "support/virtual_time.hpp"

#include <string>
#include <vector>

namespace vtime {

// Plain data.
struct ThreadReport {
    // Of threads while they did not hold the rank's clock, outside their waits.
    HostDuration on_cpu{};
    HostDuration queued{};
    HostDuration claimed{}; // CPU time of further threads that was handed on, or spent in waits
    std::uint64_t stops = 0;

    Duration compute{};    // the rank's, in all
    Duration asleep{};     // of that
    Duration guessed{};    // that depends on the order in which the host ran the threads
    Duration overlapped{}; // work that was waited for, and went on while the rank was in MPI
    Duration late{};       // by which threads were put off that the rank had not waited for
    bool has_several_callers = false; // under MPI_THREAD_MULTIPLE
    bool has_dependent_tasks = false;
    bool has_unmeasured_tasks = false;

    void add(const ThreadReport& other);
};

// `own` is the usage of the rank's own bursts, and `others` the CPU time of all further threads.
std::vector<std::string> thread_caveats(const ThreadReport& report, const BurstUsage& own,
                                        HostDuration others);

// Those of MPI_THREAD_MULTIPLE, with any compute model.
std::vector<std::string> caveats_of_callers(const ThreadReport& report);

// Those that hold only for a trace of the run.
std::vector<std::string> replayed_thread_caveats(const ThreadReport& report);

} // namespace vtime
