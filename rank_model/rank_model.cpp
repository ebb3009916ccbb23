// The calls that start requests, and the stages that those go through. The commonest are
// flattened, since calls between so many small functions would slow every message.
#include "rank_model/rank_model.hpp"

#include "rank_model/thread_turns.hpp"

#include <boost/container/small_vector.hpp>

namespace vtime {

// Only mpi.local_overhead makes a difference of it.
Reach RankModel::reach_of(Rank peer) const {
    return mpi().local_overhead ? host_.reach_of(peer) : across_network;
}

void RankModel::pay_for_send(ByteCount bytes, Reach reach) {
    spend(Span::Kind::overhead, no_request, [&] { timeline_.start_send(bytes, reach); });
    timeline_.count_message(bytes);
}

void RankModel::pay_for_receive(ByteCount bytes, Reach reach) {
    spend(Span::Kind::overhead, no_request, [&] { timeline_.take_receive(bytes, reach); });
}

void RankModel::pay_for_work(Duration cost) {
    if (cost > Duration{}) {
        spend(Span::Kind::overhead, no_request, [&] { timeline_.spend(cost); });
    }
}

void RankModel::fail_poll() {
    if (threads_ != nullptr) {
        threads_->note_failed_poll();
    } else {
        spend(Span::Kind::overhead, no_request, [this] { timeline_.fail_poll(); });
    }
    if (listener_ != nullptr) {
        listener_->on_failed_poll();
    }
}

RequestId RankModel::start() {
    const RequestId id = requests_.add();
    requests_.start(id, {});
    return id;
}

[[gnu::flatten]] void RankModel::send(const post::Send& send, RequestState::Kind kind) {
    requests_.start(send.request, kind);
    if (send.tag != flag_tag) {
        pay_for_send(send.bytes, reach_of(send.destination));
    }
    post::Send numbered = send;
    numbered.sequence = timeline_.next_sequence();
    numbered.is_cached = timeline_.fits_cache(send.bytes);
    requests_[send.request].envelope = {.context = send.context,
                                        .source = rank_,
                                        .source_in_context = send.source_in_context,
                                        .tag = send.tag,
                                        .bytes = send.bytes,
                                        .sequence = numbered.sequence};
    post(numbered);
    if (mpi().is_eager(send.bytes) && send.mode != post::SendMode::synchronous) {
        complete_at_once(send.request);
    }
}

void RankModel::send_buffered(RequestId id, const post::Send& copy) {
    send(copy, RequestState::Kind::buffered_send);
    requests_.start(id, {});
    requests_[id].envelope = requests_[copy.request].envelope;
    complete_at_once(id);
    free(copy.request);
}

void RankModel::receive(const post::Receive& receive) {
    requests_.start(receive.request, RequestState::Kind::receive);
    post(receive);
}

void RankModel::receive_claimed(RequestId found) {
    requests_.start(found, RequestState::Kind::receive);
    post(post::ReceiveClaimed{found});
}

// As in Open MPI's own PMLs, a send is never cancelled.
void RankModel::cancel(RequestId id) {
    if (requests_[id].kind == RequestState::Kind::receive && !requests_[id].is_applied) {
        post(post::Cancel{id});
    }
}

Task RankModel::probe(const post::Probe& probe, RequestId& found) {
    found = no_request;
    return !requests_.has_background_work() && would_fail(probe) ? Task{}
                                                                 : ask_engine(probe, found);
}

// A probe that has failed is known to fail again for a while.
bool RankModel::would_fail(const post::Probe& probe) const {
    return !probe.waits && std::ranges::any_of(failed_probes_, [&](const FailedProbe& failed) {
        return failed.pattern == probe.pattern && timeline_.now() < failed.until;
    });
}

Task RankModel::ask_engine(post::Probe probe, RequestId& found) {
    constexpr std::size_t most_remembered = 256;
    if (!probe.waits && requests_.has_background_work()) {
        co_await settle();
    }
    if (would_fail(probe)) {
        co_return;
    }
    probe.request = start();
    post(probe);
    const Awaited awaited{.requests = {&probe.request, 1}};
    co_await wait_for_all(awaited);
    if (requests_[probe.request].outcome == notice::Outcome::done) {
        found = probe.request;
        co_return;
    }
    free(probe.request);
    std::erase_if(failed_probes_,
                  [this](const FailedProbe& failed) { return failed.until <= timeline_.now(); });
    if (failed_probes_.size() < most_remembered) {
        failed_probes_.push_back({probe.pattern, quiet_until_});
    }
}

void RankModel::complete_at_once(RequestId id) {
    requests_.complete(id, timeline_.now());
    if (listener_ != nullptr) {
        listener_->after_apply(id);
    }
}

// The host and the listener may add requests, so no reference is kept across a call of theirs.
void RankModel::apply(RequestId id) {
    if (requests_[id].is_applied || !requests_[id].is_committed()) {
        return;
    }
    if (listener_ != nullptr) {
        listener_->before_apply(id);
    }
    wait_until(requests_[id].completes_at, id);
    if (requests_.apply(id).in_background) {
        host_.wake_background(id);
    }
    if (requests_[id].is_awaited) {
        take(id);
    }
    if (listener_ != nullptr) {
        listener_->after_apply(id);
    }
    if (requests_[id].is_orphan) {
        remove(id);
    }
}

void RankModel::apply_all_due() {
    // The listener may run background operations, which must not see half of the requests applied.
    for (RequestId id = requests_.oldest_due(); listener_ != nullptr && id != no_request;
         id = requests_[id].later) {
        listener_->before_apply(id);
    }
    while (requests_.oldest_due() != no_request) {
        apply(requests_.oldest_due());
    }
    host_.run_background();
}

void RankModel::take(RequestId id) {
    if (std::exchange(requests_[id].owes_overhead, false)) {
        if (listener_ != nullptr) {
            listener_->before_take(id);
        }
        const Envelope& message = requests_[id].envelope;
        if (message.tag != flag_tag) {
            pay_for_receive(message.bytes, reach_of(message.source));
        }
    }
}

[[gnu::flatten]] void RankModel::take_in_turn(std::span<const RequestId> requests) {
    for (const RequestId id : requests) {
        apply(id);
        take(id);
    }
}

// Timing rule 5: in the order of completion, since each receive costs an overhead and the clock
// moves on.
void RankModel::take_those_due(std::span<const RequestId> requests) {
    if (requests.size() == 1 || (mpi().recv_overhead.is_free() && !mpi().local_overhead)) {
        return take_in_turn(requests);
    }
    boost::container::small_vector<RequestId, 32> due;
    std::ranges::copy_if(requests, std::back_inserter(due),
                         [this](RequestId id) { return requests_[id].is_committed(); });
    std::sort(due.begin(), due.end(), [this](RequestId left, RequestId right) {
        return requests_[left].order() < requests_[right].order();
    });
    take_in_turn({due.data(), due.size()});
}

[[gnu::flatten]] void RankModel::free(RequestId id) {
    if (requests_[id].is_applied) {
        take(id);
        remove(id);
    } else {
        requests_[id].is_orphan = true;
        requests_.move_to_background(id);
    }
}

void RankModel::remove(RequestId id) {
    if (listener_ != nullptr) {
        listener_->before_remove(id);
    }
    requests_.remove(id);
}

} // namespace vtime
