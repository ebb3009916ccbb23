#include "traces/transform/segments.hpp"

#include "support/input_error.hpp"
#include "support/seeded.hpp"
#include "traces/transform/event_copier.hpp"

#include <fmt/format.h>

namespace vtime::merging {
namespace {

// A rank that only receives has no anchors, and its segments must not grow with the run.
constexpr std::size_t most_calls_in_segment = 256;

std::uint64_t hash_of(auto... values) {
    std::uint64_t hash = 0;
    ((hash = scrambled(hash + static_cast<std::uint64_t>(values))), ...);
    return hash;
}

std::uint64_t hash_of_pattern(const Pattern& pattern) {
    return hash_of(pattern.context, pattern.source, pattern.tag);
}

void add_inner_call(Segment& segment, std::uint64_t name, bool is_choice) {
    segment.shape = hash_of(segment.shape, name);
    segment.contents += name;
    segment.choices = is_choice ? hash_of(segment.choices, name) : segment.choices;
}

void add_up(Duration& sum, Duration more) {
    sum = std::min(sum + more, longest_run);
}

} // namespace

Segments::Segments(const Trace& trace, Rank rank, std::optional<double> cpu_speedup)
    : reader_{trace.read(rank)}, scale_{cpu_speedup ? reader_->cpu_speedup() / *cpu_speedup : 1} {}

const Segment* Segments::at(std::size_t ahead) {
    while (ahead >= window_.size() && !has_ended_) {
        read_segment();
    }
    return ahead < window_.size() ? &window_[ahead] : nullptr;
}

void Segments::read_segment() {
    Segment& segment = window_.emplace_back();
    for (std::size_t calls = 0; calls < most_calls_in_segment;) {
        const Event& event = next_event(*reader_);
        ++segment.events;
        if (add(segment, event)) {
            segment.anchor = hash_of(segment.anchor, event.index());
            has_ended_ = std::holds_alternative<event::Finish>(event);
            segment.is_call = !is_one_of<event::EndCollective, event::Finish>(event);
            calls_ += segment.is_call ? 1 : 0;
            return;
        }
        calls += is_one_of<event::Burst, event::Polls, event::Progress>(event) ? 0 : 1;
    }
    segment.is_call = false;
}

bool Segments::add(Segment& segment, const Event& event) {
    if (const auto* const send = std::get_if<event::Send>(&event)) {
        add_send(segment, *send);
        return true;
    }
    if (const auto* const collective = std::get_if<event::Collective>(&event)) {
        const CollectiveCall& call = collective->call;
        segment.anchor = hash_of(collective->context, call.operation, call.root);
        segment.bytes = working_set_of(call, 0, 1);
        segment.ends_phase = true;
        return true;
    }
    if (const auto* const call = std::get_if<event::OneSided>(&event)) {
        return add_one_sided(segment, *call);
    }
    if (const auto* const burst = std::get_if<event::Burst>(&event)) {
        add_burst(segment, *burst);
    } else if (const auto* const receive = std::get_if<event::Receive>(&event)) {
        add_receive(segment, *receive);
    } else if (const auto* const wait = std::get_if<event::Wait>(&event)) {
        add_wait(segment, *wait);
    } else if (const auto* const probe = std::get_if<event::Probe>(&event)) {
        add_polls(segment, probe->loop);
        add_inner_call(segment, hash_of(hash_of_pattern(probe->pattern), event.index()),
                       probe->wildcards.source);
    } else if (const auto* const polls = std::get_if<event::Polls>(&event)) {
        add_polls(segment, {polls, 1});
    } else if (const auto* const spawn = std::get_if<event::Spawn>(&event)) {
        for_each_background_op(*reader_, spawn->background_op, [](auto, const auto&) {});
    }
    segment.ends_phase = is_one_of<event::EndCollective>(event);
    return is_one_of<event::EndCollective, event::Finish>(event);
}

void Segments::add_send(Segment& segment, const event::Send& send) {
    segment.anchor = hash_of(send.peer, send.context, send.tag);
    segment.bytes = send.bytes;
    segment.sends_to = is_internal(send.tag) ? std::nullopt : std::optional{send.peer};
    if (send.style == event::Style::nonblocking) {
        name_request(send.slot, segment.anchor);
    }
}

Duration Segments::converted(Duration cpu) const {
    return scale_ == 1 ? cpu : from_picoseconds(static_cast<double>(cpu.count()) * scale_);
}

// Bursts that declare other times, or read the clock more often, are not the same work.
void Segments::add_burst(Segment& segment, const event::Burst& burst) {
    segment.shape = hash_of(segment.shape, burst.added.count(), burst.clock_reads);
    segment.contents += static_cast<std::uint64_t>(burst.added.count()) * hash_of(1) +
                        burst.clock_reads * hash_of(2);
    segment.bursts.push_back({converted(burst.cpu),
                              burst.sleep,
                              burst.spread ? std::optional{converted(*burst.spread)} : std::nullopt,
                              {burst.counts.begin(), burst.counts.end()},
                              burst.beyond_counts});
    compute_seconds_ += to_seconds(segment.bursts.back().length());
}

void Segments::add_polls(Segment& segment, std::span<const event::Polls> loop) const {
    using event::GapKind;
    for (const event::Polls& polls : loop) {
        segment.polls += polls.count;
        for (const event::Gaps& gaps : polls.gaps) {
            add_up(segment.between_polls, converted(gaps.busy));
        }
        for (const GapKind kind : {GapKind::isolated, GapKind::sustained}) {
            add_up(segment.work_between_polls, converted(polls.gaps.at(index_of(kind)).busy));
        }
    }
}

void Segments::add_receive(Segment& segment, const event::Receive& receive) {
    const std::uint64_t name = hash_of(hash_of_pattern(receive.pattern), receive.cancelled);
    add_inner_call(segment, name, receive.wildcards.source);
    if (receive.style == event::Style::nonblocking) {
        name_request(receive.slot, name);
    }
    if (!is_internal(receive.pattern.tag) && !receive.cancelled) {
        segment.sources.push_back(receive.pattern.source);
    }
}

void Segments::add_wait(Segment& segment, const event::Wait& wait) {
    add_polls(segment, wait.loop);
    std::uint64_t taken = wait.background_ops.size();
    for (const Slot slot : wait.slots) {
        taken += index_of(slot) < requests_.size() ? scrambled(requests_[index_of(slot)]) : 0;
    }
    if (wait.keeps_slots()) {
        segment.shape = hash_of(segment.shape, taken);
    } else {
        add_inner_call(segment, taken, wait.kind != event::Wait::Kind::all);
    }
}

// A loop of atomics makes any number of fetches and flushes, so those are no anchors.
bool Segments::add_one_sided(Segment& segment, const event::OneSided& call) {
    using Call = event::OneSided::Call;
    add_polls(segment, call.loop);
    const std::uint64_t name = hash_of(call.call, call.window, call.target, call.kind);
    if (call.has_slot) {
        name_request(call.slot, name);
    }
    const bool fetches = call.word && call.word->fetched;
    if (fetches && call.word->update == event::WordAccess::Update::add && call.word->operand != 0) {
        segment.tickets = hash_of(segment.tickets, *call.word->fetched);
    }
    if (fetches || call.call >= Call::lock) {
        add_inner_call(segment, name, false);
        return false;
    }
    segment.anchor = name;
    segment.bytes = call.written + call.read;
    segment.ends_phase = call.call == Call::fence;
    return true;
}

void Segments::name_request(Slot slot, std::uint64_t name) {
    if (index_of(slot) >= most_slots) {
        throw InputError{
            fmt::format("{}: it has over {} requests at once", reader_->position(), most_slots)};
    }
    requests_.resize(std::max(requests_.size(), index_of(slot) + 1));
    requests_[index_of(slot)] = name;
}

} // namespace vtime::merging
