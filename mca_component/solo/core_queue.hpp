// The ranks of one host take turns at its cores. Those that wait are asleep, so that they disturb
// neither the scheduler nor the caches.
#pragma once

#include "hwcounters/host_cores.hpp"
#include "support/identifiers.hpp"

#include <semaphore.h>

#include <atomic>
#include <span>
#include <string>

namespace vtime::solo {

// Must never be destroyed.
class CoreQueue {
public:
    // `name` is the same on this host's `ranks`, and new. Throws std::system_error.
    CoreQueue(std::string name, std::size_t ranks);

    // Returns once the rank has so many of the cores that it may run on, or all of them. Lower
    // ranks come first. Until all have come here, it calls `idle`.
    void wait_for_turn(Rank rank, std::size_t cores, void (*idle)());
    // Returns once all of the host's ranks have had their turn.
    void end_turn();

    std::atomic<bool>& failure_flag() { return shared_->has_failed; }

private:
    // These two lie in shared memory, and start as zeros.
    struct Place {
        sem_t bell;
        Rank rank;
        std::size_t cores;
        CpuSet allowed;
        CpuSet granted;
    };
    struct Shared {
        std::atomic<bool> is_locked;
        std::atomic<bool> has_failed;
        std::atomic<std::size_t> arrived;
        std::size_t ready;
        std::size_t finished;
        CpuSet busy;
    };

    void locked(auto function);
    void grant_free_cores();
    void sleep();

    std::string name_;
    Shared* shared_ = nullptr;
    std::span<Place> places_;
    Place* own_ = nullptr;
};

} // namespace vtime::solo
