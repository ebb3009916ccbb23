#include "traces/replay/player.hpp"

#include "traces/replay/barriers.hpp"

#include <fmt/core.h>

namespace vtime::replaying {
namespace {

constexpr std::size_t most_slots = std::size_t{1} << 24U;

bool is_word_access(const Event* event) {
    const auto* const call = std::get_if<event::OneSided>(event);
    return call != nullptr && call->word;
}

} // namespace

Player::Player(Job& job, Rank rank, std::unique_ptr<RankReader> reader)
    : reader_{std::move(reader)}, session_{job, rank, *reader_}, ledger_{session_.timeline()} {}

void Player::go_on() {
    if (!std::exchange(is_started_, true)) {
        life_ = live();
    } else {
        session_.resume();
    }
    try {
        life_.await_resume();
    } catch (const std::overflow_error& error) {
        session_.refuse(fmt::format("cannot go on: {}", error.what()));
    }
}

std::string Player::whereabouts() const {
    if (open_collectives_ == 0) {
        return reader_->position();
    }
    return fmt::format("{} ({})", name_of(outermost_), reader_->position());
}

const Event* Player::read() {
    const Event* const event = stops_short_ ? nullptr : reader_->next();
    stops_short_ = event == nullptr;
    ++session_.job().events;
    word_accesses_ += is_word_access(event) ? 1 : 0;
    return event;
}

Task Player::live() {
    while (const Event* event = read()) {
        if (doubts() != nullptr) {
            doubts()->begin(*event, session_.timeline().now());
        }
        if (session_.job().word_survey != nullptr && is_word_access(event)) {
            co_await reach_word(event);
        }
        const bool is_last = std::holds_alternative<event::Finish>(*event);
        const auto* const collective = std::get_if<event::Collective>(event);
        const bool supplies = collective != nullptr && supplies_messages(*collective);
        co_await play(*event);
        if (supplies) {
            co_await supply_messages(*collective);
        }
        if (is_last) {
            break;
        }
        if (session_.should_pause()) {
            static_cast<void>(
                co_await session_.block(post::Until::any_arrival, session_.timeline().now()));
        }
    }
    session_.post(post::Finish{});
}

Task Player::play(const Event& event) {
    const auto start = [this](const auto& each) { return perform(each); };
    ReplayObserver* const observer = session_.job().observer;
    if (observer == nullptr || std::holds_alternative<event::Burst>(event)) {
        return std::visit(start, event);
    }
    observer->begin(session_.rank(), session_.timeline().now(), event);
    Task call = std::visit(start, event);
    if (!call.await_ready()) {
        return finish_playing(std::move(call), event);
    }
    call.await_resume();
    observer->end(session_.rank(), session_.timeline().now(), event);
    return {};
}

Task Player::finish_playing(Task call, const Event& event) {
    co_await call;
    session_.job().observer->end(session_.rank(), session_.timeline().now(), event);
}

Player::Held& Player::held_in(Slot slot) {
    if (index_of(slot) >= slots_.size() || slots_[index_of(slot)].request == no_request) {
        session_.refuse("names a request that it does not have");
    }
    return slots_[index_of(slot)];
}

void Player::hold(Slot slot, Held held) {
    if (index_of(slot) >= slots_.size()) {
        if (index_of(slot) >= most_slots) {
            session_.refuse(fmt::format("has over {} requests at once", most_slots));
        }
        slots_.resize(index_of(slot) + 1);
    }
    if (std::exchange(slots_[index_of(slot)], held).request != no_request) {
        session_.refuse("starts a request that is still active");
    }
}

Window& Player::window_of(const event::OneSided& call) {
    const auto window = windows_.find(call.window);
    if (window == windows_.end()) {
        session_.refuse("uses a window that it has not made");
    }
    return window->second;
}

Task Player::dispose_of(RequestId request, event::Style style, Slot slot) {
    if (style == event::Style::nonblocking) {
        hold(slot, {request});
    } else if (style == event::Style::for_strand) {
        session_.add_to_strand(request);
    } else if (session_.is_applied(request)) {
        session_.free(request);
    } else {
        return session_.wait_and_free(request);
    }
    return {};
}

Task Player::perform(const event::Burst& burst) {
    session_.compute(burst);
    return {};
}

Task Player::perform(const event::Polls& polls) {
    session_.enter();
    return session_.fail_polls(polls);
}

Task Player::perform(const event::Send& send) {
    session_.enter();
    return dispose_of(session_.send(send), send.style, send.slot);
}

Task Player::perform(const event::Receive& receive) {
    session_.enter();
    session_.job().kept_choices += receive.wildcards.any() || receive.cancelled ? 1 : 0;
    if (!receive.claimed) {
        return dispose_of(session_.receive(receive), receive.style, receive.slot);
    }
    const Held claim = std::exchange(held_in(receive.slot), {});
    if (!claim.is_claim) {
        session_.refuse("receives a message that it has not claimed");
    }
    session_.receive_claimed(claim.request);
    return dispose_of(claim.request, receive.style, receive.slot);
}

Task Player::perform(const event::Probe& probe) {
    session_.enter();
    session_.job().kept_choices +=
        probe.wildcards.any() || (probe.polls && probe.loop.empty()) ? 1 : 0;
    RequestId found = no_request;
    co_await session_.probe(probe, found);
    if (probe.claims) {
        hold(probe.slot, {found, true});
    } else {
        session_.free(found);
    }
}

Task Player::perform(const event::Wait& wait) {
    using Kind = event::Wait::Kind;
    session_.enter();
    session_.job().kept_choices += wait.kind != Kind::all && wait.loop.empty() ? 1 : 0;
    awaited_.clear();
    for (const Slot slot : wait.slots) {
        Held& held = held_in(slot);
        awaited_.push_back(wait.keeps_slots() ? held.request : std::exchange(held, {}).request);
    }
    const bool is_for_host = wait.kind == Kind::chosen && !wait.loop.empty();
    const Awaited awaited{awaited_, wait.strands, wait.others_pending, is_for_host};
    const PollLoop loop{call_name_of(wait), wait.loop, wait.site, wait.was_polled, is_for_host};
    if (wait.kind == Kind::glance) {
        co_await session_.glance_at(awaited, loop);
        co_return;
    }
    const Instant start = session_.timeline().now();
    const Duration before = mpi_time_outside_collectives();
    if (wait.kind == Kind::all) {
        co_await session_.wait_for_all(awaited);
        outlast_host(wait, start);
    } else if (wait.kind == Kind::chosen && !is_for_host) {
        co_await session_.wait_for_chosen(awaited);
    } else {
        co_await session_.poll_until_due(awaited, loop);
    }
    session_.doubt_wait(wait, awaited);
    if (wait.kind != Kind::status) {
        session_.forget(wait.strands);
    }
    if (wait.is_collective) {
        session_.timeline().count_collective_time(mpi_time_outside_collectives() - before);
    }
    if (wait.kind == Kind::test || wait.kind == Kind::chosen) {
        session_.take_all(awaited);
    }
    for (const RequestId request : awaited_) {
        if (wait.kind != Kind::status) {
            session_.free(request);
        } else if (!session_.is_applied(request)) {
            session_.apply(request);
        }
    }
}

// A real run cannot tell whether the messages or a file kept it waiting.
void Player::outlast_host(const event::Wait& wait, Instant start) {
    if (wait.loop.empty() || doubts() == nullptr) {
        return;
    }
    const Instant end = after(start, session_.price_of(wait.loop.front().between).length);
    doubts()
        ->at(Cause::work_between_polls, call_name_of(wait))
        .needs_readings(end - session_.timeline().now());
    if (session_.job().reading == Reading::longest) {
        session_.wait_until(end, no_request);
    }
}

Duration Player::mpi_time_outside_collectives() {
    return session_.timeline().usage().mpi - session_.timeline().usage().collectives;
}

Task Player::perform(const event::Free& free) {
    session_.enter();
    session_.free(std::exchange(held_in(free.slot), {}).request);
    return {};
}

Task Player::perform(const event::Cancel& cancel) {
    session_.enter();
    return session_.cancel(held_in(cancel.slot).request);
}

Task Player::perform(const event::Spawn& spawn) {
    if (spawn.is_started_by_call) {
        session_.begin_strand(spawn.strand);
    } else {
        session_.spawn(spawn.strand);
    }
    return {};
}

Task Player::perform(const event::Progress& progress) {
    if (progress.kind == event::Progress::Kind::resume && open_collectives_ == 0) {
        session_.end_strand();
    }
    session_.enter();
    switch (progress.kind) {
    case event::Progress::Kind::settle:
        if (doubts() != nullptr) {
            doubts()->note_failed_poll(session_.timeline().now());
        }
        return session_.settle();
    case event::Progress::Kind::step:
        return session_.has_pending() ? session_.step() : Task{};
    case event::Progress::Kind::detach:
        return session_.wait_for_buffered_sends();
    default:
        return {};
    }
}

Task Player::perform(const event::Communicator& communicator) {
    session_.enter();
    session_.define(communicator);
    session_.post(post::OpenContext{communicator.context});
    return {};
}

Task Player::perform(const event::OneSided& call) {
    session_.enter();
    if (call.call == event::OneSided::Call::create) {
        const Contexts::Context parent = session_.context(call.parent);
        auto& words = session_.job().words;
        using Limits = std::numeric_limits<std::int64_t>;
        words.erase(words.lower_bound({session_.rank(), call.window, Limits::min()}),
                    words.upper_bound({session_.rank(), call.window, Limits::max()}));
        co_await meet(session_, parent.membership, {.for_real_call = true});
        windows_.erase(call.window);
        windows_.try_emplace(call.window, session_, call.window,
                             session_.define({call.window, parent.group->runs}));
        co_return;
    }
    RequestId request = no_request;
    co_await window_of(call).perform(call, request);
    if (call.call == event::OneSided::Call::access && call.has_slot) {
        hold(call.slot, {request});
    } else if (call.call == event::OneSided::Call::free) {
        windows_.erase(call.window);
    }
}

Task Player::perform(const event::Category& category) {
    session_.enter();
    ledger_.enter_category(category.name);
    return {};
}

Task Player::perform(const event::Accounting& accounting) {
    session_.enter();
    ledger_.set_accounting(accounting.on);
    return {};
}

Task Player::perform(const event::SplitByNode& /*split*/) {
    session_.job().splits_by_node = true;
    return {};
}

Task Player::perform(const event::Finish& /*finish*/) {
    session_.enter();
    return {};
}

} // namespace vtime::replaying
