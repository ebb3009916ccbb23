// When cores are short, a waiter first gives its core away without going to sleep. A sleep costs a
// wake-up, and often an idle core, which together are dearer than most waits.
//
// But a yield to another program loses a whole time slice, where a wake-up would have taken the
// core back. So after many long yields in which the job computed little, all pause.
#pragma once

#include "coordination/shm/segment.hpp"

#include <sched.h>

namespace vtime {

class Yielder {
public:
    explicit Yielder(const Segment& segment)
        : job_{segment.job()}, longest_own_round_{std::chrono::milliseconds{1} +
                                                  segment.slots().size() *
                                                      std::chrono::microseconds{10}},
          is_of_use_{segment.oversubscribed() && !segment.has_other_hosts()} {}

    void restart() { yields_ = 0; }

    // Returns false, at once, if it is time to sleep.
    bool yield() {
        constexpr int most_yields = 500;
        const HostTime start = HostClock::now();
        if (!is_of_use_ || yields_ >= most_yields ||
            start < job_.yields_resume_at.load(std::memory_order_relaxed)) {
            return false;
        }
        ++yields_;
        const HostDuration::rep computed = job_.computed.load(std::memory_order_relaxed);
        sched_yield();
        const HostTime end = HostClock::now();
        const HostDuration own_work{job_.computed.load(std::memory_order_relaxed) - computed};
        judge(end - start > longest_own_round_ && own_work < (end - start) / 2, end);
        return true;
    }

private:
    // A long burst that has not ended looks the same as another program, but is rarer.
    void judge(bool was_lost, HostTime now) {
        constexpr int weight_of_loss = 100;
        constexpr int tolerated = 8 * weight_of_loss;
        constexpr std::chrono::milliseconds pause{250};
        const int before = job_.lost_yields.load(std::memory_order_relaxed);
        const int lost = std::clamp(before + (was_lost ? weight_of_loss : -1), 0, tolerated);
        if (lost != before) {
            job_.lost_yields.store(lost, std::memory_order_relaxed);
        }
        if (lost == tolerated) {
            job_.yields_resume_at.store(now + pause, std::memory_order_relaxed);
        }
    }

    JobState& job_;
    HostDuration longest_own_round_;
    bool is_of_use_;
    int yields_ = 0;
};

} // namespace vtime
