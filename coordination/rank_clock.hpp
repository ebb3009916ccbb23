// A rank's own clock: measures its bursts, and keeps the published time up to date.
#pragma once

#include "coordination/counter_meter.hpp"
#include "coordination/segment.hpp"
#include "hwcounters/burst_meter.hpp"

#include <memory>

namespace vtime {

// Threads may take turns, but only read() and peek() may overlap with another call.
class RankClock {
public:
    // Throws if the meter or the counters that the user has asked for are not available.
    RankClock(const RankSettings& settings, Rank rank, const Segment& segment);

    [[nodiscard]] bool in_burst() const { return in_burst_.load(std::memory_order_relaxed); }
    void begin_burst();
    void end_burst();

    // The time, for the application: timing rule 7.
    Instant read();
    // The same at no cost, and so only an estimate during a burst.
    [[nodiscard]] Instant peek() const;

    // The rest only between bursts.
    Timeline& timeline() { return timeline_; }

    // While paused, bursts cost nothing, as with compute=off.
    void pause() { ++pauses_; }
    void resume();
    [[nodiscard]] bool is_paused() const { return pauses_ > 0; }

    // Completes the slot's report on the meter.
    void finish();

private:
    [[nodiscard]] bool on_metered_thread() const;
    [[nodiscard]] bool is_metering() const { return meter_ && pauses_ == 0; }
    void set_in_burst(bool in_burst);
    void hand_over();
    void open_burst(BurstMeter::Mark start);
    void close_burst(BurstMeter::Mark end);
    void charge(Duration length, const BurstUsage& usage, Instant earliest_end);

    const RankSettings& settings_;
    RankSlot& slot_;
    Timeline timeline_;
    // False also while the clock is being changed, so that a signal handler only peeks.
    std::atomic<bool> in_burst_{false};
    int pauses_ = 0;

    std::atomic<pid_t> thread_{gettid()}; // the one that made the last MPI call
    std::optional<SchedulerAccounts> accounts_;
    std::shared_ptr<BurstMeter> first_meter_; // of the thread that called MPI_Init
    std::shared_ptr<BurstMeter> meter_;       // of `thread_`; null with compute=off
    std::optional<CounterMeter> counters_;
    ThreadTimes other_threads_at_start_;
};

} // namespace vtime
