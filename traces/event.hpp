// What one rank did, in its own order, and free of the network that it ran on.
//
// An event's spans and strings belong to its reader, and last until that reads the next one. Ranks
// are those of MPI_COMM_WORLD.
//
// Nonblocking collectives and the making of communicators go on in the background, wherever the
// rank happens to wait. So each is a *background operation*: a list of steps of its own, which the
// rank's events only start and wait for.
#pragma once

#include "support/collective.hpp"
#include "support/envelope.hpp"

#include <array>
#include <optional>
#include <variant>
#include <vector>

namespace vtime {

// Names a request from its start until a Wait takes it or a Free drops it. A rank's are dense. A
// background operation numbers its own from zero, in the order of their starts.
enum class Slot : std::uint32_t {};
inline constexpr std::size_t most_slots = std::size_t{1} << 24U;
enum class BackgroundId : std::uint64_t {};

// Names a call site (traces/sites.hpp).
enum class SiteId : std::uint64_t {};

// Stands for the place in the program that polls: the variable of a test, or what a probe asks for.
enum class PollSite : std::uint16_t { unknown };

inline constexpr ContextId world_context{0};
inline constexpr ContextId self_context{1};

// The members of a group, in order, as runs of evenly spaced ranks.
struct MemberRun {
    Rank first{};
    std::int32_t stride = 1;
    std::uint32_t count = 0;

    auto operator<=>(const MemberRun&) const = default;
};

namespace event {

// Time outside MPI.
struct Burst {
    Duration cpu{}; // already divided by the recorded run's node.cpu_speedup
    Duration sleep{};
    Duration added{};              // by vtime_add_time: counts with every compute model
    std::uint64_t clock_reads = 0; // cost time only with compute=off
    double flops = 0;              // in SimGrid's traces, in place of `cpu`
    // With compute=counters: in the order of TraceInfo::counter_events, and what the recorded run
    // charged beyond their price.
    std::span<const long long> counts{};
    Duration beyond_counts{};
    // What the clock showed at the first and the last of the reads, from the start of the run.
    Duration first_reading{};
    Duration last_reading{};
    // In a merged trace, `cpu` and `sleep` are those of the run in which their sum was least. This
    // is how much longer the next run took. Absent if only one run has measured the burst.
    std::optional<Duration> spread{};
};

// The part of a spread that is the host's usual noise. What exceeds the burst itself is a stall.
inline Duration jitter_of(Duration spread, Duration length) {
    return std::min(spread, length);
}

// The gap after a failed poll is one of these, unless it is shorter than all.
enum class GapKind : std::uint8_t {
    brief,
    isolated,  // long, but not very, and after one that was not long
    sustained, // any other long one, or one with that much declared time
    asleep,    // it has some sleep, whatever its length
};

inline constexpr Duration least_brief_gap = std::chrono::nanoseconds{500};
inline constexpr Duration least_long_gap = std::chrono::microseconds{5};
inline constexpr Duration longest_isolated_gap = std::chrono::microseconds{500};

// Whether it may be waiting for a time. Timers around a few kernels are not.
inline bool spins_on_clock(const Burst& burst) {
    constexpr std::uint64_t least_quick_reads = 16;
    constexpr std::uint64_t least_slow_reads = 256;
    return burst.clock_reads >= least_quick_reads &&
           (burst.clock_reads >= least_slow_reads || burst.sleep > Duration{} ||
            burst.cpu / burst.clock_reads < least_long_gap);
}

struct Gaps {
    std::uint64_t count = 0;
    Duration busy{}; // their `cpu` and `added`
};
using GapsByKind = std::array<Gaps, index_of(GapKind::asleep) + 1>;

// `count` times: a poll that fails, and then an equal part of `between`.
struct Polls {
    std::uint64_t count = 0;
    Burst between;
    // In a loop: so many of the last were not polls of what it waits for.
    std::uint64_t of_others = 0;
    bool is_idle = false; // a test with nothing to test, which costs nothing
    GapsByKind gaps{};    // in `between`
};

enum class Style : std::uint8_t {
    blocking, // has no slot
    nonblocking,
    in_background, // in the first round of the nonblocking collective that is being started
};

struct Send {
    enum class Mode : std::uint8_t { standard, synchronous, buffered };

    Style style{};
    Slot slot{};
    Rank peer{};
    ContextId context{};
    Tag tag{};
    ByteCount bytes = 0;
    Mode mode{};
};

// Which parts of a pattern the program had left open.
struct Wildcards {
    bool source = false;
    bool tag = false;

    [[nodiscard]] bool any() const { return source || tag; }
};

struct Receive {
    Style style{};
    Slot slot{};
    Pattern pattern;     // what it matched; a wildcard only if that is not known
    ByteCount bytes = 0; // the room in its buffer
    Wildcards wildcards{};
    bool cancelled = false;
    bool claimed = false;    // receives what the Probe with this slot claimed, also if it blocks
    bool was_polled = false; // a probe for the same had failed

    [[nodiscard]] bool has_wildcard() const {
        return wildcards.any() || pattern.source == any_source || pattern.tag == any_tag;
    }
};

// It found a message.
struct Probe {
    Pattern pattern;
    Wildcards wildcards{};
    bool polls = false;  // MPI_Iprobe or MPI_Improbe
    bool claims = false; // into `slot`
    Slot slot{};
    // These are as in Wait.
    std::span<const Polls> loop{};
    bool was_polled = false;
    PollSite site{};
};

// Until all that it names are complete.
struct Wait {
    enum class Kind : std::uint8_t {
        all,           // MPI_Wait and MPI_Waitall
        chosen,        // what MPI_Waitany or MPI_Waitsome returned
        test,          // what a test returned
        status,        // MPI_Request_get_status, which leaves the request in its slot
        optional_test, // a test after which the program only computed, and then waited all the same
    };

    Kind kind{};
    std::span<const Slot> slots{};
    std::span<const BackgroundId> background_ops{};
    bool others_pending = false; // the call had further requests that were not complete
    bool is_collective = false;  // it had a nonblocking collective's request
    // Of a test: the polls that failed just before, from its own first on. Of any other wait: its
    // sleeps, if it was also for a file or another thread.
    std::span<const Polls> loop{};
    bool was_polled = false;    // a poll of it had failed before that
    bool chooses = false;       // it is a wait or a test for any request, or for some
    bool others_active = false; // it had further requests, complete or not
    PollSite site{};

    [[nodiscard]] bool keeps_slots() const {
        return kind == Kind::status || kind == Kind::optional_test;
    }
};

// MPI_Request_free.
struct Free {
    Slot slot{};
};

// It takes effect if the Receive says that it did.
struct Cancel {
    Slot slot{};
};

// The events up to the EndCollective are its messages and its arithmetic. Collectives may nest.
struct Collective {
    ContextId context{};
    CollectiveCall call;
    bool blocks = true;       // if not, a Spawn and its first round follow
    bool has_messages = true; // if not, the replay supplies them
    double flops = 0;         // in SimGrid's traces: a reduction's arithmetic
};

struct EndCollective {};

// A background operation starts.
struct Spawn {
    BackgroundId background_op{};
    bool is_started_by_call = false; // then its first round is among the rank's next events
};

// A call that only lets the background go on.
struct Progress {
    enum class Kind : std::uint8_t {
        resume, // from what has completed already
        settle, // from all that is due by now
        step,   // from the next completion
        detach, // until the buffered sends are complete
    };

    Kind kind{};
};

// Defines `context`, until it is defined again. The world and MPI_COMM_SELF need no definition.
struct Communicator {
    ContextId context{};
    std::span<const MemberRun> members{};
    std::span<const MemberRun> remote_members{}; // of an intercommunicator
};

// An access to one number in a window, which may be a lock or a flag. Values are sign-extended. A
// few numbers together count as one, with a hash for its value.
struct WordAccess {
    enum class Update : std::uint8_t { none, replace, add, compare_and_swap, other };

    Update update{};
    std::uint8_t bytes = 0;
    std::int64_t displacement = 0;
    std::int64_t operand = 0;
    std::int64_t expected = 0;
    std::optional<std::int64_t> fetched{};

    bool operator==(const WordAccess&) const = default;
};

// `value` in a word of so many bytes.
constexpr std::int64_t sign_extended(std::uint64_t value, std::size_t bytes) {
    const std::size_t unused_bits = (64 - 8 * bytes) % 64;
    return static_cast<std::int64_t>(value << unused_bits) >> unused_bits;
}

// A call on a window.
struct OneSided {
    enum class Call : std::uint8_t {
        create, // `window` gets the members of `parent`
        free,
        access,
        fence,
        post,
        start,
        complete,
        wait,
        test, // it succeeded
        lock,
        unlock,
        flush,
        flush_local,
        sync,
    };

    Call call{};
    ContextId window{};
    ContextId parent{};
    Rank target = any_source;           // for all targets
    std::span<const MemberRun> group{}; // of a post or a start
    bool exclusive = false;
    bool no_check = false;
    bool no_succeed = false;
    // Of an access.
    AccessKind kind{};
    ByteCount written = 0;
    ByteCount read = 0;
    bool atomic = false;
    bool has_slot = false;
    Slot slot{};
    std::span<const Polls> loop{}; // of a test, as in Wait
    std::optional<WordAccess> word{};
};

// An empty name ends the category.
struct Category {
    std::string_view name;
};

// MPI_Pcontrol.
struct Accounting {
    bool on = true;
};

// MPI_Comm_split_type made a group from the recorded run's nodes.
struct SplitByNode {};

// The last event of a rank that reached MPI_Finalize.
struct Finish {};

// The events up to the next of these are that thread's. The first are those of thread 0.
struct Thread {
    ThreadNumber number{};
};

// A thread waits for work that another has done since so many of that one's `events`.
struct Handoff {
    ThreadNumber from{};
    std::uint64_t events = 0;
    Burst since; // on the way from there to the waiting thread's next call
};

// A thread's time between two MPI calls, while others may use the library. It lasts until its own
// burst and all its handoffs have ended.
struct Outside {
    Burst own;
    std::span<const Handoff> handoffs{};
};

// The next event is the first of one of the application's calls. Readers keep this to themselves.
struct Call {
    SiteId site{};
};

} // namespace event

// Traces hold the places in this list, so new ones go at the end.
using Event = std::variant<event::Burst, event::Polls, event::Send, event::Receive, event::Probe,
                           event::Wait, event::Free, event::Collective, event::EndCollective,
                           event::Spawn, event::Progress, event::Communicator, event::OneSided,
                           event::Category, event::Accounting, event::SplitByNode, event::Finish,
                           event::Cancel, event::Thread, event::Outside, event::Call>;

template <class... Kinds> bool is_one_of(const Event& event) {
    return (std::holds_alternative<Kinds>(event) || ...);
}

// A step of a background operation is a Send, Receive, Burst, Spawn, Communicator or Free, which
// waits for its request. Where several can go on, the step with the lowest `order` is first.
struct BackgroundStep {
    std::uint64_t order = 0;
    Event event;
};

} // namespace vtime
