// The kernel's log of a thread's context switches, mapped into our memory.
//
// It is a perf dummy event, which needs no privilege and no PMU. Reading it costs no system call
// and does not disturb the thread, whereas polling a perf counter slows it severalfold.
#pragma once

#include "hwcounters/burst.hpp"

#include <sys/types.h>

#include <cstdint>

struct perf_event_mmap_page;

namespace vtime {

class SwitchRing {
public:
    // Many containers forbid perf: check is_open().
    SwitchRing(pid_t thread, bool wanted);
    SwitchRing(const SwitchRing&) = delete;
    SwitchRing& operator=(const SwitchRing&) = delete;
    ~SwitchRing();

    [[nodiscard]] bool is_open() const { return page_ != nullptr; }
    [[nodiscard]] int open_errno() const { return open_errno_; }

    // Changes with every switch. Zero if the ring is not open.
    [[nodiscard]] std::uint64_t head() const;

    struct History {
        HostDuration on_cpu{}; // a lower bound
        bool may_have_slept = false;
    };
    // The thread must have been on a core at `start`, with the ring already open.
    [[nodiscard]] History between(HostTime start, HostTime now) const;

private:
    perf_event_mmap_page* page_ = nullptr;
    int open_errno_ = 0;
};

} // namespace vtime
