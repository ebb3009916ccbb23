#include "replay/replayed_rank.hpp"

#include "support/input_error.hpp"

#include <fmt/core.h>

namespace vtime::replaying {

ReplayedRank::ReplayedRank(Job& job, Rank rank, RankReader& reader)
    : job_{job}, rank_{rank}, reader_{reader},
      speedups_{reader.cpu_speedup(), job.engine.fabric().location(rank).cpu_speedup},
      timeline_{mpi(), {job.plan.platform.noise, rank}}, contexts_{job.groups, rank,
                                                                   job.engine.ranks()} {
    if (!job.plan.is_on_recorded_platform && job.trace.origin != "simgrid") {
        doubts_ = std::make_unique<RankDoubts>(job.doubts, job.trace, reader, rank, job.reading);
    }
    if (job.observer != nullptr) {
        job.observer->defined(rank, world_context, context(world_context).membership);
        job.observer->defined(rank, self_context,
                              {1, std::make_shared<std::vector<Rank>>(1, rank), nullptr, 0});
    }
}

void ReplayedRank::refuse(std::string_view cause) const {
    throw InputError{fmt::format("{}: rank {} {}", reader_.position(), index_of(rank_), cause)};
}

void ReplayedRank::check(Rank peer) const {
    if (index_of(peer) >= job_.engine.ranks()) {
        refuse(fmt::format("names rank {}, but the trace has {} ranks", index_of(peer),
                           job_.engine.ranks()));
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
    if (job_.observer != nullptr) {
        job_.observer->defined(rank_, communicator.context, defined->membership);
    }
    return *defined;
}

void ReplayedRank::hear(const Notice& notice) {
    if (const auto* matched = std::get_if<notice::Matched>(&notice)) {
        Request& found = request(matched->request);
        found.source = matched->envelope.source;
        found.sequence = matched->envelope.sequence;
        found.bytes = matched->envelope.bytes;
        if (job_.observer != nullptr) {
            job_.observer->matched(rank_, *matched);
        }
    } else if (const auto* completed = std::get_if<notice::Completed>(&notice)) {
        commit(completed->request, completed->at, completed->outcome != notice::Outcome::done);
        last_committed_ = completed->request;
        ++completions_;
        if (job_.observer != nullptr) {
            job_.observer->completed(rank_, *completed);
        }
    } else if (const auto* credit = std::get_if<notice::Credit>(&notice)) {
        send_window_.note(*credit);
    } else {
        release_ = std::get<notice::Released>(notice);
    }
}

void ReplayedRank::compute(const event::Burst& burst) {
    BurstPrices::Price price = price_of(burst);
    if (RankDoubts* const doubts = this->doubts()) {
        price = doubts->adjust(burst, price, timeline_.now());
    }
    if (price.length > Duration{}) {
        spend(Span::Kind::compute, no_request,
              [&] { timeline_.add_burst(price.length, price.sleep); });
    }
}

void ReplayedRank::fail_poll() {
    spend(Span::Kind::overhead, no_request, [this] { timeline_.fail_poll(); });
}

void ReplayedRank::wait_until(Instant instant, RequestId cause) {
    spend(Span::Kind::wait, cause, [&] { timeline_.wait_until(instant); });
}

ReplayedRank::Release ReplayedRank::block(post::Until until, Instant deadline) {
    job_.engine.post(rank_, timeline_.now(), post::Block{until, completions_, deadline});
    posts_since_block_ = 0;
    return {{}, this};
}

Task ReplayedRank::take_turn() {
    static_cast<void>(co_await block(post::Until::own_turn));
    ordered_writes_ = release_.ordered_writes;
}

Reach ReplayedRank::reach_of(Rank peer) const {
    const Fabric& fabric = job_.engine.fabric();
    return fabric.node_of(peer) == fabric.node_of(rank_) ? Reach::within_node
                                                         : Reach::across_network;
}

RequestId ReplayedRank::start(bool is_receive) {
    ++pending_;
    return requests_.add_made([=] { return Request{.is_receive = is_receive}; });
}

RequestId ReplayedRank::post_send(const event::Send& send) {
    check(send.peer);
    const RequestId id = start();
    spend(Span::Kind::overhead, no_request,
          [&] { timeline_.start_send(send.bytes, reach_of(send.peer)); });
    timeline_.count_message(send.bytes);
    if (RankDoubts* const doubts = this->doubts()) {
        doubts->note_send(send.peer, timeline_.now());
    }
    request(id).source = rank_;
    request(id).sequence = timeline_.next_sequence();
    const bool synchronous = send.mode == event::Send::Mode::synchronous;
    post(post::Send{.request = id,
                    .destination = send.peer,
                    .context = send.context,
                    .tag = send.tag,
                    .mode = synchronous ? post::SendMode::synchronous : post::SendMode::standard,
                    .bytes = send.bytes,
                    .sequence = request(id).sequence});
    if (mpi().is_eager(send.bytes) && !synchronous) {
        complete_at_once(id);
    }
    return id;
}

RequestId ReplayedRank::send(const event::Send& send) {
    const RequestId carrier = post_send(send);
    if (send.mode != event::Send::Mode::buffered || is_applied(carrier)) {
        return carrier;
    }
    const RequestId id = start();
    request(id) = request(carrier);
    complete_at_once(id);
    request(carrier).is_buffered = true;
    ++buffered_sends_;
    free(carrier);
    return id;
}

RequestId ReplayedRank::receive(const event::Receive& receive) {
    const RequestId id = start(true);
    if (receive.pattern.source != any_source) {
        check(receive.pattern.source);
    }
    Pattern pattern = receive.pattern;
    pattern.tag = receive.cancelled ? unmatched_tag : pattern.tag;
    request(id).gets_cancelled = receive.cancelled;
    request(id).pattern = receive.pattern;
    request(id).wildcards = receive.wildcards;
    request(id).was_polled = receive.was_polled;
    post(post::Receive{id, pattern});
    return id;
}

Task ReplayedRank::cancel(RequestId id) {
    if (!request(id).gets_cancelled) {
        request(id).cancelled_in_vain_at = timeline_.now();
        co_return;
    }
    if (!is_applied(id)) {
        post(post::Cancel{id});
    }
    if (doubts() != nullptr) {
        RequestId probe = start();
        post(post::Probe{probe, request(id).pattern});
        const Awaited awaited{.requests = {&probe, 1}};
        co_await wait_for_all(awaited);
        if (!is_empty(probe)) {
            doubts()->at(Cause::cancel, "MPI_Cancel").is_unbounded(Sides::both);
        }
        free(probe);
    }
}

// Of a receive or a probe that has its message.
void ReplayedRank::doubt_match(RequestId id, std::string_view call) {
    const Request& found = request(id);
    if (doubts() != nullptr && found.is_receive) {
        doubts()->note_receipt(found.source, timeline_.now());
    }
    if (doubts() == nullptr || is_internal(found.pattern.tag) ||
        !(found.wildcards.source || found.was_polled || found.cancelled_in_vain_at != never)) {
        return;
    }
    const Instant arrival = job_.engine.endpoint(rank_).arrival_for(id);
    if (arrival > found.cancelled_in_vain_at) {
        doubts()->at(Cause::cancel, "MPI_Cancel").is_unbounded(Sides::both);
    }
    if (found.was_polled) {
        doubts()->note_polled("MPI_Iprobe", arrival);
    }
    // One sender's messages keep their order, so an open tag alone leaves no choice.
    if (found.wildcards.source) {
        const Pattern& matched = found.pattern;
        doubts()->note_match(
            call,
            {.accepts =
                 Pattern{matched.context, any_source, found.wildcards.tag ? any_tag : matched.tag},
             .message = {.context = matched.context, .source = found.source, .tag = matched.tag},
             .available = arrival,
             .wait_start = {},
             .wait_end = timeline_.now(),
             .holds_up_sender = !mpi().is_eager(found.bytes),
             .is_probe = !found.is_receive});
    }
}

void ReplayedRank::receive_claimed(RequestId probe) {
    ++pending_;
    request(probe) = {.is_receive = true};
    post(post::ReceiveClaimed{probe});
}

void ReplayedRank::commit(RequestId id, Instant at, bool is_empty) {
    request(id).committed_at = at;
    request(id).is_empty = is_empty;
    request(id).due_before = newest_due_;
    (newest_due_ == no_request ? oldest_due_ : request(newest_due_).due_after) = id;
    newest_due_ = id;
}

void ReplayedRank::complete_at_once(RequestId id) {
    request(id).committed_at = timeline_.now();
    request(id).is_applied = true;
    --pending_;
}

void ReplayedRank::apply(RequestId id) {
    Request& due = request(id);
    wait_until(due.committed_at, id);
    due.is_applied = true;
    (due.due_before == no_request ? oldest_due_ : request(due.due_before).due_after) =
        due.due_after;
    (due.due_after == no_request ? newest_due_ : request(due.due_after).due_before) =
        due.due_before;
    --pending_;
    pending_in_background_ -= due.in_background ? 1 : 0;
    buffered_sends_ -= due.is_buffered ? 1 : 0;
    if (BackgroundOp* const waiter = std::exchange(due.waiter, nullptr)) {
        schedule(*waiter);
    }
    if (due.is_orphan) {
        return recycle(id);
    }
    due.owes_overhead = due.is_receive && !due.is_empty;
    if (due.is_awaited) {
        take(id);
    }
}

void ReplayedRank::take(RequestId id) {
    if (Request& due = request(id); std::exchange(due.owes_overhead, false)) {
        doubt_match(id, "MPI_Recv");
        spend(Span::Kind::overhead, no_request,
              [&] { timeline_.take_receive(due.bytes, reach_of(due.source)); });
    }
}

void ReplayedRank::free(RequestId id) {
    if (Request& freed = request(id); !freed.is_applied) {
        freed.is_orphan = true;
        pending_in_background_ += std::exchange(freed.in_background, true) ? 0 : 1;
        return;
    }
    take(id);
    recycle(id);
}

void ReplayedRank::recycle(RequestId id) {
    if (job_.observer != nullptr) {
        job_.observer->released(rank_, timeline_.now(), id);
    }
    requests_.remove(id);
}

void ReplayedRank::apply_all_committed() {
    while (oldest_due_ != no_request) {
        apply(oldest_due_);
    }
    run_background();
}

} // namespace vtime::replaying
