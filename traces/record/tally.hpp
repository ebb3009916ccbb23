// Bursts, added up.
#pragma once

#include "platform_models/counter_model.hpp"
#include "traces/event.hpp"

namespace vtime {

struct BurstTally {
    Duration cpu{};
    Duration added{};
    Duration sleep{};
    // Of that, what no interruption took. Unlike `sleep` it can be added up without changing the
    // time, under noise too.
    Duration own_sleep{};
    std::uint64_t clock_reads = 0;
    Duration first_reading{};
    Duration last_reading{};
    // With compute=counters.
    Duration counted{};
    std::array<long long, CounterModel::most_events> counts{};

    [[nodiscard]] bool is_empty() const {
        return cpu + added + sleep + counted == Duration{} && clock_reads == 0;
    }

    // Quicker than an assignment, for which GCC takes a slow string instruction.
    void clear() {
        if (counted != Duration{}) {
            counts = {};
        }
        cpu = added = sleep = own_sleep = first_reading = last_reading = counted = {};
        clock_reads = 0;
    }

    void add_clock_reads(std::uint64_t reads, Duration first, Duration last) {
        if (reads > 0) {
            first_reading = clock_reads == 0 ? first : first_reading;
            last_reading = last;
            clock_reads += reads;
        }
    }

    // `other` comes after these. With a sign of -1, it is their first part.
    BurstTally& add(const BurstTally& other, int sign = 1) {
        cpu += sign * other.cpu;
        added += sign * other.added;
        sleep += sign * other.sleep;
        own_sleep += sign * other.own_sleep;
        if (sign > 0) {
            add_clock_reads(other.clock_reads, other.first_reading, other.last_reading);
        } else if (other.clock_reads > 0) {
            clock_reads -= other.clock_reads;
            first_reading = other.last_reading;
        }
        if (other.counted != Duration{}) {
            counted += sign * other.counted;
            for (std::size_t event = 0; event < counts.size(); ++event) {
                counts.at(event) += sign * other.counts.at(event);
            }
        }
        return *this;
    }
};

} // namespace vtime
