// One rank's virtual clock, the costs that the rank pays by itself (timing rules 2, 4, 5 and 7),
// and the account of where its time went.
#pragma once

#include "platform_models/platform.hpp"

#include <algorithm>

namespace vtime {

struct RankAccount {
    Instant clock;
    Duration compute{};     // bursts: on-CPU time, scaled, and sleep
    Duration sleep{};       // the part of `compute` that was sleep or I/O wait
    Duration collectives{}; // the part of mpi() spent in collectives, or waiting for them
    std::uint64_t collective_calls = 0;
    std::uint64_t messages = 0;
    ByteCount bytes = 0;

    [[nodiscard]] Duration mpi() const { return clock.time_since_epoch() - compute; }
};

class Timeline {
public:
    static constexpr Duration clock_read_cost = std::chrono::nanoseconds{10};

    explicit Timeline(const MpiSpec& mpi) : mpi_{mpi} {}

    [[nodiscard]] Instant now() const { return account_.clock; }
    [[nodiscard]] const RankAccount& account() const { return account_; }

    void add_burst(Duration length, Duration of_which_sleep) {
        spend(length);
        account_.compute += length;
        account_.sleep += of_which_sleep;
    }

    // Returns the message's sequence number.
    std::uint64_t start_send(ByteCount bytes) {
        spend(mpi_.send_overhead);
        account_.bytes += bytes;
        return account_.messages++;
    }

    void take_receive() { spend(mpi_.recv_overhead); }
    void fail_poll() { spend(mpi_.poll_overhead); }
    void wait_until(Instant instant) { account_.clock = std::max(account_.clock, instant); }

    void count_collective_call() { ++account_.collective_calls; }
    void count_collective_time(Duration time) { account_.collectives += time; }

private:
    void spend(Duration cost) { account_.clock = after(account_.clock, cost); }

    MpiSpec mpi_;
    RankAccount account_;
};

} // namespace vtime
