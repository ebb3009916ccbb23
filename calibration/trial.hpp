// Micro-benchmarks as scripts, so that real MPI and the engine run the very same ones.
#pragma once

#include "support/identifiers.hpp"
#include "support/quantity.hpp"

#include <array>
#include <vector>

namespace vtime::calibration {

// The leader holds the clock. The peer and the third are each on a node of their own, and the
// neighbour is on the leader's.
enum class Role : std::uint8_t { leader, peer, third, neighbour };
inline constexpr std::size_t role_count = 4;

// Plain data.
struct Step {
    enum class Kind : std::uint8_t {
        send,
        receive,
        start_send,
        start_receive,
        wait_all,
        compute, // for `span`, outside MPI
        poll,    // for `span`, with probes that fail
        probe,   // once
        start_clock,
        stop_clock,
        end_round,
    };

    Kind kind{};
    Role other{};
    ByteCount bytes = 0;
    Duration span{};
};

using Script = std::vector<Step>;
using Scripts = std::array<Script, role_count>;

// A trial is run in rounds, each of which repeats the bodies. It measures the time of one repeat:
// all of it, unless the leader's body starts and stops the clock.
struct Trial {
    std::string name;
    Scripts bodies;
    int repeats = 1;
    int rounds = 1;

    // Empty for a role that has no part.
    [[nodiscard]] Scripts scripts() const;
};

// What the leader's clock showed in each round.
using Readings = std::vector<Duration>;

// Each is named for the table that shows the fit. The spans are long beside a transfer, or short.
Trial ping_pong(ByteCount bytes, Role other = Role::peer);
Trial rested_ping_pong(ByteCount bytes, Duration rest);
Trial stream(ByteCount bytes, ByteCount messages);
// An empty message from each of `roles` to each other one.
Trial all_pairs(const std::vector<Role>& roles);
Trial exchange(ByteCount bytes, Duration rest);
Trial fan_out(ByteCount bytes);
Trial clock_alone();
Trial failed_probe();
Trial send_call(ByteCount bytes, Duration rest, Role other = Role::peer);
Trial start_call(ByteCount bytes);
Trial receive_call(Duration long_span);
Trial send_to_late_receiver(ByteCount bytes, Duration long_span);
Trial wait_after_computing(ByteCount bytes, Duration long_span);
// A round trip to the peer, while `bytes` are on their way to `target`.
Trial round_trip_behind(ByteCount bytes, Role target, Duration short_span);

} // namespace vtime::calibration
