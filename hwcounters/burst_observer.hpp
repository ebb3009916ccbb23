// Watches another process's burst from outside, without disturbing it.
#pragma once

#include "hwcounters/scheduler_accounts.hpp"
#include "hwcounters/switch_ring.hpp"
#include "hwcounters/thread_files.hpp"

namespace vtime {

class BurstObserver {
public:
    // `usual` is the thread that makes most MPI calls. Its bursts must start after this.
    BurstObserver(ThreadId usual, bool tries_perf)
        : usual_{usual}, ring_{usual.thread, tries_perf} {}
    BurstObserver(ThreadId usual, SchedulerAccount account)
        : usual_{usual}, account_{account}, ring_{usual.thread, false} {}

    // At least this much has been used by the burst that `thread` began at `start`, if it is
    // still going on. Exact to microseconds with eBPF or perf, and to a scheduler tick without.
    BurstUsage usage_so_far(pid_t thread, const ThreadTimes& start);

    // About how long all threads of the process have slept at once since `start`, on the low side.
    HostDuration idle_so_far(HostTime start);

private:
    void ask_scheduler(ThreadId thread, const ThreadTimes& start);

    ThreadId usual_;
    std::optional<SchedulerAccount> account_;
    SwitchRing ring_;
    HostTime burst_; // the start of the burst that `seen_` is about
    BurstUsage seen_;
    HostTime last_asked_;
    bool was_idle_ = false; // when last asked
};

} // namespace vtime
