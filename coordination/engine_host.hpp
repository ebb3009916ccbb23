// The engine's home in rank 0's process. That rank drives it while it waits anyway. Otherwise a
// helper thread does, for as long as some rank is waiting for it.
#pragma once

#include "coordination/driver.hpp"
#include "coordination/watchdog.hpp"

#include <mutex>
#include <thread>

namespace vtime {

class EngineHost {
public:
    // As for Driver. `segment` must outlive the host.
    EngineHost(const Platform& platform, const Segment& segment);
    EngineHost(const EngineHost&) = delete;
    EngineHost& operator=(const EngineHost&) = delete;
    ~EngineHost();

    // One pass by rank 0, or by the helper if that is at it now. Returns whether anything moved.
    bool drive();

    // Once all ranks have been released from Finish.
    std::size_t undelivered_messages();

private:
    struct Outcome {
        bool moved;
        bool released_some;
        std::size_t running_ranks;
    };

    Outcome pass_and_wake(std::unique_lock<std::mutex> lock, std::vector<Rank>& to_wake);
    void help();
    void watch();

    const Segment& segment_;
    std::mutex mutex_; // for the driver
    Driver driver_;
    Watchdog watchdog_;
    std::vector<Rank> woken_by_owner_;
    std::atomic<bool> stopping_{false};
    std::thread helper_;
};

} // namespace vtime
