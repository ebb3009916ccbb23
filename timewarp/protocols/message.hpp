// What is on its way between two ranks, and the parts in which it arrives.
#pragma once

#include "timewarp/network/transfer.hpp"
#include "timewarp/posts.hpp"

namespace vtime {

enum class Protocol : std::uint8_t {
    // Two-sided: the destination matches them.
    eager,
    synchronous,
    rendezvous,
    // One-sided: the destination answers by itself, or not at all.
    write,
    read, // also an exchange, which has written first
    shared_lock,
    exclusive_lock,
    flush,
    unlock_on_request,
    unlock_with_answer,
};

constexpr bool is_two_sided(Protocol protocol) {
    return protocol == Protocol::eager || protocol == Protocol::synchronous ||
           protocol == Protocol::rendezvous;
}

constexpr bool is_access(Protocol protocol) {
    return protocol == Protocol::write || protocol == Protocol::read;
}

struct Message {
    Envelope envelope;
    Rank destination{};
    RequestId request{}; // the sender's
    Duration latency{};  // to the destination
    Instant envelope_arrived_at{};
    ByteCount answer_bytes = 0;
    Protocol protocol{};
    bool crosses_network = false;
    bool answering = false;
    bool is_watched = false; // an ordered write, listed in its target's inbox
    bool payload_arrived = false;
    bool wants_clearance = false;
    bool awaits_progress =
        false; // its envelope came while the destination was not waiting or polling
    RequestId receive_request = no_request;
};

struct Arrival {
    // In the order in which one message's are taken, in a tie.
    enum class Kind : std::uint8_t {
        // At the destination.
        envelope,
        payload,
        request,
        unlock,
        landing,
        // At the source.
        reply,
        access_complete,
        complete,
    };

    Instant at;
    Rank source{}; // of the message
    Kind kind{};
    notice::Outcome outcome{}; // of a completion
    std::uint64_t sequence = 0;
    // The message may be gone by an unlock, a landing or a completion, so these repeat what they
    // need.
    MessageId message{};
    RequestId request{};
    ContextId window{};
    Rank destination{};
    // Ties go by these: the message's source and sequence, or the sender and the place in a stream.
    Rank sender = source;
    std::uint64_t place = sequence;

    static constexpr bool is_at_source(Kind which) { return which >= Kind::reply; }
    [[nodiscard]] bool is_at_source() const { return is_at_source(kind); }
    [[nodiscard]] Rank receiver() const { return is_at_source() ? source : destination; }
    [[nodiscard]] Rank other_end() const { return is_at_source() ? destination : source; }

    bool operator>(const Arrival& other) const {
        return at != other.at ? at > other.at
                              : std::tie(sender, place, kind) >
                                    std::tie(other.sender, other.place, other.kind);
    }
};

} // namespace vtime
