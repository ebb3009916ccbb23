#include "replay/doubts/rank_doubts.hpp"

#include "rank_model/timeline.hpp"
#include "replay/poll_schedule.hpp"

#include <algorithm>
#include <utility>

namespace vtime::replaying {
namespace {

constexpr std::string_view clock_call = "MPI_Wtime";

// Tells the calls of a loop's turns apart. Zero for what is no communication.
std::uint64_t kind_of_call(const Event& event) {
    constexpr std::size_t kinds = std::variant_size_v<Event>;
    if (const auto* collective = std::get_if<event::Collective>(&event)) {
        return event.index() + kinds * index_of(collective->call.operation);
    }
    return is_one_of<event::Send, event::Receive, event::Probe, event::Wait, event::OneSided>(event)
               ? event.index()
               : 0;
}

Duration recorded_length_of(const event::Burst& burst, ComputeModel compute) {
    const auto reads = static_cast<double>(compute == ComputeModel::off ? burst.clock_reads : 0);
    const Duration busy = std::min(burst.cpu + burst.added, longest_run);
    return std::min(
        std::min(busy + burst.sleep, longest_run) +
            from_picoseconds(reads * static_cast<double>(Timeline::clock_read_cost.count())),
        longest_run);
}

// Of a loop that goes on for `overrun` after these polls. Sleeps may double from turn to turn.
Duration longest_turn_after(std::span<const PricedPolls> polls, Duration overrun) {
    const auto mean_gap = [](const PricedPolls& phase) {
        return phase.bursts.length / static_cast<std::int64_t>(phase.count);
    };
    const Duration longest = mean_gap(std::ranges::max(polls, {}, mean_gap));
    const bool backs_off = polls.back().bursts.sleep > Duration{} &&
                           (polls.size() < 3 || longest / 2 > mean_gap(polls.front()));
    return std::min(backs_off ? std::min(overrun + longest, longest_run) + longest : longest,
                    longest_run);
}

} // namespace

bool ends_in_work(std::span<const PricedPolls> polls, Reading reading) {
    // The polls of one turn, for several things, may follow the last work.
    constexpr std::uint64_t most_polls_of_a_turn = 16;
    std::uint64_t later = 0;
    for (auto phase = polls.rbegin(); phase != polls.rend() && later < most_polls_of_a_turn;
         ++phase) {
        const Duration work =
            reading == Reading::longest ? phase->possible_work : phase->work.length;
        if (work > phase->bursts.length / 2) {
            return true;
        }
        later += phase->count;
    }
    return false;
}

std::string_view call_name_of(const event::Wait& wait) {
    using Kind = event::Wait::Kind;
    const bool is_for_one = wait.slots.size() + wait.background_ops.size() == 1;
    if (wait.kind == Kind::status) {
        return "MPI_Request_get_status";
    }
    if (wait.kind == Kind::all) {
        return is_for_one ? "MPI_Wait" : "MPI_Waitall";
    }
    if (wait.kind == Kind::chosen) {
        return is_for_one ? "MPI_Waitany" : "MPI_Waitsome";
    }
    if (wait.chooses) {
        return is_for_one ? "MPI_Testany" : "MPI_Testsome";
    }
    return is_for_one ? "MPI_Test" : "MPI_Testall";
}

void RankDoubts::begin(const Event& event, Instant now) {
    ++events_;
    event_start_ = now;
    polled_before_event_ = polled_until_;
    if (const std::uint64_t kind = clock_loops_ ? kind_of_call(event) : 0) {
        clock_loops_->note_call(kind, trace_.has_values, at(Cause::clock_loop, clock_call));
    }
    if (streams_ && is_one_of<event::Collective, event::Finish>(event)) {
        streams_->wildcards.end_phase(at(Cause::wildcard, "MPI_Recv"));
        streams_->requests.end_phase(at(Cause::choice_of_request, "MPI_Waitany"));
    }
    if (rest_of_turn_.events_left > 0) {
        follow_turn(event, now);
    }
    if (windows_ > 0 || is_one_of<event::OneSided>(event)) {
        note_looks(event);
    }
}

// A turn that only computes is in the longest reading. One that communicates cannot be.
[[gnu::noinline]] void RankDoubts::follow_turn(const Event& event, Instant now) {
    RestOfTurn& rest = rest_of_turn_;
    if (rest.has_sent) {
        at(Cause::test_would_fail, rest.call).may_add(now - std::exchange(rest.counted_until, now));
    }
    rest.has_sent |= is_one_of<event::Send>(event);
    const bool ends =
        is_one_of<event::Polls, event::Probe, event::Collective, event::Finish>(event);
    rest.events_left = ends ? 0 : rest.events_left - 1;
}

// A rank that watches its own window with plain loads shows only the calls between them. Without
// values, a loop of atomics is no better known.
[[gnu::noinline]] void RankDoubts::note_looks(const Event& event) {
    using Call = event::OneSided::Call;
    constexpr int looks_of_a_loop = 3;
    constexpr std::uint64_t polls_of_a_spin = 16;
    const auto* const call = std::get_if<event::OneSided>(&event);
    const auto* const polls = std::get_if<event::Polls>(&event);
    std::string_view name = "MPI_Win_sync";
    int looks = 1;
    if (call != nullptr && (call->call == Call::create || call->call == Call::free)) {
        windows_ += call->call == Call::create ? 1 : -1;
    }
    if (polls != nullptr && polls->count >= polls_of_a_spin && polls->between.clock_reads == 0) {
        name = "MPI_Iprobe or MPI_Test";
        looks = looks_of_a_loop;
    } else if (call != nullptr && call->call == Call::access && !trace_.has_values &&
               call->read > 0 && call->read <= sizeof(std::int64_t)) {
        name = "an atomic operation";
    } else if (call == nullptr || call->call != Call::sync) {
        const bool is_flush =
            call != nullptr && (call->call == Call::flush || call->call == Call::flush_local);
        looks_ = is_flush || is_one_of<event::Burst, event::Polls>(event) ? looks_ : 0;
        return;
    }
    if (looks_ < looks_of_a_loop && (looks_ += looks) >= looks_of_a_loop) {
        at(Cause::unseen_flag, name).is_unbounded(Sides::both);
    }
}

Duration RankDoubts::take_slack(Duration length) {
    const Duration taken = std::min(slack_, length);
    slack_ -= taken;
    return length - taken;
}

Duration RankDoubts::length_of_spin(const ClockSpins::Spin& spin) {
    const Doubts::At doubt = at(Cause::clock_spin, clock_call);
    if (!trace_.has_values) {
        doubt.is_unbounded(Sides::both);
        return spin.priced;
    }
    return clock_spins_.length_of(spin, reading_, doubt);
}

BurstPrices::Price RankDoubts::adjust(const event::Burst& burst, BurstPrices::Price price,
                                      Instant now) {
    const bool is_spin = spins_on_clock(burst);
    if (is_spin) {
        price.length =
            length_of_spin({burst, now, recorded_length_of(burst, trace_.compute), price.length});
    }
    last_burst_ = price.length;
    price.length = take_slack(price.length);
    price.sleep = std::min(price.sleep, price.length);
    if (burst.clock_reads > 0 && !is_spin) {
        clock_loops_.made().note_reads(burst, after(now, price.length));
    }
    return price;
}

PricedPolls RankDoubts::adjust(const event::Polls& polls, PricedPolls priced, Instant now) {
    const Duration natural = length_of(priced);
    const Duration length =
        take_slack(spins_on_clock(polls.between) ? length_of_spin({polls.between, now, {}, natural})
                                                 : natural);
    if (length != natural && priced.cost > Duration{}) {
        priced.count = std::clamp<std::uint64_t>(length / priced.cost, 1, priced.count);
        priced.bursts.length =
            std::max(length - static_cast<std::int64_t>(priced.count) * priced.cost, Duration{});
        priced.bursts.sleep = std::min(priced.bursts.sleep, priced.bursts.length);
    }
    return priced;
}

// A loop that ends early may drop work. One that outlasts its recording may do work meanwhile that
// the trace has after it, and notice its success a piece of work late. A spin might give up and
// do that work too, but one that comes again is taken for a plain wait.
Duration RankDoubts::end_loop(const PollLoop& loop, std::span<const PricedPolls> polls,
                              Duration possible_work_left, Instant now) {
    Duration overrun = now - event_start_;
    for (const PricedPolls& phase : polls) {
        overrun = std::max(overrun - length_of(phase), Duration{});
    }
    at(Cause::work_between_polls, loop.call).needs_readings(possible_work_left);
    const bool may_be_working = ends_in_work(polls, Reading::longest);
    Duration turn{};
    if (may_be_working) {
        spin_sites_.made().erase(loop.site);
        turn = longest_turn_after(polls, overrun);
    } else if (polls.empty() && (loop.was_polled || !spin_sites_.made().contains(loop.site))) {
        turn = loop.was_polled ? event_start_ - polled_before_event_ : last_burst_;
        constexpr int most_events_of_a_turn = 8;
        rest_of_turn_ = {overrun > Duration{} && !loop.was_polled ? most_events_of_a_turn : 0,
                         loop.call, now};
    } else if (!loop.is_in_mpi && !spin_sites_.made().insert(loop.site).second) {
        return {};
    }
    if (overrun == Duration{}) {
        return {};
    }
    note_overrun(may_be_working ? Cause::work_between_polls : Cause::test_would_fail, loop.call,
                 overrun);
    return reading_ == Reading::longest ? turn : Duration{};
}

void RankDoubts::note_overrun(Cause cause, std::string_view call, Duration overrun) {
    at(cause, call).needs_readings(overrun);
    slack_ = reading_ == Reading::shortest ? std::min(slack_ + overrun, longest_run) : Duration{};
}

void RankDoubts::note_polled(std::string_view call, Instant available) const {
    if (available < polled_before_event_) {
        at(Cause::poll_would_succeed, call).may_skip(available, event_start_);
    }
}

void RankDoubts::note_match(std::string_view call, Choices::Choice match) {
    match.wait_start = event_start_;
    match.call = events_;
    streams_.made().wildcards.take(match, at(Cause::wildcard, call));
}

void RankDoubts::note_requests(const event::Wait& wait, Rank source, Instant first, Instant last,
                               Instant now) {
    const std::string_view call = call_name_of(wait);
    if (wait.was_polled) {
        note_polled(call, wait.chooses ? first : last);
    }
    if (wait.kind == event::Wait::Kind::all) {
        return;
    }
    const Doubts::At doubt = at(Cause::choice_of_request, call);
    // Tests of several requests in turn are a choice too.
    const bool had_alternatives = wait.others_active || !wait.chooses;
    streams_.made().requests.take(
        {.accepts = had_alternatives ? std::optional{Choices::any_request} : std::nullopt,
         .message = {.source = source},
         .available = wait.chooses ? first : last,
         .wait_start = event_start_,
         .wait_end = now,
         .call = events_,
         .was_alternative = wait.chooses || wait.was_polled},
        doubt);
    if (!had_alternatives) {
        streams_->requests.forget_alternatives();
    }
    // It would have returned with the first of them.
    if (wait.chooses) {
        doubt.may_skip(std::max(first, event_start_), last);
    }
}

// The wait for a probed message's payload belongs to the probe's choice.
void RankDoubts::note_receipt(Rank source, Instant now) {
    if (streams_) {
        streams_->wildcards.extend_last(source, now);
    }
}

void RankDoubts::note_send(Rank destination, Instant now) {
    if (streams_) {
        streams_->wildcards.note_send(destination, now);
        streams_->requests.note_send(destination, now);
    }
}

} // namespace vtime::replaying
