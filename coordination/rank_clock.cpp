#include "coordination/rank_clock.hpp"

namespace vtime {

RankClock::RankClock(const RankSettings& settings, LiveClock& published)
    : settings_{settings}, published_{published}, timeline_{settings.mpi} {
    adopt_calling_thread();
    if (meter_) {
        report_.perf_errno = meter_->perf_errno();
        report_.sees_run_queue = meter_->sees_run_queue();
    }
}

void RankClock::adopt_calling_thread() {
    thread_.store(pthread_self(), std::memory_order_relaxed);
    thread_id_ = gettid();
    if (settings_.compute == ComputeModel::time) {
        thread_local const auto own_meter = std::make_shared<BurstMeter>();
        meter_ = own_meter;
    }
}

void RankClock::begin_burst() {
    in_burst_ = true;
    if (meter_) {
        open_burst(meter_->mark());
    } else {
        published_.publish(timeline_.now());
    }
}

void RankClock::end_burst() {
    in_burst_ = false;
    if (on_metered_thread()) {
        if (meter_) {
            close_burst(meter_->mark());
        }
        return;
    }
    // No one thread's usage describes a burst that one thread began and another ends.
    if (const auto burst = published_.read().burst) {
        charge({.on_cpu = HostClock::now() - burst->start.wall}, published_.close());
        report_.changed_thread = true;
    }
    adopt_calling_thread();
}

Instant RankClock::read() {
    if (!on_metered_thread()) {
        return estimate_from_other_thread();
    }
    if (meter_ && in_burst_) {
        // The next burst starts at the same mark: a clock read costs what it does natively.
        const BurstMeter::Mark mark = meter_->mark();
        close_burst(mark);
        open_burst(mark);
        return timeline_.now();
    }
    const Instant now = timeline_.now();
    timeline_.add_burst(Timeline::clock_read_cost, {});
    published_.publish(timeline_.now());
    return now;
}

void RankClock::open_burst(BurstMeter::Mark start) {
    published_.open({timeline_.now(), thread_id_, meter_->start(start)});
}

void RankClock::close_burst(BurstMeter::Mark end) {
    const Instant earliest_end = published_.close();
    charge(meter_->usage_until(end), earliest_end);
}

void RankClock::charge(const BurstUsage& usage, Instant earliest_end) {
    timeline_.add_burst(std::max(modelled_length(usage, settings_.node.cpu_speedup),
                                 earliest_end - timeline_.now()),
                        usage.asleep);
    report_.on_cpu += usage.on_cpu;
    report_.queued += usage.queued;
}

// OpenMP threads often read the clock while the main thread works. They get the rank's time as it
// is published, and change nothing.
Instant RankClock::estimate_from_other_thread() const {
    thread_local Instant last_read;
    const LiveClock::Reading reading = published_.read();
    Instant now = reading.floor;
    if (reading.burst) {
        const HostDuration elapsed = HostClock::now() - reading.burst->start.wall;
        now = std::max(now, reading.burst->origin +
                                modelled_length({.on_cpu = elapsed}, settings_.node.cpu_speedup));
    }
    last_read = std::max(now, last_read + Timeline::clock_read_cost);
    return last_read;
}

} // namespace vtime
