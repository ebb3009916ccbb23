// A rank's virtual time as others see it, also in the middle of a burst.
//
// The rank publishes where its burst began. The engine's driver adds what the burst has used so
// far, and raises the floor to that with a compare-and-swap. The rank ends its burst by taking the
// floor, and never goes below it. Every burst ends above its floor, so a word is never reused and
// a successful swap proves that the estimate was about this burst.
#pragma once

#include "hwcounters/burst.hpp"
#include "support/virtual_time.hpp"

#include <sys/types.h>

#include <atomic>
#include <optional>

namespace vtime {

class LiveClock {
public:
    struct Burst {
        Instant origin;
        pid_t thread;
        ThreadTimes start;
        bool is_io = false; // then it is all I/O wait
        // Then the thread's usage does not count: it waits for others, or does work of theirs.
        bool is_suspended = false;
    };

    struct Reading {
        Instant floor;
        std::optional<Burst> burst;
    };

    // By the rank. All that it posted before is visible to whoever then reads the clock.
    void publish(Instant now) { word_.store(encode(now, false), std::memory_order_release); }

    void open(const Burst& burst) {
        origin_.store(burst.origin, std::memory_order_relaxed);
        thread_.store(burst.thread, std::memory_order_relaxed);
        wall_.store(burst.start.wall, std::memory_order_relaxed);
        on_cpu_.store(burst.start.on_cpu, std::memory_order_relaxed);
        queued_.store(burst.start.queued, std::memory_order_relaxed);
        asleep_.store(burst.start.asleep, std::memory_order_relaxed);
        is_io_.store(burst.is_io, std::memory_order_relaxed);
        is_suspended_.store(burst.is_suspended, std::memory_order_relaxed);
        word_.store(encode(burst.origin, true), std::memory_order_release);
    }

    // Returns the earliest time at which the burst may end.
    [[nodiscard]] Instant close() {
        return floor_of(word_.fetch_sub(1, std::memory_order_acq_rel)) + Duration{1};
    }

    // By anyone. The burst's fields may be torn if it is ending, and raise() then fails.
    [[nodiscard]] Reading read() const {
        const std::int64_t word = word_.load(std::memory_order_acquire);
        if (word % 2 == 0) {
            return {floor_of(word), {}};
        }
        return {floor_of(word), Burst{origin_.load(std::memory_order_relaxed),
                                      thread_.load(std::memory_order_relaxed),
                                      {wall_.load(std::memory_order_relaxed),
                                       on_cpu_.load(std::memory_order_relaxed),
                                       queued_.load(std::memory_order_relaxed),
                                       asleep_.load(std::memory_order_relaxed)},
                                      is_io_.load(std::memory_order_relaxed),
                                      is_suspended_.load(std::memory_order_relaxed)}};
    }

    // Returns the floor that now holds: `estimate` if the burst that was read is still open.
    [[nodiscard]] Instant raise(const Reading& reading, Instant estimate) {
        std::int64_t expected = encode(reading.floor, true);
        const bool raised =
            estimate > reading.floor &&
            word_.compare_exchange_strong(expected, encode(estimate, true),
                                          std::memory_order_acq_rel, std::memory_order_acquire);
        return raised ? estimate : reading.floor;
    }

private:
    static std::int64_t encode(Instant floor, bool open) {
        return 2 * floor.time_since_epoch().count() + (open ? 1 : 0);
    }
    static Instant floor_of(std::int64_t word) { return Instant{Duration{word / 2}}; }

    std::atomic<std::int64_t> word_{0};
    std::atomic<Instant> origin_{};
    std::atomic<HostTime> wall_{};
    std::atomic<HostDuration> on_cpu_{};
    std::atomic<HostDuration> queued_{};
    std::atomic<HostDuration> asleep_{};
    std::atomic<pid_t> thread_{0};
    std::atomic<bool> is_io_{false};
    std::atomic<bool> is_suspended_{false};
};

} // namespace vtime
