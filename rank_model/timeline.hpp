// One rank's virtual clock, the costs that the rank pays by itself (timing rules 2, 4, 5 and 7),
// and the running account of where its time went.
#pragma once

#include "platform_models/noise.hpp"

#include <algorithm>
#include <bit>

namespace vtime {

struct Usage {
    Duration compute{};     // bursts: on-CPU time, scaled, and sleep
    Duration sleep{};       // the part of `compute` that was sleep or I/O wait
    Duration mpi{};         // all the rest
    Duration collectives{}; // the part of `mpi` spent in collectives, or waiting for them
    std::uint64_t collective_calls = 0;
    std::uint64_t messages = 0; // one-sided accesses too
    ByteCount bytes = 0;

    [[nodiscard]] Duration mpi_outside_collectives() const { return mpi - collectives; }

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

    // `mpi` must outlive the timeline.
    Timeline(const MpiSpec& mpi, const Interruptions& interruptions)
        : mpi_{mpi}, interruptions_{interruptions} {}

    [[nodiscard]] const MpiSpec& mpi() const { return mpi_; }
    [[nodiscard]] Instant now() const { return now_; }
    [[nodiscard]] const Usage& usage() const { return usage_; }

    [[nodiscard]] const Interruptions& interruptions() const { return interruptions_; }

    void add_burst(Duration length, Duration of_which_sleep) {
        const Instant worked_until = interruptions_.finish(now_, length - of_which_sleep);
        move_to(interruptions_.finish(after(worked_until, of_which_sleep), {}), usage_.compute);
        usage_.sleep += of_which_sleep;
    }

    // The bursts of a poll loop, which can be added in any pieces: interruptions stretch the sleep.
    void add_bursts(Duration length, Duration of_which_sleep) {
        move_to(interruptions_.finish(now_, length), usage_.compute);
        usage_.sleep += of_which_sleep;
    }

    // Numbers all that the rank sends, control messages too.
    std::uint64_t next_sequence() { return sequence_++; }
    [[nodiscard]] std::uint64_t sequences() const { return sequence_; }
    void set_next_sequence(std::uint64_t sequence) { sequence_ = sequence; }

    void count_message(ByteCount bytes) {
        ++usage_.messages;
        usage_.bytes += bytes;
    }

    void start_send(ByteCount bytes, Reach reach) {
        spend(cost_of(mpi_.send_overhead, bytes, reach));
    }
    void take_receive(ByteCount bytes, Reach reach) {
        spend(cost_of(mpi_.recv_overhead, bytes, reach));
    }
    void fail_poll() { spend(mpi_.poll_overhead); }
    void spend(Duration cost) { move_to(interruptions_.finish(now_, cost), usage_.mpi); }
    void wait_until(Instant instant) {
        if (instant > now_) {
            move_to(interruptions_.finish(instant, {}), usage_.mpi);
        }
    }

    // The bytes of the buffers of the blocking collective that the rank is in, or zero.
    void set_working_set(ByteCount bytes) { working_set_ = bytes; }
    [[nodiscard]] ByteCount working_set() const { return working_set_; }
    // Whether a message is copied within the caches. Its two buffers count too.
    [[nodiscard]] bool fits_cache(ByteCount bytes) const {
        return mpi_.cache_limit && std::max(working_set_, 2 * bytes) <= *mpi_.cache_limit;
    }

    void count_collective_call() { ++usage_.collective_calls; }
    void count_collective_time(Duration time) { usage_.collectives += time; }

private:
    [[nodiscard]] Duration cost_of(const TimeBySize& overhead, ByteCount bytes, Reach reach) const {
        if (reach.crosses_network() || !mpi_.local_overhead) {
            return overhead.of(bytes);
        }
        const auto doublings_past_two = std::bit_width((reach.ranks_on_node - 1) / 2);
        return mpi_.local_overhead->of(bytes) + doublings_past_two * mpi_.crowd_overhead;
    }
    void move_to(Instant instant, Duration& account) {
        account += instant - now_;
        now_ = instant;
    }

    const MpiSpec& mpi_;
    Interruptions interruptions_;
    Instant now_;
    Usage usage_;
    std::uint64_t sequence_ = 0;
    ByteCount working_set_ = 0;
};

} // namespace vtime
