// A player's loops of atomics. Each is replayed as a wait: it takes turns until its value has come.
#include "replay/player.hpp"

namespace vtime::replaying {
namespace {

std::string_view atomic_call_name(const event::OneSided& access) {
    if (access.word->update == event::WordAccess::Update::compare_and_swap) {
        return "MPI_Compare_and_swap";
    }
    return access.atomic ? "MPI_Fetch_and_op" : "MPI_Get";
}

event::Burst share_of(const event::Burst& whole, double share) {
    const auto part = [share](Duration time) {
        return from_picoseconds(share * static_cast<double>(time.count()));
    };
    return {.cpu = part(whole.cpu),
            .sleep = part(whole.sleep),
            .added = part(whole.added),
            .beyond_counts = part(whole.beyond_counts)};
}

} // namespace

// The reference lasts until another rank runs.
SharedWord& Player::word_at(const event::OneSided& access, const WordFacts& facts) {
    return rank_.job().words.try_emplace(word_name_of(access), facts).first->second;
}

Task Player::reach_word(const Event*& event) {
    Job& job = rank_.job();
    event::OneSided access = std::get<event::OneSided>(*event);
    const WordFacts* const facts = job.word_index->facts_of(word_name_of(access));
    if (facts == nullptr || doubts() == nullptr) {
        co_return;
    }
    const WordLoop* const loop = job.word_index->loop_at(rank_.rank(), word_accesses_ - 1);
    access.word->fetched = loop != nullptr ? loop->final_value : access.word->fetched;
    rank_.background().enter();
    if (job.awaits_words && word_at(access, *facts).can_await(*access.word) &&
        window_of(access).is_passive(access.target)) {
        const std::uint64_t final_access =
            word_accesses_ + (loop != nullptr ? loop->failed_turns : 0);
        while (word_accesses_ < final_access) {
            if ((event = read()) == nullptr) {
                rank_.refuse("has changed during the replay");
            }
        }
        co_await await_word(access, *facts, loop);
    } else {
        access = std::get<event::OneSided>(*event);
        co_await window_of(access).prepare(access);
        apply_as_recorded(access, *facts, loop != nullptr);
    }
}

// Which rank gets which ticket of a counter decides who does the work, as with a master's wildcard.
void Player::apply_as_recorded(const event::OneSided& access, const WordFacts& facts,
                               bool starts_loop) {
    SharedWord& word = word_at(access, facts);
    const std::string_view call = atomic_call_name(access);
    word.note_access(rank_.rank(), rank_.timeline().now());
    if (starts_loop) {
        doubts()->at(Cause::unseen_flag, call).is_unbounded(Sides::both);
    } else if (word.contradicts(*access.word) &&
               (access.atomic || window_of(access).is_passive(access.target))) {
        const Doubts::At doubt = doubts()->at(Cause::shared_value, call);
        const bool deals_tickets = facts.is_counter && !only_reads(*access.word);
        doubt.is_unbounded(deals_tickets ? Sides::low : Sides::both);
        doubt.may_add(word.take_longest_turn());
    }
    word.apply(rank_.rank(), *access.word);
}

Task Player::await_word(event::OneSided access, const WordFacts& facts, const WordLoop* loop) {
    // A very long wait makes fewer turns, and so notices its end late by a thousandth at most. So
    // does one on an ideal network, where turns take no time.
    constexpr std::uint64_t exact_turns = 50'000;
    Job& job = rank_.job();
    const bool needs_new_write = loop != nullptr && !facts.may_be_written(loop->failed_value);
    const WordLoop* const pattern = loop != nullptr || !facts.some_loop ? loop : &*facts.some_loop;
    const Instant start = rank_.timeline().now();
    access.has_slot = false;
    // Turns with work in them may all be needed.
    const bool keeps_turns = job.reading == Reading::longest && loop != nullptr && loop->has_work();
    const std::uint64_t least_turns = keeps_turns ? loop->failed_turns : 0;
    std::uint64_t turns = 0;
    for (;; ++turns) {
        co_await window_of(access).prepare(access);
        if (turns >= least_turns &&
            word_at(access, facts).has_come(rank_.rank(), *access.word, needs_new_write)) {
            break;
        }
        const Instant turn_start = rank_.timeline().now();
        co_await fail_turn(access, pattern);
        const Instant now = rank_.timeline().now();
        if (now.time_since_epoch() > longest_run / 2) {
            throw ValueNeverComes{};
        }
        if (turns >= exact_turns || now - turn_start < Timeline::clock_read_cost) {
            model().wait_until(now + std::max((now - start) / 1000, rank_.mpi().poll_overhead),
                               no_request);
        }
    }
    word_at(access, facts).apply(rank_.rank(), *access.word);
    doubt_word_wait(access, facts, loop, turns, start);
}

void Player::doubt_word_wait(const event::OneSided& access, const WordFacts& facts,
                             const WordLoop* loop, std::uint64_t turns, Instant start) {
    const std::string_view call = atomic_call_name(access);
    const Instant now = rank_.timeline().now();
    const std::uint64_t recorded_turns = loop != nullptr ? loop->failed_turns : 0;
    const Doubts::At other_value = doubts()->at(Cause::shared_value, call);
    const bool compares = access.word->update == event::WordAccess::Update::compare_and_swap;
    if (turns > 0 && compares && !facts.has_compare_loop) {
        // No rank was seen to try again at once, so it may have done something else first.
        other_value.may_skip(start, now);
        if (facts.some_loop) {
            other_value.is_unbounded(Sides::high);
        }
    } else if (turns > 0 && !compares && facts.is_any_written &&
               (loop == nullptr || loop->skips_values)) {
        other_value.may_skip(start, now); // it may wait for a count to pass a lower one
    }
    if (turns > recorded_turns && facts.some_loop &&
        (loop != nullptr ? *loop : *facts.some_loop).has_work()) {
        const auto turn = (now - start) / static_cast<std::int64_t>(turns);
        doubts()->note_overrun(Cause::work_between_polls, call,
                               turn * static_cast<std::int64_t>(turns - recorded_turns));
    } else if (turns < recorded_turns) {
        const event::Burst dropped = share_of(
            loop->long_gaps, 1 - static_cast<double>(turns) / static_cast<double>(recorded_turns));
        doubts()
            ->at(Cause::work_between_polls, call)
            .needs_readings(rank_.price_of(dropped).length);
        if (rank_.job().reading == Reading::longest) {
            rank_.compute(dropped);
        }
    }
}

// A lock on the target is given up between turns, unless the recorded ones kept it.
Task Player::fail_turn(event::OneSided access, const WordLoop* pattern) {
    using Call = event::OneSided::Call;
    const std::optional<event::OneSided> lock = window_of(access).lock_for(access);
    const bool relocks = lock && (pattern != nullptr ? pattern->retry == Retry::relock
                                                     : lock->target == access.target);
    const bool is_local = pattern != nullptr && pattern->retry == Retry::flush_local;
    Event event = access;
    co_await play(event);
    event = event::OneSided{.call = is_local ? Call::flush_local : Call::flush,
                            .window = access.window,
                            .target = access.target};
    if (relocks) {
        event =
            event::OneSided{.call = Call::unlock, .window = access.window, .target = lock->target};
    }
    co_await play(event);
    if (pattern != nullptr) {
        rank_.compute(share_of(pattern->between, 1 / static_cast<double>(pattern->failed_turns)));
    }
    if (relocks) {
        event = *lock;
        co_await play(event);
    }
}

} // namespace vtime::replaying
