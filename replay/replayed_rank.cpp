#include "replay/replayed_rank.hpp"

#include "support/input_error.hpp"

#include <fmt/format.h>

namespace vtime::replaying {

ReplayedRank::ReplayedRank(Job& job, Rank rank, RankReader& reader)
    : SimulatedRank{job.engine, job.plan.platform, rank}, job_{job}, reader_{reader},
      speedups_{reader.cpu_speedup(), job.engine.fabric().location(rank).cpu_speedup},
      contexts_{job.groups, rank, job.world} {
    start_doubts();
    if (job.observer != nullptr || doubts_) {
        model_.set_listener(*this);
    }
    if (job.shows_calls) {
        job.observer->defined(rank, world_context, context(world_context).membership);
        job.observer->defined(rank, self_context,
                              {1, std::make_shared<std::vector<Rank>>(1, rank), nullptr, 0});
    }
}

void ReplayedRank::start_doubts() {
    if (!job_.plan.is_on_recorded_platform && job_.trace.origin != "simgrid") {
        doubts_ =
            std::make_unique<RankDoubts>(job_.doubts, job_.trace, reader_, rank(), job_.reading);
    }
}

void ReplayedRank::swap_call_state(CallState& other) {
    std::swap(doubts_, other.doubts);
    std::swap(is_in_collective_, other.is_in_collective);
    timeline_.set_working_set(std::exchange(other.working_set, timeline_.working_set()));
}

void ReplayedRank::refuse(std::string_view cause) const {
    throw InputError{fmt::format("{}: rank {} {}", reader_.position(), index_of(rank()), cause)};
}

void ReplayedRank::check(Rank peer) const {
    if (const std::size_t own = index_of(peer) - index_of(job_.world.first);
        own >= job_.world.count) {
        refuse(fmt::format("names rank {}, but the trace has {} ranks", own, job_.world.count));
    }
}

const Contexts::Context& ReplayedRank::context(ContextId id) {
    const Contexts::Context* const found = contexts_.find(id);
    if (found == nullptr) {
        refuse("uses a communicator that it has not defined");
    }
    return *found;
}

const Contexts::Context& ReplayedRank::define(const event::Communicator& communicator) {
    const Contexts::Context* const defined =
        contexts_.define(communicator.context, communicator.members, communicator.remote_members);
    if (defined == nullptr) {
        refuse("defines a communicator that cannot exist");
    }
    if (job_.shows_calls) {
        job_.observer->defined(rank(), communicator.context, defined->membership);
    }
    return *defined;
}

void ReplayedRank::hear(const Notice& notice) {
    SimulatedRank::hear(notice);
    if (const auto* credit = std::get_if<notice::Credit>(&notice)) {
        send_window_.note(*credit);
    } else if (job_.observer == nullptr) {
        return;
    } else if (const auto* matched = std::get_if<notice::Matched>(&notice);
               matched != nullptr && job_.shows_calls) {
        job_.observer->matched(rank(), *matched);
    } else if (const auto* completed = std::get_if<notice::Completed>(&notice)) {
        job_.observer->completed(rank(), *completed);
    }
}

template <class Action> void ReplayedRank::post_observed(const Action& action) {
    if (job_.observer != nullptr) {
        job_.observer->posted(rank(), {timeline_.now(), action});
    }
    ++posts_since_block_;
    engine_.post(rank(), timeline_.now(), action);
}

void ReplayedRank::post(const Post::Action& action) {
    post_observed(action);
}

void ReplayedRank::send(const post::Send& send) {
    send_window_.note(send, mpi());
    post_observed(send);
}

void ReplayedRank::receive(const post::Receive& receive) {
    post_observed(receive);
}

bool ReplayedRank::block(const post::Block& block, std::span<const RequestId> awaited) {
    posts_since_block_ = 0;
    if (threads_ && threads_->wait(block)) {
        return false;
    }
    return SimulatedRank::block(block, awaited);
}

void ReplayedRank::on_spent(const Span& span) {
    if (job_.observer != nullptr && span.end > span.start) {
        job_.observer->spent(rank(), span);
        has_waited_ |= span.kind == Span::Kind::wait;
    }
}

void ReplayedRank::before_take(RequestId id) {
    if (doubts() != nullptr) {
        doubts()->note_receipt(requests_[id].envelope.source, timeline_.now());
        doubt_match(id, "MPI_Recv");
    }
}

void ReplayedRank::before_remove(RequestId id) {
    if (job_.observer != nullptr) {
        job_.observer->released(rank(), timeline_.now(), id);
    }
}

BurstPrices::Price ReplayedRank::read_price_of(const event::Burst& burst) {
    const BurstPrices::Price price = price_of(burst);
    return doubts() != nullptr ? doubts()->adjust(burst, price, timeline_.now()) : price;
}

void ReplayedRank::compute(const event::Burst& burst) {
    if (const BurstPrices::Price price = read_price_of(burst); price.length > Duration{}) {
        model_.spend(Span::Kind::compute, no_request,
                     [&] { timeline_.add_burst(price.length, price.sleep); });
    }
}

RequestId ReplayedRank::start_send(const event::Send& send) {
    using Mode = event::Send::Mode;
    check(send.peer);
    const post::Send posted{.request = requests_.add(),
                            .destination = send.peer,
                            .context = send.context,
                            .tag = send.tag,
                            .mode = send.mode == Mode::synchronous ? post::SendMode::synchronous
                                                                   : post::SendMode::standard,
                            .bytes = send.bytes};
    RequestId id = posted.request;
    if (send.mode == Mode::buffered && model_.needs_copy(send.bytes)) {
        id = requests_.add();
        model_.send_buffered(id, posted);
    } else {
        model_.send(posted);
    }
    if (RankDoubts* const doubts = this->doubts()) {
        doubts->note_send(send.peer, timeline_.now());
    }
    return id;
}

RequestId ReplayedRank::start_receive(const event::Receive& receive) {
    if (receive.pattern.source != any_source) {
        check(receive.pattern.source);
    }
    const RequestId id = requests_.add();
    Pattern pattern = receive.pattern;
    pattern.tag = receive.cancelled ? unmatched_tag : pattern.tag;
    note_choice(id, {receive.pattern, receive.wildcards, receive.was_polled, receive.cancelled});
    model_.receive({id, pattern});
    return id;
}

void ReplayedRank::receive_claimed(RequestId probe) {
    note_choice(probe, {});
    model_.receive_claimed(probe);
}

void ReplayedRank::note_choice(RequestId id, const Choice& choice) {
    const bool is_open = choice.wildcards.source || choice.was_polled || choice.is_cancelled;
    if (doubts_ && (is_open || index_of(id) < choices_.size())) {
        grown_to(choices_, id) = choice;
    }
}

Task ReplayedRank::cancel(RequestId id, bool succeeded) {
    if (succeeded) {
        model_.cancel(id);
    }
    if (!doubts_ || requests_[id].kind != RequestState::Kind::receive) {
        co_return;
    }
    if (!succeeded) {
        grown_to(choices_, id).cancelled_in_vain_at = timeline_.now();
    } else if (doubts() != nullptr) {
        RequestId probe = model_.start();
        model_.post(post::Probe{probe, choices_[index_of(id)].pattern});
        const Awaited awaited{.requests = {&probe, 1}};
        co_await model_.wait_for_all(awaited);
        if (requests_[probe].outcome == notice::Outcome::done) {
            doubts()->at(Cause::cancel, "MPI_Cancel").is_unbounded(Sides::both);
        }
        model_.free(probe);
    }
}

void ReplayedRank::doubt_probe(RequestId found, const event::Probe& probe, std::string_view call) {
    if (doubts() != nullptr) {
        note_choice(found, {probe.pattern, probe.wildcards, probe.was_polled});
        doubt_match(found, call);
    }
}

// Of a receive or a probe that has its message.
void ReplayedRank::doubt_match(RequestId id, std::string_view call) {
    if (index_of(id) >= choices_.size()) {
        return;
    }
    const Choice& choice = choices_[index_of(id)];
    if (is_internal(choice.pattern.tag) ||
        !(choice.wildcards.source || choice.was_polled || choice.cancelled_in_vain_at != never)) {
        return;
    }
    const Instant arrival = engine_.endpoint(rank()).arrival_for(id);
    if (arrival > choice.cancelled_in_vain_at) {
        doubts()->at(Cause::cancel, "MPI_Cancel").is_unbounded(Sides::both);
    }
    if (choice.was_polled) {
        doubts()->note_polled("MPI_Iprobe", arrival);
    }
    // One sender's messages keep their order, so an open tag alone leaves no choice.
    if (choice.wildcards.source) {
        const Pattern& matched = choice.pattern;
        const Envelope& found = requests_[id].envelope;
        doubts()->note_match(
            call,
            {.accepts =
                 Pattern{matched.context, any_source, choice.wildcards.tag ? any_tag : matched.tag},
             .message = {.context = matched.context, .source = found.source, .tag = matched.tag},
             .available = arrival,
             .wait_start = {},
             .wait_end = timeline_.now(),
             .holds_up_sender = !mpi().is_eager(found.bytes),
             .is_probe = requests_[id].kind != RequestState::Kind::receive});
    }
}

void ReplayedRank::doubt_wait(const event::Wait& wait, std::span<const RequestId> requests) {
    if (doubts() == nullptr || (wait.kind == event::Wait::Kind::all && !wait.was_polled)) {
        return;
    }
    Instant first = never;
    Instant last;
    const auto add = [&](Instant completion) {
        first = std::min(first, completion);
        last = std::max(last, completion);
    };
    for (const RequestId id : requests) {
        add(requests_[id].completes_at);
    }
    for (const BackgroundId id : wait.background_ops) {
        add(background_.finished_at(id));
    }
    const Rank source = requests.empty() ? rank() : requests_[requests.front()].envelope.source;
    doubts()->note_requests(wait, source, std::min(first, last), last, timeline_.now());
}

} // namespace vtime::replaying
