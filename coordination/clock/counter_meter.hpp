// Bursts as counted by PAPI, for compute=counters.
//
// Another process cannot read a rank's event set. So for the live bound each rank has a thread that
// reads it, and raises the rank's floor, when the engine's driver rings.
#pragma once

#include "coordination/shm/segment.hpp"
#include "hwcounters/papi_counters.hpp"

#include <mutex>
#include <thread>

namespace vtime {

// It counts the thread that makes it.
class CounterMeter {
public:
    CounterMeter(const CounterModel& model, RankSlot& slot);
    CounterMeter(const CounterMeter&) = delete;
    CounterMeter& operator=(const CounterMeter&) = delete;
    ~CounterMeter();

    void start();
    using Counts = std::array<long long, CounterModel::most_events>;
    // The time since start(), whose counts it adds to `totals`. It also starts again.
    Duration stop(Counts& totals);

private:
    [[nodiscard]] Counts counts_since_start() const;
    void serve_driver();

    CounterModel model_;
    RankSlot& slot_;
    std::mutex mutex_; // for the next two
    PapiCounters counters_;
    Counts at_start_{};
    std::atomic<bool> stopping_{false};
    std::thread sampler_;
};

} // namespace vtime
