// A thread measures its own bursts.
//
// The exact source is a snapshot of the CPU clock, schedstat and getrusage, which takes several
// microseconds: too slow for every MPI call. But a short stretch with no context switch is all
// on-CPU time, so there the wall clock is enough. The eBPF account or the switch ring tells whether
// there was a switch. Without either, only a stretch too short to hide one is taken on trust.
#pragma once

#include "hwcounters/scheduler_accounts.hpp"
#include "hwcounters/switch_ring.hpp"
#include "hwcounters/thread_files.hpp"

#include <limits>
#include <string>

namespace vtime {

// To be used only by the thread that made it.
class BurstMeter {
public:
    explicit BurstMeter(bool tries_perf);
    explicit BurstMeter(SchedulerAccount account);

    struct Mark {
        HostTime wall;
        std::uint64_t switches = 0;
    };

    // As cheap as a clock read. A burst ends at a mark; what is slow can then follow.
    [[nodiscard]] Mark mark() const { return {HostClock::now(), switches()}; }

    // Begins a burst at `now`, or a little later if that takes a snapshot.
    ThreadTimes start(Mark now);

    BurstUsage usage_until(Mark end);

    // Why there is no switch ring, or zero.
    [[nodiscard]] int perf_errno() const { return ring_.open_errno(); }
    // If not, the wait for a core after a sleep counts as sleep.
    [[nodiscard]] bool sees_run_queue() const { return account_ || schedstat_.read().has_value(); }

private:
    struct Snapshot {
        ThreadTimes times;
        std::uint64_t switches = std::numeric_limits<std::uint64_t>::max();
        long sleeps = 0;
    };

    [[nodiscard]] bool surely_on_cpu(HostTime since, std::uint64_t switches_then, Mark now) const;
    [[nodiscard]] bool sees_switches() const { return account_ || ring_.is_open(); }
    [[nodiscard]] std::uint64_t switches() const {
        return account_ ? account_->version() : ring_.head();
    }
    void take_snapshot();

    std::optional<SchedulerAccount> account_;
    SwitchRing ring_;
    SchedstatFile schedstat_;
    Snapshot snapshot_;
    HostTime start_;
};

// What it means that perf_event_open failed with `error`, and the remedy.
std::string describe_missing_perf(int error);

inline constexpr std::string_view missing_schedstat =
    "This kernel has no /proc/PID/schedstat, so in a burst that slept, waiting for a core counts "
    "as sleep.";

} // namespace vtime
