// What a rank's log holds: all that has reached the rank from outside, and enough of what it did
// to tell whether another run does the same. Only the vtime that wrote a log reads it.
#pragma once

#include "coordination/clock/rank_clock.hpp"
#include "hwcounters/wall_clock_origins.hpp"
#include "support/envelope.hpp"

#include <tuple>
#include <variant>

namespace vtime::solo {

// Counts the beginnings and the ends of a rank's calls, and so dates the records. A poll that fails
// needs no record: it is a step that has none.
enum class Step : std::uint64_t {};

// Plain data.
struct LogHeader {
    std::uint64_t ranks = 0;
    WallClockOrigins origins{};
    HostDuration length{};   // of the logged run
    std::uint64_t cores = 1; // that the rank's threads could keep busy
    bool is_whole = false;
};

// What the rank asks of MPI.
struct Action {
    enum class Kind : std::uint8_t { send, receive, probe };

    Kind kind{};
    ContextId context{};
    int peer = 0; // in the communicator
    int tag = 0;
    ByteCount bytes = 0;

    bool operator==(const Action&) const = default;
    auto fields() { return std::tie(kind, context, peer, tag, bytes); }
};

struct Outcome {
    int source = 0;
    int tag = 0;
    int error = 0;
    int is_cancelled = 0;
    ByteCount bytes = 0;

    auto fields() { return std::tie(source, tag, error, is_cancelled, bytes); }
};

struct Started {
    Action action;
    std::uint32_t hash = 0; // of what is sent
    int error = 0;
    bool is_complete = false; // then that record is the next

    auto fields() { return std::tuple_cat(action.fields(), std::tie(hash, error, is_complete)); }
};

// What a receive has got follows it.
struct Completed {
    RequestId request{};
    Outcome outcome;

    auto fields() { return std::tuple_cat(std::tie(request), outcome.fields()); }
};

struct Found {
    Action probe;
    Outcome outcome;

    auto fields() { return std::tuple_cat(probe.fields(), outcome.fields()); }
};

struct ClockRead {
    ClockReader reader{};
    HostDuration::rep since_last = 0;

    auto fields() { return std::tie(reader, since_last); }
};

struct Finished {
    static auto fields() { return std::tie(); }
};

using Record = std::variant<Started, Completed, Found, ClockRead, Finished>;

} // namespace vtime::solo
