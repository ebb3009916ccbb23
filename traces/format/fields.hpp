// The fields of each event, in the order of the file (docs/trace-format.md). One list serves both
// directions: `io` is an Encoder or a Decoder. Those of later versions come after the rest.
#pragma once

#include "traces/event.hpp"

#include <concepts>

namespace vtime::format {

inline constexpr std::uint32_t first_version_with_spread = 3;
inline constexpr std::uint32_t extrapolated_version = 4; // which holds recordings of any version
inline constexpr std::uint32_t first_version_with_threads = 5;
inline constexpr std::uint32_t newest_version = 5;

// What became known about a Receive after it was written.
struct Outcome {
    std::uint64_t receive = 0; // counts the rank's own Receive events
    Rank source{};
    Tag tag{};
    bool cancelled = false;
};

// The value that a WordAccess has read.
struct Fetched {
    std::uint64_t access = 0; // counts the rank's own WordAccesses
    std::int64_t value = 0;
};

enum class NoteKind : std::uint8_t { outcome, background_op, fetched };

template <class T, class Plain>
concept Is = std::same_as<std::remove_const_t<T>, Plain>;

void fields(auto& io, Is<Outcome> auto& it) {
    io(it.receive, it.source, it.tag, it.cancelled);
}

void fields(auto& io, Is<Fetched> auto& it) {
    io(it.access, it.value);
}

void fields(auto& io, Is<MemberRun> auto& it) {
    io(it.first, it.stride, it.count);
}

// Most bursts have nothing but time on the CPU.
void fields(auto& io, Is<event::Burst> auto& it) {
    io(it.cpu);
    if (io.flag(it.sleep != Duration{} || it.added != Duration{} || it.clock_reads != 0 ||
                !it.counts.empty())) {
        io(it.sleep, it.added, it.clock_reads, it.counts);
        io.signed_time(it.beyond_counts);
        if (io.version() > 1 && it.clock_reads != 0) {
            io.range(it.first_reading, it.last_reading);
        }
    }
    if (io.version() > 2) {
        io(it.spread);
    }
}

// Version 1 has only the mean gap, which may hide work, and whether its recorder took it for work.
inline event::GapsByKind gaps_in_version_1(const event::Polls& polls, bool is_work) {
    using event::GapKind;
    const GapKind otherwise = polls.between.sleep > Duration{} ? GapKind::asleep : GapKind::brief;
    event::GapsByKind gaps;
    gaps.at(index_of(is_work ? GapKind::sustained : otherwise)) = {
        polls.count, polls.between.cpu + polls.between.added};
    return gaps;
}

void fields(auto& io, Is<event::Polls> auto& it) {
    io(it.count, it.between, it.of_others);
    if constexpr (!std::is_const_v<std::remove_reference_t<decltype(it)>>) {
        if (bool is_work = false; io.version() == 1) {
            io.flags(it.is_idle, is_work);
            it.gaps = gaps_in_version_1(it, is_work);
            return;
        }
    }
    io(it.is_idle);
    for (auto& gaps : it.gaps) {
        io(gaps.count);
        if (gaps.count > 0) {
            io(gaps.busy);
        }
    }
}

void fields(auto& io, Is<event::Send> auto& it) {
    io.choice(it.style, event::Style::in_background);
    io.choice(it.mode, event::Send::Mode::buffered);
    io(it.slot, it.peer, it.context, it.tag, it.bytes);
}

void fields(auto& io, Is<event::Receive> auto& it) {
    io.choice(it.style, event::Style::in_background);
    io(it.slot, it.pattern.source, it.pattern.context, it.pattern.tag, it.bytes);
    io.flags(it.wildcards.source, it.cancelled, it.claimed, it.wildcards.tag, it.was_polled);
}

void fields(auto& io, Is<event::Probe> auto& it) {
    io(it.slot, it.pattern.source, it.pattern.context, it.pattern.tag, it.loop);
    io.flags(it.wildcards.source, it.polls, it.claims, it.wildcards.tag, it.was_polled);
    if (io.version() > 1) {
        io(it.site);
    }
}

void fields(auto& io, Is<event::Wait> auto& it) {
    io.choice(it.kind, event::Wait::Kind::optional_test);
    io(it.slots, it.background_ops, it.loop);
    io.flags(it.others_pending, it.is_collective, it.was_polled, it.chooses, it.others_active);
    if (io.version() > 1 && it.kind >= event::Wait::Kind::test) {
        io(it.site);
    }
}

void fields(auto& io, Is<event::Free> auto& it) {
    io(it.slot);
}

void fields(auto& io, Is<event::Cancel> auto& it) {
    io(it.slot);
}

void fields(auto& io, Is<event::Collective> auto& it) {
    auto& call = it.call;
    io.choice(call.operation, Operation::neighbor_alltoallw);
    io(it.context, call.root, call.element, call.count, call.sent, call.received);
    io.flags(it.blocks, it.has_messages, call.commutative, call.in_place, call.switches_can_reduce);
}

void fields(auto& io, Is<event::Spawn> auto& it) {
    io(it.background_op, it.is_started_by_call);
}

void fields(auto& io, Is<event::Progress> auto& it) {
    io.choice(it.kind, event::Progress::Kind::detach);
}

void fields(auto& io, Is<event::Communicator> auto& it) {
    io(it.context, it.members, it.remote_members);
}

void fields(auto& io, Is<event::WordAccess> auto& it) {
    io.choice(it.update, event::WordAccess::Update::other);
    io.choice(it.bytes, std::uint8_t{sizeof it.operand});
    io(it.displacement, it.operand, it.expected);
}

void fields(auto& io, Is<event::OneSided> auto& it) {
    io.choice(it.call, event::OneSided::Call::sync);
    io.choice(it.kind, AccessKind::exchange);
    io(it.window, it.parent, it.target, it.group, it.written, it.read, it.slot, it.loop);
    io.flags(it.exclusive, it.no_check, it.no_succeed, it.atomic, it.has_slot);
    if (io.version() > 1) {
        io(it.word);
    }
}

void fields(auto& io, Is<event::Category> auto& it) {
    io(it.name);
}

void fields(auto& io, Is<event::Accounting> auto& it) {
    io(it.on);
}

void fields(auto& io, Is<event::Thread> auto& it) {
    io(it.number);
}

void fields(auto& io, Is<event::Handoff> auto& it) {
    io(it.from, it.events, it.since);
}

void fields(auto& io, Is<event::Outside> auto& it) {
    io(it.own, it.handoffs);
}

void fields(auto& io, Is<event::Call> auto& it) {
    io(it.site);
}

template <class Empty>
requires std::is_empty_v<Empty>
void fields(auto& /*io*/, Empty& /*it*/) {}

} // namespace vtime::format
