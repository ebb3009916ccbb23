// What the engine tells of each message, so that no observer has to work out what it did.
//
// A message is all that one Send, Access, Lock or Flush post sets off, replies included. It goes in
// steps. A step has a cause, may then wait and move bytes over links, departs, and arrives a
// latency later. A cause is told before its effect. The steps of each protocol, with their causes:
//
//   eager        envelope (post), payload (post)
//   synchronous  the same, and acknowledgement (match)
//   rendezvous   envelope (post), clear_to_send (match), payload and complete (arrival)
//   write        access_complete (post)
//   read         request (post), access_complete (arrival)
//   lock         request (post), grant (lock_free)
//   flush        request (post), complete (arrival)
#pragma once

#include "support/link_share.hpp"
#include "timewarp/posts.hpp"

#include <span>

namespace vtime {

// Dense, and reused. Ids follow the order in which the host ran the ranks, so they break no tie.
enum class MessageId : std::uint32_t {};
inline constexpr MessageId no_message{std::numeric_limits<std::uint32_t>::max()};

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
    unlock_on_request,  // a flush that frees the lock when its request arrives
    unlock_with_answer, // one that frees it in a step of its own
};

constexpr bool is_two_sided(Protocol protocol) {
    return protocol <= Protocol::rendezvous;
}
constexpr bool is_lock(Protocol protocol) {
    return protocol == Protocol::shared_lock || protocol == Protocol::exclusive_lock;
}

// What a step brings. If several of one message arrive at once, they are taken in this order.
enum class MessagePhase : std::uint8_t {
    // To the destination.
    envelope, // of a rendezvous, the request to send
    payload,
    request,
    unlock,
    write_visible, // an ordered write is in the target's memory
    // To the source.
    clear_to_send,
    access_complete,
    acknowledgement,
    grant,
    buffered, // in place of `complete`: the rest of the payload fits mpi.send_buffer
    complete,
};

constexpr bool goes_to_source(MessagePhase phase) {
    return phase >= MessagePhase::clear_to_send;
}

enum class StepCause : std::uint8_t {
    post,
    arrival,   // of the message's last envelope, clear_to_send or request
    match,     // see matched_by()
    progress,  // in place of those two; see progressed()
    lock_free, // it was so when the request arrived, or an unlock has arrived since
};

struct Message {
    Envelope envelope; // of a one-sided one: the window, source, sequence and bytes written
    Rank destination{};
    RequestId request{}; // the source's; not used by an eager one
    MessageId id{};      // no_message in an acknowledgement, which may outlive its message
    Protocol protocol{};
    StepCause cause{}; // of the step that is being told
};

// Some bytes moved at an even rate, and each of `links` carried its share of them. So did the links
// that it stands for: see Fabric::links_like().
struct FlowInterval {
    Rank from{};
    Rank to{};
    Instant start;
    Instant end;
    double bytes = 0; // on the wire
    std::span<const LinkShare> links;
    Bandwidth uncontended; // the rate that they would have had alone
    // With nic.queue, a transfer is one interval, from when it was ready until it has all left.
    bool includes_queueing = false;
};

// Arguments last only for the call, which must not call back into the engine.
class MessageObserver {
public:
    virtual ~MessageObserver() = default;

    // First for each message, and in the order of its source's posts.
    virtual void sent(const Message& /*message*/) {}
    // By a receive, or by a probe, which only looks at the envelope.
    virtual void matched_by(const Message& /*message*/, RequestId /*request*/) {}
    // Without mpi.async_progress: a rendezvous had stalled until `rank` would wait or poll.
    virtual void progressed(const Message& /*message*/, Rank /*rank*/, Instant /*at*/) {}
    // In order of `end`, and each time that a flow's rate changes. The phase is `payload`, for
    // one-sided data too, unless control messages take bandwidth (mpi.control_queues). An empty
    // flow and a copy to oneself are not told.
    virtual void transferred(const Message& /*message*/, MessagePhase /*phase*/,
                             const FlowInterval& /*interval*/) {}
    // Under heavy sharing (network/flows.hpp), a transfer is told only at its end, with its mean
    // rate. With this, all are also told whenever a few percent of the flows have come or gone.
    [[nodiscard]] virtual bool follows_rates() const { return false; }
    virtual void departed(const Message& /*message*/, MessagePhase /*phase*/, Instant /*departure*/,
                          Instant /*arrival*/) {}

    // A barrier has no messages. Its last member has entered, and it will take `transfer` for the
    // bytes that the switches combine, and otherwise latency.
    virtual void barrier_filled(const post::Barrier& /*barrier*/, std::span<const Rank> /*members*/,
                                std::span<const RequestId> /*requests*/, Duration /*transfer*/) {}
};

} // namespace vtime
