#include "replay/player.hpp"

#include "replay/poll_loops.hpp"

#include <fmt/format.h>

namespace vtime::replaying {
namespace {

// Background operations go on at the start of each call of MPI.
bool starts_with_call(const Event& event) {
    return !is_one_of<event::Burst, event::Collective, event::EndCollective, event::Spawn,
                      event::Progress, event::SplitByNode>(event);
}

} // namespace

Player::Player(Job& job, Rank rank, std::unique_ptr<RankReader> reader)
    : reader_{divided(job, std::move(reader))}, rank_{job, rank, *reader_}, ledger_{
                                                                                rank_.timeline()} {
    if (job.trace.has_threads) {
        make_threads();
    }
    if (job.plan.compute == ComputeModel::time && job.trace.origin != "simgrid") {
        bursts_.emplace(job.bursts, job.trace, rank,
                        job.watches_for_stalls && rank_.threads() == nullptr
                            ? &ledger_.stall_watch()
                            : nullptr);
    }
}

Account Player::account() {
    Account account = ledger_.book();
    for (SuspectBurst& suspect : account.suspects) {
        suspect.length = rank_.price_of({suspect.length}).length;
        suspect.usual = rank_.price_of({suspect.usual}).length;
    }
    return account;
}

Duration Player::measured_once() const {
    return bursts_ ? rank_.price_of({bursts_->measured_once()}).length : Duration{};
}

void Player::go_on() {
    try {
        if (ReplayedThreads* const threads = rank_.threads()) {
            threads->go_on();
        } else if (!std::exchange(is_started_, true)) {
            life_ = live();
        } else {
            model().resume();
        }
        life_.await_resume();
    } catch (const std::overflow_error& error) {
        rank_.refuse(fmt::format("cannot go on: {}", error.what()));
    }
}

void Player::prefetch_parts() const {
    prefetch_lines(reader_.get(), 8);
    prefetch(std::span{slots_});
    prefetch(std::span{awaited_});
    life_.prefetch_frame();
    rank_.prefetch_parts();
}

std::string Player::whereabouts() const {
    if (open_collectives_ == 0) {
        return reader_->position();
    }
    return fmt::format("{} ({})", name_of(outermost_), reader_->position());
}

[[gnu::noinline]] void Player::enter_next_step() {
    const Job& job = rank_.job();
    events_left_in_step_ = reader_->enter_next_step();
    if (job.step_log != nullptr) {
        const auto [step, repeats] =
            job.step_log->enter_next_step(rank_.rank(), rank_.timeline(), ledger_);
        if (job.observer != nullptr) {
            job.observer->enter_step(rank_.rank(), step, repeats);
        }
    }
}

[[gnu::flatten]] const Event* Player::read() {
    if (events_left_in_step_ == 0) {
        enter_next_step();
    }
    --events_left_in_step_;
    const Event* const event = stops_short_ ? nullptr : reader_->next();
    stops_short_ = event == nullptr;
    ++rank_.job().events;
    if (rank_.job().shows_reads && event != nullptr) {
        rank_.job().observer->read(rank_.rank(), rank_.timeline().now(), *event, reader_->call());
    }
    word_accesses_ += event != nullptr && word_access_in(*event) != nullptr ? 1 : 0;
    return event != nullptr && bursts_ ? &bursts_->read(*event, rank_.job().changed_burst) : event;
}

Task Player::live() {
    while (const Event* event = read()) {
        if (doubts() != nullptr) {
            doubts()->begin(*event, rank_.timeline().now());
        }
        if (rank_.job().word_index != nullptr && word_access_in(*event) != nullptr) {
            co_await reach_word(event);
        }
        const bool is_last = std::holds_alternative<event::Finish>(*event);
        const auto* const collective = std::get_if<event::Collective>(event);
        const bool supplies = collective != nullptr && supplies_messages(*collective);
        co_await play(*event);
        rank_.end_waits();
        if (supplies) {
            co_await supply_messages(*collective);
        }
        if (is_last) {
            break;
        }
        if (rank_.should_pause()) {
            co_await model().block(post::Until::any_arrival, rank_.timeline().now());
        }
    }
    model().post(post::Finish{});
}

Task Player::play(const Event& event) {
    const auto start = [&](const auto& each) {
        if (starts_with_call(event)) {
            rank_.background().enter();
        }
        return perform(each);
    };
    const Job& job = rank_.job();
    if (job.shows_calls ? std::holds_alternative<event::Burst>(event)
                        : !std::holds_alternative<event::OneSided>(event)) {
        return std::visit(start, event);
    }
    if (job.shows_calls) {
        job.observer->begin(rank_.rank(), rank_.timeline().now(), event);
    }
    return finish_playing(std::visit(start, event), event);
}

Task Player::finish_playing(Task call, const Event& event) {
    using Call = event::OneSided::Call;
    co_await call;
    const auto* const one_sided = std::get_if<event::OneSided>(&event);
    rank_.end_waits(one_sided != nullptr &&
                    (one_sided->call == Call::start || one_sided->call == Call::wait ||
                     one_sided->call == Call::test));
    if (rank_.job().shows_calls) {
        rank_.job().observer->end(rank_.rank(), rank_.timeline().now(), event);
    }
}

Player::Held& Player::held_in(Slot slot) {
    if (index_of(slot) >= slots_.size() || slots_[index_of(slot)].request == no_request) {
        rank_.refuse("names a request that it does not have");
    }
    return slots_[index_of(slot)];
}

void Player::hold(Slot slot, Held held) {
    if (index_of(slot) >= most_slots) {
        rank_.refuse(fmt::format("has over {} requests at once", most_slots));
    }
    if (std::exchange(grown_to(slots_, slot), held).request != no_request) {
        rank_.refuse("starts a request that is still active");
    }
}

ReplayedWindow& Player::window_of(const event::OneSided& call) {
    const auto window = windows_.made().find(call.window);
    if (window == windows_.made().end()) {
        rank_.refuse("uses a window that it has not made");
    }
    return window->second;
}

Task Player::dispose_of(Held held, event::Style style, Slot slot) {
    if (style == event::Style::nonblocking) {
        hold(slot, held);
    } else if (style == event::Style::in_background) {
        rank_.background().add_to_first_round(held.request);
    } else if (model().requests()[held.request].is_applied) {
        model().free(held.request);
    } else {
        return model().wait_and_free(held.request);
    }
    return {};
}

[[gnu::flatten]] Task Player::perform(const event::Burst& burst) {
    rank_.compute(burst);
    return {};
}

Task Player::perform(const event::Polls& polls) {
    return fail_polls(rank_, polls);
}

Task Player::perform(const event::Send& send) {
    return dispose_of({rank_.start_send(send)}, send.style, send.slot);
}

Task Player::perform(const event::Receive& receive) {
    rank_.job().kept_choices += receive.wildcards.any() || receive.cancelled ? 1 : 0;
    if (!receive.claimed) {
        return dispose_of(
            {.request = rank_.start_receive(receive), .gets_cancelled = receive.cancelled},
            receive.style, receive.slot);
    }
    const Held claim = std::exchange(held_in(receive.slot), {});
    if (!claim.is_claim) {
        rank_.refuse("receives a message that it has not claimed");
    }
    rank_.receive_claimed(claim.request);
    return dispose_of({claim.request}, receive.style, receive.slot);
}

Task Player::perform(const event::Probe& probe) {
    rank_.job().kept_choices +=
        probe.wildcards.any() || (probe.polls && probe.loop.empty()) ? 1 : 0;
    RequestId found = no_request;
    co_await probe_until_found(rank_, probe, found);
    if (probe.claims) {
        hold(probe.slot, {found, true});
    } else {
        model().free(found);
    }
}

Task Player::perform(const event::Wait& wait) {
    using Kind = event::Wait::Kind;
    rank_.job().kept_choices += wait.kind != Kind::all && wait.loop.empty() ? 1 : 0;
    awaited_.clear();
    for (const Slot slot : wait.slots) {
        Held& held = held_in(slot);
        awaited_.push_back(wait.keeps_slots() ? held.request : std::exchange(held, {}).request);
    }
    const bool is_plain = wait.kind == Kind::all && wait.background_ops.empty() &&
                          wait.loop.empty() && !wait.others_pending && !wait.was_polled &&
                          !wait.is_collective;
    return is_plain ? wait_for_all_awaited() : wait_for_awaited(wait);
}

// Most waits are these. The others take a far larger frame, which every blocked rank would hold.
Task Player::wait_for_all_awaited() {
    const Awaited awaited{awaited_};
    co_await model().wait_for_all(awaited);
    // Last first, so that the next step's requests get the same numbers. The engine and an observer
    // keep room up to a receive's, and receives usually come before the sends.
    std::for_each(awaited_.rbegin(), awaited_.rend(),
                  [this](RequestId request) { model().free(request); });
}

Task Player::wait_for_awaited(const event::Wait& wait) {
    using Kind = event::Wait::Kind;
    const bool is_for_host = wait.kind == Kind::chosen && !wait.loop.empty();
    BackgroundOps::Named background_ops{rank_.background(), wait.background_ops};
    const Awaited awaited{awaited_, wait.background_ops.empty() ? nullptr : &background_ops,
                          wait.others_pending};
    const PollLoop loop{call_name_of(wait), wait.loop, wait.site, wait.was_polled, is_for_host};
    if (wait.kind == Kind::optional_test) {
        co_await test_once(rank_, awaited, loop);
        co_return;
    }
    const Instant start = rank_.timeline().now();
    const Duration before = rank_.timeline().usage().mpi_outside_collectives();
    if (wait.kind == Kind::all) {
        co_await model().wait_for_all(awaited);
        outlast_host(wait, start);
    } else if (wait.kind == Kind::chosen && !is_for_host) {
        co_await model().wait_until_due(awaited, WaitsFor::all);
    } else {
        co_await poll_until_due(rank_, awaited, loop);
    }
    rank_.doubt_wait(wait, awaited_);
    if (wait.kind != Kind::status) {
        rank_.background().forget(wait.background_ops);
    }
    if (wait.is_collective) {
        rank_.timeline().count_collective_time(rank_.timeline().usage().mpi_outside_collectives() -
                                               before);
    }
    if (wait.kind == Kind::test || wait.kind == Kind::chosen) {
        model().take_those_due(awaited_);
    }
    for (const RequestId request : awaited_) {
        if (wait.kind != Kind::status) {
            model().free(request);
        } else {
            model().apply(request);
        }
    }
}

// A real run cannot tell whether the messages or a file kept it waiting.
void Player::outlast_host(const event::Wait& wait, Instant start) {
    if (wait.loop.empty() || doubts() == nullptr) {
        return;
    }
    const Instant end = after(start, rank_.price_of(wait.loop.front().between).length);
    doubts()
        ->at(Cause::work_between_polls, call_name_of(wait))
        .needs_readings(end - rank_.timeline().now());
    if (rank_.job().reading == Reading::longest) {
        model().wait_until(end, no_request);
    }
}

Task Player::perform(const event::Free& free) {
    model().free(std::exchange(held_in(free.slot), {}).request);
    return {};
}

Task Player::perform(const event::Cancel& cancel) {
    const Held& held = held_in(cancel.slot);
    return rank_.cancel(held.request, held.gets_cancelled);
}

Task Player::perform(const event::Spawn& spawn) {
    if (spawn.is_started_by_call) {
        rank_.background().begin(spawn.background_op);
    } else {
        rank_.background().spawn(spawn.background_op);
    }
    return {};
}

Task Player::perform(const event::Progress& progress) {
    if (progress.kind == event::Progress::Kind::resume && open_collectives_ == 0) {
        rank_.background().end();
    }
    rank_.background().enter();
    switch (progress.kind) {
    case event::Progress::Kind::settle:
        if (doubts() != nullptr) {
            doubts()->note_failed_poll(rank_.timeline().now());
        }
        return model().settle();
    case event::Progress::Kind::step:
        return model().requests().pending() > 0 ? model().step() : Task{};
    case event::Progress::Kind::detach:
        return model().wait_for_buffered_sends();
    default:
        return {};
    }
}

Task Player::perform(const event::Communicator& communicator) {
    rank_.define(communicator);
    // A thread may come here after the first messages, which the engine would then drop.
    if (rank_.threads() == nullptr) {
        model().post(post::OpenContext{communicator.context});
    }
    return {};
}

Task Player::perform(const event::OneSided& call) {
    if (call.call == event::OneSided::Call::create) {
        const Contexts::Context parent = rank_.context(call.parent);
        auto& words = rank_.job().words;
        using Limits = std::numeric_limits<std::int64_t>;
        words.erase(words.lower_bound({rank_.rank(), call.window, Limits::min()}),
                    words.upper_bound({rank_.rank(), call.window, Limits::max()}));
        co_await barrier_before_real_call(model(), barrier_group_of(parent.membership));
        windows_.made().erase(call.window);
        windows_.made().try_emplace(call.window, rank_, call.window,
                                    rank_.define({call.window, parent.group->runs}));
        co_return;
    }
    const bool has_request = call.call == event::OneSided::Call::access && call.has_slot;
    const RequestId request = has_request ? model().requests().add() : no_request;
    co_await window_of(call).perform(call, request);
    if (has_request) {
        hold(call.slot, {request});
    } else if (call.call == event::OneSided::Call::free) {
        windows_.made().erase(call.window);
    }
}

Task Player::perform(const event::Category& category) {
    ledger_.enter_category(category.name);
    if (ReplayObserver* const observer = rank_.job().observer) {
        rank_.end_waits();
        observer->enter_category(rank_.rank(), category.name);
    }
    return {};
}

Task Player::perform(const event::Accounting& accounting) {
    ledger_.set_accounting(accounting.on);
    return {};
}

Task Player::perform(const event::SplitByNode& /*split*/) {
    rank_.job().splits_by_node = true;
    return {};
}

Task Player::perform(const event::Finish& /*finish*/) {
    return {};
}

} // namespace vtime::replaying
