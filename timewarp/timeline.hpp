// One rank's virtual clock, the costs that the rank pays by itself (timing rules 2, 4, 5 and 7),
// and the running account of where its time went.
#pragma once

#include "platform_models/platform.hpp"

#include <algorithm>

namespace vtime {

struct Usage {
    Duration compute{};     // bursts: on-CPU time, scaled, and sleep
    Duration sleep{};       // the part of `compute` that was sleep or I/O wait
    Duration mpi{};         // all the rest
    Duration collectives{}; // the part of `mpi` spent in collectives, or waiting for them
    std::uint64_t collective_calls = 0;
    std::uint64_t messages = 0; // one-sided accesses too
    ByteCount bytes = 0;

    // Adds what was used between two readings of one account.
    void add_change(const Usage& from, const Usage& to) {
        compute += to.compute - from.compute;
        sleep += to.sleep - from.sleep;
        mpi += to.mpi - from.mpi;
        collectives += to.collectives - from.collectives;
        collective_calls += to.collective_calls - from.collective_calls;
        messages += to.messages - from.messages;
        bytes += to.bytes - from.bytes;
    }
};

class Timeline {
public:
    static constexpr Duration clock_read_cost = std::chrono::nanoseconds{10};

    explicit Timeline(const MpiSpec& mpi) : mpi_{mpi} {}

    [[nodiscard]] Instant now() const { return now_; }
    [[nodiscard]] const Usage& usage() const { return usage_; }

    void add_burst(Duration length, Duration of_which_sleep) {
        now_ = after(now_, length);
        usage_.compute += length;
        usage_.sleep += of_which_sleep;
    }

    // Numbers all that the rank sends, control messages too.
    std::uint64_t next_sequence() { return sequence_++; }

    void count_message(ByteCount bytes) {
        ++usage_.messages;
        usage_.bytes += bytes;
    }

    void start_send() { spend(mpi_.send_overhead); }
    void take_receive() { spend(mpi_.recv_overhead); }
    void fail_poll() { spend(mpi_.poll_overhead); }
    void wait_until(Instant instant) { spend(std::max(instant - now_, Duration{})); }

    void count_collective_call() { ++usage_.collective_calls; }
    void count_collective_time(Duration time) { usage_.collectives += time; }

private:
    void spend(Duration cost) {
        now_ = after(now_, cost);
        usage_.mpi += cost;
    }

    MpiSpec mpi_;
    Instant now_;
    Usage usage_;
    std::uint64_t sequence_ = 0;
};

} // namespace vtime
