// What is on its way between two ranks, and the steps in which it arrives.
#pragma once

#include "timewarp/message_observer.hpp"

#include <tuple>

namespace vtime {

struct MessageState : Message {
    bool crosses_network = false;
    bool is_cached = false;
    bool payload_arrived = false;
    bool wants_clearance = false;
    bool answering = false;
    bool is_watched = false;      // an ordered write, listed in its target's incoming writes
    bool awaits_progress = false; // its envelope came while the destination was outside MPI
    RequestId receive_request = no_request;
    Duration latency{}; // to the destination
    Instant envelope_arrived_at{};
    ByteCount answer_bytes = 0;
};

struct Arrival {
    Instant at;
    Rank source{}; // of the message
    MessagePhase phase{};
    notice::Outcome outcome{}; // of a completion
    std::uint64_t sequence = 0;
    // The message may be gone by its last steps, so these repeat what they need.
    MessageId message{};
    RequestId request{};
    ContextId window{};
    Rank destination{};
    // Ties go by these: the message's source and sequence, or the sender and the place in a stream.
    Rank sender = source;
    std::uint64_t place = sequence;

    [[nodiscard]] Rank receiver() const { return goes_to_source(phase) ? source : destination; }

    bool operator>(const Arrival& other) const {
        return at != other.at ? at > other.at
                              : std::tie(sender, place, phase) >
                                    std::tie(other.sender, other.place, other.phase);
    }
};

} // namespace vtime
