// Runs the trials that a fit needs, with sizes and counts that suit the machine's speed.
#pragma once

#include "calibration/fit.hpp"

#include <map>

namespace vtime::calibration {

using BySize = std::map<ByteCount, Measurement>;

struct Measurements {
    Testbed::Layout layout;
    ByteCount largest = 0; // message that there is time for
    ByteCount large = 0;   // a message whose latency does not matter
    std::optional<ByteCount> eager_limit;
    double clock_seconds = 0;
    double probe_seconds = 0;

    BySize round_trips;
    BySize rested_round_trips; // of the smaller sizes
    BySize streams;
    BySize send_calls;
    BySize start_calls; // at the sizes of round_trips
    BySize receive_calls;
    BySize exchanges;

    // Of `large`, if that is a rendezvous.
    std::optional<Measurement> after_computing;
    std::optional<Measurement> behind_send;
    std::optional<Measurement> largest_send_call;

    // With a third node.
    std::optional<Measurement> beside_send;
    std::optional<Measurement> two_at_once;

    // With a neighbour.
    std::optional<Measurement> local_round_trip;
    std::optional<Measurement> local_send_call;
    std::optional<Measurement> local_large_round_trip;

    // With either: empty messages among all, and between the leader and the peer alone.
    BySize among_all;
    BySize between_two;

    // The fit does not use these.
    BySize other_round_trips;
    BySize other_exchanges;

    [[nodiscard]] double one_way(ByteCount bytes) const {
        return round_trips.at(bytes).seconds / 2;
    }
    [[nodiscard]] ByteCount messages_in_stream(ByteCount bytes) const {
        return std::clamp<ByteCount>(largest / 2 / std::max<ByteCount>(bytes, 1), 1, 256);
    }
};

Measurements take_measurements(Testbed& testbed);

} // namespace vtime::calibration
