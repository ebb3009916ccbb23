#include "hwcounters/burst_observer.hpp"

#include <algorithm>

namespace vtime {
namespace {

using namespace std::chrono_literals;

// A switch shows in the ring a little after it began, and the burst may be ending just now.
constexpr HostDuration margin = 2us;

// Reading /proc takes some tens of microseconds.
constexpr HostDuration asking_interval = 100us;

} // namespace

BurstUsage BurstObserver::usage_so_far(pid_t thread, const ThreadTimes& start) {
    if (std::exchange(burst_, start.wall) != start.wall) {
        seen_ = {};
        last_asked_ = start.wall;
    }
    const HostTime now = HostClock::now();
    if (now - start.wall <= margin) {
        return seen_;
    }
    if (account_ && thread == usual_.thread) {
        const ThreadTimes times = account_->read();
        const HostDuration asleep = times.asleep - start.asleep;
        const HostDuration on_cpu =
            times.wall - start.wall - asleep - (times.queued - start.queued);
        return {.on_cpu = std::max(on_cpu - margin, 0ns), .asleep = std::max(asleep - margin, 0ns)};
    }
    bool ring_tells_all = false;
    if (ring_.is_open() && thread == usual_.thread) {
        const SwitchRing::History history = ring_.between(start.wall, now);
        seen_.on_cpu = std::max(seen_.on_cpu, history.on_cpu - margin);
        ring_tells_all = !history.may_have_slept;
    }
    if (!ring_tells_all && now - last_asked_ >= asking_interval) {
        last_asked_ = now;
        ask_scheduler({usual_.process, thread}, start);
    }
    return seen_;
}

HostDuration BurstObserver::idle_so_far(HostTime start) {
    // It reads a file for each thread.
    constexpr HostDuration interval = 10ms;
    if (std::exchange(burst_, start) != start) {
        seen_ = {};
        last_asked_ = start;
        was_idle_ = false;
    }
    if (const HostTime now = HostClock::now(); now - last_asked_ >= interval) {
        const bool is_idle = are_all_asleep(usual_.process);
        // Threads may have run between two readings, the more so if those are far apart.
        seen_.asleep += was_idle_ && is_idle ? std::min(now - last_asked_, 2 * interval) / 2 : 0ns;
        was_idle_ = is_idle;
        last_asked_ = now;
    }
    return seen_.asleep;
}

// The ring has no record of a wake-up, so there a wait for a core looks like more sleep. But if
// the thread is asleep now, every such wait has ended and the scheduler has counted it.
void BurstObserver::ask_scheduler(ThreadId thread, const ThreadTimes& start) {
    const HostTime now = HostClock::now();
    const bool asleep = is_asleep(thread);
    const auto statistics = SchedstatFile{thread}.read();
    if (!statistics) {
        return;
    }
    // Read after `now`, these can only be too high, and so the sleep too low.
    const HostDuration on_cpu = statistics->on_cpu - start.on_cpu;
    const HostDuration queued = statistics->queued - start.queued;
    seen_.on_cpu = std::max(seen_.on_cpu, on_cpu - margin);
    if (asleep) {
        const HostDuration used = std::max(on_cpu, seen_.on_cpu) + queued + margin;
        seen_.asleep = std::max(seen_.asleep, now - start.wall - used);
    }
}

} // namespace vtime
