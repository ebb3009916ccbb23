// How the rank's clock passes between threads, and waits for them.
#include "coordination/clock/rank_clock.hpp"

#include "coordination/clock/threads/shared_clock.hpp"
#include "support/thread_id.hpp"

#include <stdexcept>

namespace vtime {

void RankClock::follow_threads() {
    threads_ =
        new RankThreads{*this, slot_.location.scale(), settings_.cores_per_rank, meter_ != nullptr};
}

// If it is held, the state stays being_read until the caller sets it back.
RankClock::Claim RankClock::claim() {
    while (on_metered_thread()) {
        State state = State::in_burst;
        if (state_.compare_exchange_strong(state, State::being_read)) {
            if (on_metered_thread()) {
                return Claim::held;
            }
            state_.store(State::in_burst, std::memory_order_release);
        } else if (is_changing_thread_.load()) {
            std::this_thread::yield();
        } else if (on_metered_thread()) {
            return Claim::refused;
        }
    }
    std::atomic_thread_fence(std::memory_order_acquire);
    return Claim::lost;
}

RankClock::Claim RankClock::suspend(Instant& now) {
    const Claim outcome = claim();
    if (outcome != Claim::held) {
        return outcome;
    }
    if (is_metering() && !is_suspended_) {
        close_burst(meter_->mark(), ClockReader::other); // an allocator's locks lead here
        is_suspended_ = true;
        slot_.clock.open({.origin = provisional_now(),
                          .thread = thread_.load(std::memory_order_relaxed),
                          .start = {.wall = HostClock::now()},
                          .is_suspended = true});
    }
    now = provisional_now();
    state_.store(State::in_burst, std::memory_order_release);
    return outcome;
}

bool RankClock::go_on_from(const ThreadStamp& stamp) {
    if (claim() != Claim::held) {
        return false;
    }
    if (is_suspended_) {
        advance_to(stamp);
        open_burst(meter_->mark());
    }
    state_.store(State::in_burst, std::memory_order_release);
    return true;
}

// Ends the open burst, at the stamp's time unless the engine has relied on a later one.
void RankClock::advance_to(const ThreadStamp& stamp) {
    is_suspended_ = false;
    const Instant now = provisional_now();
    const Instant end = std::max(stamp.at, slot_.clock.close());
    const Duration sleep = std::max(stamp.at - std::max(stamp.awake, now), Duration{});
    if (threads_ != nullptr) {
        threads_->count_guess(end - stamp.at);
    }
    add_burst(end - now, sleep);
    tally_.cpu += end - now - sleep;
}

// `stamp` is the calling thread's time, if it has a clock.
void RankClock::hand_over(const ThreadStamp* stamp) {
    if (counters_) {
        throw std::runtime_error{"compute=counters counts one thread of each rank, and a second "
                                 "one has called MPI; use compute=time"};
    }
    const auto burst = slot_.clock.read().burst;
    if (threads_ != nullptr) {
        threads_->note_lost_hold(thread_.load(std::memory_order_relaxed), provisional_now(),
                                 burst ? std::optional{burst->start.on_cpu} : std::nullopt);
    }
    if (burst && stamp != nullptr) {
        advance_to(*stamp);
    } else if (burst) {
        // No one thread's usage describes a burst that one thread began and another ends.
        is_suspended_ = false;
        charge({.on_cpu = HostClock::now() - burst->start.wall}, {}, close_live_clock());
        slot_.meter.changed_thread = true;
    }
    if (meter_ && own_thread_id() != slot_.thread.thread) {
        thread_local const auto own_meter = std::make_shared<BurstMeter>(settings_.uses_perf());
        meter_ = own_meter;
    } else {
        meter_ = first_meter_;
    }
    thread_.store(own_thread_id());
}

// end_burst(), for a rank with several threads or for another thread than the last.
bool RankClock::end_burst_among_threads() {
    if (shared_ != nullptr) {
        return shared_->end_burst();
    }
    ThreadClock* const thread = RankThreads::current();
    const bool has_stamp = thread != nullptr && thread->stop_for_mpi();
    const bool changes_thread = !on_metered_thread();
    if (changes_thread) {
        is_changing_thread_.store(true);
    }
    const bool was_in_burst = leave_burst_state();
    if (!was_in_burst) {
        is_changing_thread_.store(false);
        if (has_stamp) {
            thread->start();
        }
        return false;
    }
    if (changes_thread) {
        hand_over(has_stamp ? &thread->now() : nullptr);
        is_changing_thread_.store(false);
    } else if (is_suspended_) {
        advance_to(has_stamp ? thread->now() : ThreadStamp{provisional_now(), {}});
    } else if (is_metering()) {
        close_burst(meter_->mark());
    }
    if (thread != nullptr) {
        thread->hold();
        thread->count_mpi_call();
        threads_->count_mpi_call();
    }
    return true;
}

} // namespace vtime
