#include "hwcounters/burst_meter.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <system_error>

namespace vtime {
namespace {

using namespace std::chrono_literals;

// Wall time includes interrupts and a hypervisor's steal, so it stands in only this long.
constexpr HostDuration trusted_if_seen = 200us;
constexpr HostDuration trusted_if_unseen = 10us;

// A snapshot that seems to have taken longer was preempted.
constexpr HostDuration longest_snapshot = 10us;

long voluntary_switches() {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

} // namespace

BurstMeter::BurstMeter(bool tries_perf) : ring_{0, tries_perf}, schedstat_{ThreadId::current()} {}

BurstMeter::BurstMeter(SchedulerAccount account)
    : account_{account}, ring_{0, false}, schedstat_{ThreadId::current()} {}

bool BurstMeter::surely_on_cpu(HostTime since, std::uint64_t switches_then, Mark now) const {
    return now.switches == switches_then &&
           now.wall - since < (sees_switches() ? trusted_if_seen : trusted_if_unseen);
}

ThreadTimes BurstMeter::start(Mark now) {
    if (!surely_on_cpu(snapshot_.times.wall, snapshot_.switches, now)) {
        take_snapshot();
        now = mark();
    }
    start_ = std::max(now.wall, snapshot_.times.wall);
    const ThreadTimes& times = snapshot_.times;
    return {start_, times.on_cpu + (start_ - times.wall), times.queued, times.asleep};
}

BurstUsage BurstMeter::usage_until(Mark end) {
    if (surely_on_cpu(start_, snapshot_.switches, end)) {
        return {.on_cpu = end.wall - start_};
    }
    const Snapshot before = snapshot_;
    take_snapshot();
    const HostDuration elapsed = snapshot_.times.wall - before.times.wall;
    const HostDuration on_cpu = snapshot_.times.on_cpu - before.times.on_cpu;
    const HostDuration queued = snapshot_.times.queued - before.times.queued;
    const HostDuration outside_burst =
        (start_ - before.times.wall) + std::min(snapshot_.times.wall - end.wall, longest_snapshot);
    HostDuration asleep = snapshot_.times.asleep - before.times.asleep;
    if (snapshot_.sleeps != before.sleeps) {
        asleep = std::max(elapsed - on_cpu - queued, 0ns);
    }
    return {.on_cpu = std::max(on_cpu - outside_burst, 0ns), .asleep = asleep, .queued = queued};
}

void BurstMeter::take_snapshot() {
    // The sources agree only if no switch falls between the readings.
    for (bool consistent = false; !consistent;) {
        std::optional<SchedulerStatistics> statistics;
        if (account_) {
            snapshot_.switches = account_->version();
            snapshot_.times = account_->read();
        } else if (!ring_.is_open() || ring_.head() != snapshot_.switches) {
            snapshot_.switches = ring_.head();
            statistics = schedstat_.read();
            snapshot_.times.queued = statistics ? statistics->queued : 0ns;
            snapshot_.sleeps = voluntary_switches();
        }
        snapshot_.times.on_cpu = read_clock(CLOCK_THREAD_CPUTIME_ID);
        snapshot_.times.wall = HostClock::now();
        if (sees_switches()) {
            consistent = switches() == snapshot_.switches;
        } else {
            consistent =
                !statistics || schedstat_.read().value_or(*statistics).slices == statistics->slices;
        }
    }
}

std::string describe_missing_perf(int error) {
    return fmt::format("perf events are not available ({}). Set "
                       "kernel.perf_event_paranoid to 2 or less, or let the container call "
                       "perf_event_open.",
                       std::generic_category().message(error));
}

} // namespace vtime
