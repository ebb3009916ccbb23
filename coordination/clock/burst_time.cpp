#include "coordination/clock/burst_time.hpp"

namespace vtime {

ClockFollower::ClockFollower(const RankSettings& settings, RankSlot& slot,
                             const SchedulerAccounts* accounts, std::size_t place)
    : settings_{settings}, slot_{slot} {
    if (accounts != nullptr) {
        observer_.emplace(slot.thread, (*accounts)[place]);
    } else if (settings.compute != ComputeModel::off) {
        observer_.emplace(slot.thread, settings.uses_perf());
    }
}

Instant ClockFollower::live_bound() {
    const LiveClock::Reading reading = slot_.clock.read();
    if (!reading.burst) {
        return reading.floor;
    }
    const LiveClock::Burst& burst = *reading.burst;
    if (burst.is_suspended) {
        return slot_.clock.raise(reading,
                                 after(burst.origin, observer_->idle_so_far(burst.start.wall)));
    }
    BurstUsage usage = observer_->usage_so_far(burst.thread, burst.start);
    if (burst.is_io) {
        usage = as_io_wait(usage);
    } else if (settings_.compute == ComputeModel::counters) {
        usage.on_cpu = {};
        ask_for_sample(burst.start.wall);
    }
    return slot_.clock.raise(reading,
                             after(burst.origin, modelled_length(usage, slot_.location.scale())));
}

// Each sample interrupts the rank for some microseconds.
void ClockFollower::ask_for_sample(HostTime burst_start) {
    constexpr HostDuration least_age = std::chrono::microseconds{20};
    constexpr HostDuration least_interval = std::chrono::microseconds{200};
    const HostTime now = HostClock::now();
    if (now - burst_start >= least_age && now - last_sampled_ >= least_interval) {
        last_sampled_ = now;
        slot_.sampler_bell.ring();
    }
}

} // namespace vtime
