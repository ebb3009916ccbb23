#include "timewarp/kernel/endpoint.hpp"

#include "timewarp/protocols/send_window.hpp"

#include <stdexcept>

namespace vtime {

void Endpoint::throw_broken_promise() {
    throw std::logic_error{"internal error: a rank posted earlier than it had promised"};
}

[[gnu::flatten]] void Endpoint::take_steps(Instant limit) {
    for (;;) {
        const Instant next_arrival = transit_->next_arrival(rank_);
        const Instant own = own_next();
        if (next_arrival <= own && next_arrival < limit) {
            take(transit_->take_arrival(rank_));
            ++arrivals_;
            if (wakes_on_arrival()) {
                wake_at_ = next_arrival;
            }
        } else if (own < limit && running() && !posts_.empty()) {
            std::visit([&](const auto& action) { take(action, own); }, posts_.front().action);
            posts_.pop();
        } else {
            return;
        }
    }
}

// With a request pending, an arrival that is yet to come could complete it before the release.
// Without mpi.async_progress, a wait also answers the rendezvous that have arrived by then.
bool Endpoint::take_from_backlog() {
    while (running() && !posts_.empty() && pending_ == 0 && transit_->mpi().async_progress &&
           is_certain(posts_.front().action)) {
        const Post& post = posts_.front();
        std::visit([&](const auto& action) { take(action, post.at); }, post.action);
        posts_.pop();
        if (!running()) {
            return true;
        }
    }
    has_backlog_ = queues_.has_many_messages();
    return false;
}

bool Endpoint::is_certain(const Post::Action& action) {
    if (const auto* receive = std::get_if<post::Receive>(&action)) {
        const MessageId id = queues_.find_message(receive->pattern);
        return id != no_message && transit_->message(id).protocol == Protocol::eager &&
               transit_->message(id).payload_arrived;
    }
    const auto* block = std::get_if<post::Block>(&action);
    return block != nullptr ? block->until == post::Until::all_awaited
                            : std::holds_alternative<post::Await>(action);
}

void Endpoint::prefetch_queues() const {
    prefetch<Post>(posts_.items());
    prefetch(std::span{requests_});
    transit_->prefetch_arrivals(rank_);
}

void Endpoint::prefetch_messages() const {
    const std::span<const Post> posts = posts_.items();
    for (const Post& post : posts.first(std::min<std::size_t>(posts.size(), 16))) {
        if (const auto* send = std::get_if<post::Send>(&post.action)) {
            transit_->prefetch_inbox(send->destination);
        }
    }
    transit_->prefetch_arriving_messages(rank_);
}

void Endpoint::release(Instant quiet_until, Instant turn_until) {
    state_ = State::running;
    clock_ = std::exchange(wake_at_, never);
    ++block_number_;
    awaited_ = awaited_complete_ = 0;
    // After a turn, there may be something that the next poll must progress.
    quiet_until = stalled_.empty() ? quiet_until : clock_;
    sink_->notify(rank_,
                  notice::Released{clock_, quiet_until, turn_until, transit_->ordered_writes(rank_),
                                   std::exchange(drove_rendezvous_, false)});
}

std::vector<PendingOperation> Endpoint::pending_operations() const {
    std::vector<PendingOperation> operations;
    for (const Request& request : requests_) {
        if (request.pending && (awaited_ == 0 || request.awaited_in == block_number_)) {
            operations.push_back(request.operation);
        }
    }
    return operations;
}

void Endpoint::take(const post::Send& send, Instant now) {
    if (!transit_->send(rank_, send, now)) {
        open(
            send.request,
            {PendingOperation::Kind::send, {send.context, send.destination, send.tag}, send.bytes});
    }
}

void Endpoint::take(const post::Receive& receive, Instant now) {
    open(receive.request, {PendingOperation::Kind::receive, receive.pattern});
    if (const MessageId message = queues_.take_message(receive.pattern); message != no_message) {
        match(receive.request, message, now);
    } else {
        queues_.add_receive(receive.request, receive.pattern);
    }
}

void Endpoint::take(const post::Probe& probe, Instant now) {
    open(probe.request, {PendingOperation::Kind::probe, probe.pattern});
    if (try_probe(probe, now)) {
        return;
    }
    if (probe.waits) {
        waiting_probes_.push_back(probe);
    } else {
        complete(probe.request, now, notice::Outcome::nothing_found);
    }
}

void Endpoint::take(const post::ReceiveClaimed& receive, Instant now) {
    const Request probe = requests_.at(index_of(receive.request));
    open(receive.request, {PendingOperation::Kind::receive, probe.operation.peer});
    match(receive.request, probe.claimed, now);
}

void Endpoint::take(const post::Cancel& cancel, Instant now) {
    if (queues_.withdraw_receive(cancel.request)) {
        complete(cancel.request, now, notice::Outcome::cancelled);
    }
}

void Endpoint::take(const post::OpenContext& open, Instant /*now*/) {
    queues_.drop_messages(open.context);
}

void Endpoint::take(const post::Await& await, Instant /*now*/) {
    Request& request = requests_.at(index_of(await.request));
    if (std::exchange(request.awaited_in, block_number_) != block_number_) {
        ++awaited_;
        awaited_complete_ += request.pending ? 0 : 1;
    }
}

void Endpoint::take(const post::Block& block, Instant now) {
    if (block.awaited != no_request) {
        take(post::Await{block.awaited}, now);
    }
    state_ = State::blocked;
    block_ = block;
    wake_at_ = block.deadline;
    make_progress(now);
    wake_if_satisfied(now);
}

void Endpoint::take(const post::Finish& /*finish*/, Instant now) {
    state_ = State::finished;
    make_progress(now);
}

// Whether a rank asks for its turn depends on the host, so that must not count.
bool Endpoint::is_progressing() const {
    return finished() || (state_ == State::blocked && block_.until != post::Until::own_turn &&
                          block_.until != post::Until::any_arrival);
}

void Endpoint::make_progress(Instant now) {
    if (!is_progressing()) {
        return;
    }
    for (const auto& [phase, id] : stalled_) {
        MessageState& message = transit_->message(id);
        message.awaits_progress = false;
        transit_->tell(&MessageObserver::progressed, message, rank_, now);
        if (phase == MessagePhase::clear_to_send) {
            transit_->start_rendezvous_payload(id, StepCause::progress, now);
        } else if (message.receive_request != no_request) {
            transit_->reply(id, StepCause::progress, now);
        }
    }
    drove_rendezvous_ = !stalled_.empty();
    stalled_.clear();
}

void Endpoint::take_clear_to_send(MessageId id, Instant now) {
    if (transit_->needs_progress(id) && !is_progressing()) {
        stalled_.emplace_back(MessagePhase::clear_to_send, id);
    } else {
        transit_->start_rendezvous_payload(id, StepCause::arrival, now);
    }
}

void Endpoint::take(const Arrival& arrival) {
    switch (arrival.phase) {
    case MessagePhase::envelope:
        return take_envelope(arrival.message, arrival.at);
    case MessagePhase::payload:
        transit_->message(arrival.message).payload_arrived = true;
        return deliver_if_ready(arrival.message, arrival.at);
    case MessagePhase::request:
        return take_request(arrival.message, arrival.at);
    case MessagePhase::unlock:
        one_sided_.made().locks.release(arrival.window);
        return send_grants(arrival.at);
    case MessagePhase::write_visible:
        return finish_incoming_write(arrival);
    case MessagePhase::clear_to_send:
        return take_clear_to_send(arrival.message, arrival.at);
    case MessagePhase::access_complete:
        return finish_access(arrival);
    case MessagePhase::acknowledgement:
    case MessagePhase::grant:
    case MessagePhase::buffered:
    case MessagePhase::complete:
        return complete(arrival.request, arrival.at, arrival.outcome);
    }
}

void Endpoint::take_envelope(MessageId id, Instant now) {
    if (transit_->needs_progress(id) && !is_progressing()) {
        transit_->message(id).awaits_progress = true;
        stalled_.emplace_back(MessagePhase::envelope, id);
    }
    transit_->message(id).envelope_arrived_at = now;
    const Envelope& envelope = transit_->message(id).envelope;
    if (const RequestId receive = queues_.take_receive(envelope); receive != no_request) {
        match(receive, id, now);
        return;
    }
    queues_.add_message(id, envelope);
    has_backlog_ = queues_.has_many_messages();
    if (!waiting_probes_.empty()) {
        std::erase_if(waiting_probes_, [&](const post::Probe& probe) {
            return probe.pattern.accepts(envelope) && try_probe(probe, now);
        });
    }
}

void Endpoint::open(RequestId id, const PendingOperation& operation) {
    grown_to(requests_, id) = {.operation = operation, .pending = true};
    ++pending_;
}

void Endpoint::match(RequestId id, MessageId message_id, Instant now) {
    MessageState& message = transit_->message(message_id);
    message.receive_request = id;
    tell_match(id, message);
    if (message.wants_clearance) {
        sink_->notify(message.envelope.source, notice::ClearToSend{message.envelope.sequence});
    }
    if (message.protocol != Protocol::eager && !message.awaits_progress) {
        transit_->reply(message_id, StepCause::match, now);
    }
    deliver_if_ready(message_id, now);
}

void Endpoint::tell_match(RequestId id, const MessageState& message) {
    requests_[index_of(id)].envelope_arrived_at = message.envelope_arrived_at;
    transit_->tell(&MessageObserver::matched_by, message, id);
    sink_->notify(rank_, notice::Matched{id, message.envelope});
}

void Endpoint::deliver_if_ready(MessageId id, Instant now) {
    const MessageState& message = transit_->message(id);
    if (message.payload_arrived && message.receive_request != no_request) {
        complete(message.receive_request, now);
        if (message.protocol == Protocol::eager) {
            give_credit(message.envelope);
        }
        transit_->discard(id);
    }
}

void Endpoint::give_credit(const Envelope& received) {
    ByteCount& credit = transit_->credit_of(received.source);
    credit += SendWindow::weight_of(received.bytes);
    if (credit >= SendWindow::credit_step) {
        sink_->notify(received.source, notice::Credit{std::exchange(credit, 0)});
    }
}

bool Endpoint::try_probe(const post::Probe& probe, Instant now) {
    const MessageId found =
        probe.claims ? queues_.take_message(probe.pattern) : queues_.find_message(probe.pattern);
    if (found == no_message) {
        return false;
    }
    requests_[index_of(probe.request)].claimed = found;
    tell_match(probe.request, transit_->message(found));
    complete(probe.request, now);
    return true;
}

void Endpoint::complete(RequestId id, Instant now, notice::Outcome outcome) {
    Request& request = requests_[index_of(id)];
    request.pending = false;
    --pending_;
    ++completions_;
    awaited_complete_ += request.awaited_in == block_number_ ? 1 : 0;
    sink_->notify(rank_, notice::Completed{id, outcome, now});
    wake_if_satisfied(now);
}

void Endpoint::wake_if_satisfied(Instant now) {
    using post::Until;
    if (state_ != State::blocked) {
        return;
    }
    const bool satisfied =
        block_.until == Until::now || block_.until == Until::own_turn ||
        (block_.until == Until::all_awaited && awaited_complete_ == awaited_) ||
        ((block_.until == Until::any_completion || block_.until == Until::any_news) &&
         completions_ > block_.completions_seen);
    if (satisfied) {
        wake_at_ = std::min(wake_at_, now);
    }
}

} // namespace vtime
