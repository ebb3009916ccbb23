// What ranks tell the engine (posts), and what it tells them (notices). All of it is plain data.
#pragma once

#include "platform_models/identifiers.hpp"
#include "platform_models/quantity.hpp"

#include <limits>
#include <variant>

namespace vtime {

// A rank numbers its own requests, densely, and may reuse a number once it has completed.
enum class RequestId : std::uint32_t {};
enum class ContextId : std::uint32_t {}; // a communicator
enum class Tag : std::int32_t {};

inline constexpr Rank any_source{std::numeric_limits<std::uint32_t>::max()};
inline constexpr Tag any_tag{-1};

// Open MPI's own traffic has negative tags, which a wildcard must not take.
constexpr bool is_internal(Tag tag) {
    return tag < Tag{0} && tag != any_tag;
}

struct Envelope {
    ContextId context{};
    Rank source{};
    std::int32_t source_in_context = 0; // for the status; the engine only carries it
    Tag tag{};
    ByteCount bytes = 0;
    std::uint64_t sequence = 0; // counts all that the source has sent
};

// What a receive or a probe accepts.
struct Pattern {
    ContextId context{};
    Rank source{};
    Tag tag{};

    bool operator==(const Pattern&) const = default;

    [[nodiscard]] bool accepts(const Envelope& envelope) const {
        return context == envelope.context && (source == any_source || source == envelope.source) &&
               (tag == any_tag ? !is_internal(envelope.tag) : tag == envelope.tag);
    }
};

namespace post {

// An eager send that is not synchronous is complete once posted: its request is not used.
struct Send {
    RequestId request{};
    Rank destination{};
    ContextId context{};
    std::int32_t source_in_context = 0;
    Tag tag{};
    bool synchronous = false;
    ByteCount bytes = 0;
    std::uint64_t sequence = 0;
};

struct Receive {
    RequestId request{};
    Pattern pattern;
};

// Completes when it finds a message or, if it does not wait, at once and empty.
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

// Completes a receive, empty, unless it is already matched.
struct Cancel {
    RequestId request{};
};

// Names a request that the next Block is about.
struct Await {
    RequestId request{};
};

enum class Until : std::uint8_t {
    now,            // a poll
    all_awaited,    // every request named by Await is complete
    any_completion, // there are more completions than `completions_seen`
};

// The rank posts nothing more until it is released.
struct Block {
    Until until = Until::now;
    std::uint64_t completions_seen = 0;
};

// The rank is released when every rank has finished and every message has arrived.
struct Finish {};

} // namespace post

// A rank's posts come in order of time.
struct Post {
    using Action = std::variant<post::Send, post::Receive, post::Probe, post::ReceiveClaimed,
                                post::Cancel, post::Await, post::Block, post::Finish>;
    Instant at;
    Action action;
};

namespace notice {

// A receive or a probe has found its message.
struct Matched {
    RequestId request{};
    Envelope envelope;
};

struct Completed {
    RequestId request{};
    bool empty = false; // a cancelled receive, or a probe that found nothing
    Instant at;
};

// Every completion up to `at` has been told. Unless the rank posts a send, a receive or a cancel,
// nothing reaches it before `quiet_until`, so polls until then fail without asking.
struct Released {
    Instant at;
    Instant quiet_until;
};

} // namespace notice

using Notice = std::variant<notice::Matched, notice::Completed, notice::Released>;

class NoticeSink {
public:
    virtual ~NoticeSink() = default;
    // Must not call back into the engine.
    virtual void notify(Rank rank, const Notice& notice) = 0;
};

} // namespace vtime
