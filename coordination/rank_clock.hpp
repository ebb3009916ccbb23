// A rank's own clock: measures its bursts, and keeps the published time up to date.
#pragma once

#include "coordination/segment.hpp"
#include "hwcounters/burst_meter.hpp"

#include <pthread.h>

#include <memory>

namespace vtime {

// Threads may take turns, but only read() may overlap with another call.
class RankClock {
public:
    RankClock(const RankSettings& settings, LiveClock& published);

    [[nodiscard]] bool in_burst() const { return in_burst_; }
    void begin_burst();
    void end_burst();

    // The time, for the application: timing rule 7.
    Instant read();

    // Only between bursts.
    Timeline& timeline() { return timeline_; }

    [[nodiscard]] const MeterReport& report() const { return report_; }

private:
    [[nodiscard]] bool on_metered_thread() const {
        return pthread_equal(pthread_self(), thread_.load(std::memory_order_relaxed)) != 0;
    }
    void adopt_calling_thread();
    void open_burst(BurstMeter::Mark start);
    void close_burst(BurstMeter::Mark end);
    void charge(const BurstUsage& usage, Instant earliest_end);
    [[nodiscard]] Instant estimate_from_other_thread() const;

    RankSettings settings_;
    LiveClock& published_;
    Timeline timeline_;
    bool in_burst_ = false;
    std::atomic<pthread_t> thread_{}; // the one that made the last MPI call
    pid_t thread_id_ = 0;
    std::shared_ptr<BurstMeter> meter_; // that thread's; null with compute=off
    MeterReport report_;
};

} // namespace vtime
