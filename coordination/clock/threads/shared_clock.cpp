#include "coordination/clock/threads/shared_clock.hpp"

#include <stdexcept>

namespace vtime {
namespace {

std::uint32_t count_of(std::uint64_t events) {
    if (events >= std::uint64_t{1} << 31U) {
        throw std::runtime_error{
            "cannot record over 2^31 events of a thread under MPI_THREAD_MULTIPLE"};
    }
    return static_cast<std::uint32_t>(events);
}

} // namespace

Instant SharedClock::Caller::arrive() {
    declared_.add(clock_.arrive_at_mpi());
    return clock_.now().at;
}

SharedClock::SharedClock(RankClock& rank, Caller& first, ThreadTurns* turns,
                         std::optional<std::uint64_t> events)
    : rank_{rank}, caller_{&first}, turns_{turns}, is_recorded_{events.has_value()},
      last_exit_{{}, count_of(events.value_or(0)), false, shared_since_} {
    rank.shared_ = this;
    rank.thread_.store(0);
    rank.threads_->share();
    rank.slot_.clock.publish(shared_since_);
    first.clock_.give_up_hold();
    if (first.clock_.number() == ThreadNumber{}) {
        first.clock_.note_mpi_call();
        first.origin_ = last_exit_;
    }
    first.clock_.reset_to(stamp_after(last_exit_));
    first.clock_.start();
}

ThreadStamp SharedClock::stamp_after(const Origin& origin) const {
    const Instant now = rank_.provisional_now();
    return {.at = now,
            .awake = now,
            .given_after = rank_.threads_->mpi_calls(),
            .origins = is_recorded_ ? Origins{origin} : Origins{}};
}

void SharedClock::begin_call(Caller& caller) {
    caller_ = &caller;
    caller.arrival_ = caller.clock_.now();
    caller.has_entered_ = false;
    caller.is_in_burst_ = true;
    rank_.state_.store(RankClock::State::in_burst);
    caller.clock_.start();
}

void SharedClock::switch_to(Caller& caller) {
    caller_ = &caller;
    rank_.state_.store(caller.is_in_burst_ ? RankClock::State::in_burst : RankClock::State::in_mpi);
}

void SharedClock::begin_burst() {
    const Instant now = rank_.provisional_now();
    caller_->is_in_burst_ = true;
    caller_->clock_.reset_to({now, now});
    caller_->clock_.start();
    rank_.slot_.clock.publish(now);
}

bool SharedClock::end_burst() {
    if (!rank_.leave_burst_state()) {
        return false;
    }
    caller_->is_in_burst_ = false;
    static_cast<void>(caller_->clock_.stop());
    const ThreadStamp& end = caller_->clock_.now();
    if (!caller_->has_entered_) {
        enter(end.at - caller_->arrival_.at);
        return true;
    }
    const Duration length = std::max(end.at - rank_.provisional_now(), Duration{});
    add_to_rank(tally_of(length, rank_.io_calls_ > 0 ? length : end.at - end.awake), length);
    return true;
}

// `prologue` is what the call has computed before it came here. It is moved to the call's end, so
// that the turn stays where it was given.
void SharedClock::enter(Duration prologue) {
    Caller& caller = *caller_;
    const ThreadStamp& arrival = caller.arrival_;
    caller.has_entered_ = true;
    caller.prologue_ = prologue;
    caller.clock_.note_mpi_call();
    rank_.threads_->count_mpi_call();
    if (caller.clock_.number() != ThreadNumber{} && !std::exchange(are_several_, true)) {
        rank_.threads_->note_several_callers();
        if (turns_ != nullptr) {
            turns_->note_second_user();
        }
    }
    const Duration delay = std::max(rank_.provisional_now() - arrival.at, Duration{});
    Duration ahead = std::max(arrival.at - rank_.provisional_now(), Duration{});
    const Duration polled = std::min(caller.poll_time_, ahead);
    if (!are_several_) {
        rank_.timeline_.spend(polled);
        ahead -= polled;
        const BurstTally burst = tally_of(ahead, arrival.at - arrival.awake, caller.declared_);
        add_to_rank(burst, ahead);
        if (rank_.meter_) {
            rank_.watch_for_stalls(burst.cpu);
        }
    } else {
        if (ahead > Duration{}) {
            rank_.timeline_.add_burst(ahead, {});
            rank_.compute_at_take_ = rank_.timeline_.usage().compute;
        }
        if (is_recorded_) {
            arrival_ = describe_arrival();
            arrival_->delay = delay;
        }
    }
    caller.declared_ = {};
}

BurstTally SharedClock::tally_of(Duration length, Duration sleep,
                                 const BurstTally& declared) const {
    BurstTally tally;
    const Duration reads =
        static_cast<Duration::rep>(declared.clock_reads) * Timeline::clock_read_cost;
    if (rank_.meter_ || reads <= length) {
        tally.add_clock_reads(declared.clock_reads, declared.first_reading, declared.last_reading);
        length -= rank_.meter_ ? Duration{} : reads;
    }
    tally.added = rank_.meter_ ? std::min(declared.added, length) : length;
    tally.own_sleep = tally.sleep = std::clamp(sleep, Duration{}, length - tally.added);
    tally.cpu = length - tally.added - tally.sleep;
    return tally;
}

void SharedClock::add_to_rank(const BurstTally& burst, Duration length) {
    if (length > Duration{}) {
        rank_.add_burst(length, burst.sleep);
    }
    rank_.tally_.cpu += burst.cpu;
    rank_.tally_.added += burst.added;
    rank_.tally_.add_clock_reads(burst.clock_reads, burst.first_reading, burst.last_reading);
}

SharedClock::Arrival SharedClock::describe_arrival() {
    Caller& caller = *caller_;
    const ThreadStamp& stamp = caller.arrival_;
    const std::span<const Origin> origins = stamp.origins.all();
    const bool is_first_thread = caller.clock_.number() == ThreadNumber{};
    const Instant exit = caller.exit_.value_or(is_first_thread ? shared_since_ : Instant{});
    const auto is_own = [&caller](const Origin& origin) {
        return origin.thread == caller.origin_.thread && origin.events == caller.origin_.events;
    };
    Instant own_end = origins.empty() ? stamp.at : exit;
    if (const auto own = std::ranges::find_if(origins, is_own); own != origins.end()) {
        own_end = caller.origin_.base + (stamp.at - own->base);
    }
    // A thread that polls until it is told to stop ends a little after that, on any network.
    if (std::ranges::all_of(origins,
                            [&](const Origin& each) { return each.spins || is_own(each); })) {
        own_end = std::ranges::any_of(origins, is_own) ? stamp.at : own_end;
    }
    const Duration own_length = std::max(own_end - exit, Duration{});
    Arrival arrival{tally_of(own_length, stamp.at - stamp.awake, caller.declared_)};
    for (const Origin& origin : origins) {
        const bool is_decisive = &origin == origins.data();
        // An earlier call of its own matters only if more work has followed from it.
        if (!is_own(origin) && (origin.thread != caller.origin_.thread || is_decisive ||
                                stamp.at - origin.base > own_length)) {
            add_handoff(arrival, origin, is_decisive);
        }
    }
    if (stamp.origins.is_incomplete()) {
        for (const auto& [thread, events] : events_) {
            add_handoff(arrival, {thread, events, false, stamp.at}, false);
        }
    }
    return arrival;
}

void SharedClock::add_handoff(Arrival& arrival, const Origin& origin, bool is_decisive) {
    const ThreadStamp& stamp = caller_->arrival_;
    const std::pair handoff{std::uint32_t{origin.events},
                            std::max(stamp.at - origin.base, Duration{})};
    const auto [last, is_first] = caller_->recorded_.try_emplace(origin.thread, handoff);
    if (!is_first && !is_decisive && handoff <= last->second) {
        return;
    }
    last->second = std::max(last->second, handoff);
    const BurstTally since = tally_of(handoff.second, stamp.at - stamp.awake);
    arrival.handoffs.push_back(
        {origin.thread, origin.events, {since.cpu, since.sleep, since.added}});
}

void SharedClock::follow_last_exit() {
    if (is_recorded_ && are_several_) {
        arrival_ = Arrival{.own = {}, .handoffs = {{last_exit_.thread, last_exit_.events, {}}}};
    }
}

void SharedClock::note_exit(std::optional<std::uint64_t> events) {
    constexpr Duration longest_turn_of_a_spin = std::chrono::microseconds{20};
    const Instant now = rank_.provisional_now();
    Origin& origin = caller_->origin_;
    if (events) {
        origin = {origin.thread, count_of(*events), false, now};
        events_[origin.thread] = origin.events;
    } else if (are_several_ && caller_->exit_) {
        origin.spins = caller_->arrival_.awake - *caller_->exit_ < longest_turn_of_a_spin;
        origin.base += origin.spins ? now - *caller_->exit_ + caller_->poll_time_ : Duration{};
    }
    last_exit_ = origin;
}

void SharedClock::end_call(Duration poll_time, std::optional<std::uint64_t> events) {
    Caller& caller = *caller_;
    rank_.state_.store(RankClock::State::in_mpi);
    if (!caller.has_entered_) {
        return;
    }
    const Instant now = rank_.provisional_now();
    const bool was_running = caller.clock_.stop();
    const Duration epilogue = was_running ? caller.clock_.now().at - now : Duration{};
    note_exit(events);
    caller.poll_time_ = poll_time;
    caller.exit_ = now + poll_time;
    ThreadStamp exit = stamp_after(caller.origin_);
    rank_.threads_->roster().leave_behind(exit);

    const BurstTally added = std::exchange(after_call_, {});
    caller.declared_.added = added.added;
    exit.awake = after(now, poll_time + epilogue + std::exchange(caller.prologue_, {}));
    exit.awake = after(after(exit.awake, added.added), added.cpu);
    exit.at = after(exit.awake, added.sleep);
    caller.clock_.reset_to(exit);
    caller.clock_.start();
}

} // namespace vtime
