// Timing rule 2: what a burst costs, at its end and while it lasts.
#pragma once

#include "coordination/shm/segment.hpp"
#include "hwcounters/burst_observer.hpp"

namespace vtime {

// In a call of MPI-IO, time on a CPU is I/O wait too.
inline BurstUsage as_io_wait(const BurstUsage& usage) {
    return {.asleep = usage.on_cpu + usage.asleep, .queued = usage.queued};
}

inline Duration modelled_length(const BurstUsage& usage, double cpu_speedup) {
    if (cpu_speedup == 1) {
        return usage.on_cpu + usage.asleep;
    }
    const std::chrono::duration<double, std::pico> length =
        usage.on_cpu / cpu_speedup + usage.asleep;
    return from_picoseconds(length.count());
}

// Follows one rank's clock from another thread or process.
class ClockFollower {
public:
    // The rank must have written its slot. `accounts` is null without eBPF, and must outlive this.
    ClockFollower(const RankSettings& settings, RankSlot& slot, const SchedulerAccounts* accounts,
                  std::size_t place);

    // A time that the rank has reached, and will not fall below.
    Instant live_bound();

private:
    void ask_for_sample(HostTime burst_start);

    const RankSettings& settings_;
    RankSlot& slot_;
    std::optional<BurstObserver> observer_;
    HostTime last_sampled_;
};

} // namespace vtime
