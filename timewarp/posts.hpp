// What ranks tell the engine (posts), and what it tells them (notices). All of it is plain data.
#pragma once

#include "support/envelope.hpp"

#include <variant>

namespace vtime {

// A rank numbers its own requests, densely, and may reuse a number once it has completed.
enum class RequestId : std::uint32_t {};
inline constexpr RequestId no_request{std::numeric_limits<std::uint32_t>::max()};

// The signals of MPI_Win_post and MPI_Win_complete, on the window's context.
inline constexpr Tag window_posted_tag{-2};
inline constexpr Tag window_completed_tag{-3};
// Of a message that stands for a flag in shared memory. Its bytes are priced elsewhere, so it takes
// only the latency.
inline constexpr Tag flag_tag{-6};

namespace post {

enum class SendMode : std::uint8_t {
    standard,
    synchronous,
    control,      // no payload: the message of MPI_Win_post
    after_writes, // no payload, and behind the one-sided writes to that rank: MPI_Win_complete's
};

// Unless it is synchronous or a rendezvous, a send is complete once posted, and its request is not
// used.
struct Send {
    RequestId request{};
    Rank destination{};
    ContextId context{};
    std::int32_t source_in_context = 0;
    Tag tag{};
    // Packed, so that a post and its stamp fill one cache line.
    SendMode mode : 6 = SendMode::standard;
    bool is_cached : 1 = false;       // its working set is within mpi.cache_limit
    bool wants_clearance : 1 = false; // its real bytes may wait for a ClearToSend
    PayloadId payload : 24 = PayloadId::none;
    ByteCount bytes = 0;
    std::uint64_t sequence = 0;
};

struct Receive {
    RequestId request{};
    Pattern pattern;
};

// Completes when it finds a message or, if it does not wait, at once.
struct Probe {
    RequestId request{};
    Pattern pattern;
    bool waits = false;
    bool claims = false; // takes the message out of matching, for ReceiveClaimed
};

// Receives the message that a probe with the same request claimed.
struct ReceiveClaimed {
    RequestId request{};
};

// Completes a receive as cancelled, unless it is already matched.
struct Cancel {
    RequestId request{};
};

// A new communicator has this context: what was sent on an earlier one must not match.
struct OpenContext {
    ContextId context{};
};

// A one-sided operation. It completes when its bytes have arrived: those written at the target,
// or those read at the origin.
struct Access {
    RequestId request = no_request;
    Rank target{};
    ContextId window{};
    AccessKind kind{};
    bool ordered = false; // posted on the rank's own turn, and already in the target's memory
    ByteCount written = 0;
    ByteCount read = 0;
    std::uint64_t sequence = 0;
};

// Completes when the rank's accesses to `target`, or to any_source, have. Sends nothing.
struct Drain {
    RequestId request{};
    Rank target{};
    ContextId window{};
};

// Completes when the ordered writes that were issued to this rank before now have arrived. To be
// posted on the rank's own turn.
struct AwaitWrites {
    RequestId request{};
    ContextId window{};
};

// A request and a grant travel. Each target grants in the order of arrival.
struct Lock {
    RequestId request{};
    Rank target{};
    ContextId window{};
    bool exclusive = false;
    std::uint64_t sequence = 0;
};

// A request travels behind the rank's writes, and an answer comes back behind its reads.
struct Flush {
    // When the target gives up the rank's lock.
    enum class Unlock : std::uint8_t { no, on_request, with_answer };

    RequestId request{};
    Rank target{};
    ContextId window{};
    Unlock unlock = Unlock::no;
    std::uint64_t sequence = 0;
};

// Completes for all members at one instant. Disjoint groups may share a context, so the first
// member is part of the name.
struct Barrier {
    enum class Kind : std::uint8_t {
        by_messages,
        in_network, // the switches combine `bytes` from each member
        shortest,   // takes one lookahead
    };

    RequestId request{};
    ContextId context{};
    Rank first_member{};
    std::uint32_t place = 0;
    std::uint32_t members = 0;
    Kind kind{};
    bool is_busy = false; // if any member is, the outcome is some_busy for all
    ByteCount bytes = 0;
};

// Names a request that the next Block is about.
struct Await {
    RequestId request{};
};

enum class Until : std::uint8_t {
    now,            // a poll
    own_turn,       // no rank can still act earlier, nor a lower one at the same time
    all_awaited,    // every request named by Await is complete
    any_completion, // there are more completions than `completions_seen`
    any_arrival,    // or the deadline. Like a turn, it does not drive a rendezvous
    delegated,      // a collective's steps are done. The progress engine posts those in its place
    any_news,       // a completion or an arrival, for a rank whose threads wait for both
};

// The rank posts nothing more until it is released.
struct Block {
    Until until = Until::now;
    std::uint64_t completions_seen = 0;
    Instant deadline = never;
    RequestId awaited = no_request; // in place of a last Await, since most waits are for one
};

// The rank is released when every rank has finished and every message has arrived.
struct Finish {};

} // namespace post

// A rank's posts come in order of time.
struct Post {
    using Action =
        std::variant<post::Send, post::Receive, post::Probe, post::ReceiveClaimed, post::Cancel,
                     post::OpenContext, post::Access, post::Drain, post::AwaitWrites, post::Lock,
                     post::Flush, post::Barrier, post::Await, post::Block, post::Finish>;
    Instant at;
    Action action;
};

namespace notice {

// A receive or a probe has found its message.
struct Matched {
    RequestId request{};
    Envelope envelope;
};

enum class Outcome : std::uint8_t {
    done,
    cancelled,     // a receive
    nothing_found, // by a probe that does not wait
    some_busy,     // a barrier, which a member has entered with background work, or threads
};

struct Completed {
    RequestId request{};
    Outcome outcome{};
    Instant at;
};

// Every completion up to `at` has been told. Unless the rank posts more than probes and waits,
// nothing reaches it before `quiet_until`, so polls until then fail without asking. Whatever it
// posts, it is its own turn before `turn_until`.
struct Released {
    Instant at;
    Instant quiet_until;
    Instant turn_until;
    std::uint64_t ordered_writes = 0; // issued to this rank so far; to be read only on its turn
    bool drove_rendezvous = false;    // without mpi.async_progress, one had waited for this block
};

// These two go to a sender. They pace it on the host, and no virtual time depends on them.

// A receive has matched the send with this sequence number.
struct ClearToSend {
    std::uint64_t sequence = 0;
};

// More of its eager messages have been received (timewarp/protocols/send_window.hpp).
struct Credit {
    ByteCount weight = 0;
};

} // namespace notice

using Notice = std::variant<notice::Matched, notice::Completed, notice::Released,
                            notice::ClearToSend, notice::Credit>;

class NoticeSink {
public:
    virtual ~NoticeSink() = default;
    // Must not call back into the engine.
    virtual void notify(Rank rank, const Notice& notice) = 0;
    // In a large job: these ranks will probably get a notice soon, and very soon.
    virtual void expect(Rank /*soon*/, Rank /*very_soon*/) const {}
};

} // namespace vtime
