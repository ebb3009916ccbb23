#include "timewarp/protocols/transit.hpp"

namespace vtime {

Transit::Transit(const Platform& platform, std::size_t ranks)
    : mpi_{platform.mpi}, noise_{platform.noise}, self_bandwidth_{platform.node.bandwidth},
      flow_bandwidth_{platform.nic.flow_bandwidth}, fabric_{platform, ranks},
      capacities_{mpi_.offload_limit ? fabric_.capacities() : std::vector<Bandwidth>{}},
      network_{platform, fabric_}, inboxes_(ranks), credits_(ranks), schedule_{ranks} {}

void Transit::observe(MessageObserver& observer) {
    observer_ = &observer;
    network_.observe(*this);
}

[[gnu::flatten]] bool Transit::send(Rank source, const post::Send& send, Instant now) {
    using post::SendMode;
    Protocol protocol =
        send.mode == SendMode::synchronous ? Protocol::synchronous : Protocol::eager;
    protocol = mpi_.is_eager(send.bytes) ? protocol : Protocol::rendezvous;
    const MessageId id = messages_.add_made([&] {
        MessageState message{{.envelope = {.context = send.context,
                                           .source = source,
                                           .source_in_context = send.source_in_context,
                                           .tag = send.tag,
                                           .bytes = send.bytes,
                                           .sequence = send.sequence,
                                           .payload = send.payload},
                              .destination = send.destination,
                              .request = send.request,
                              .protocol = protocol}};
        message.payload_arrived = send.mode == SendMode::control;
        message.is_cached = send.is_cached;
        message.wants_clearance = send.wants_clearance;
        return message;
    });
    const MessageState& message = launch(id);
    const bool sends_payload = protocol != Protocol::rendezvous && send.mode != SendMode::control;
    // In a stream, an eager message is one piece.
    if (!sends_payload || !is_streamed(message)) {
        start_control(id, MessagePhase::envelope, now);
    }
    if (sends_payload) {
        start_payload(
            id, send.mode == SendMode::after_writes ? SendQueue::writes : SendQueue::eager, now);
    }
    return protocol == Protocol::eager;
}

MessageState& Transit::launch(MessageId id) {
    MessageState& message = messages_[id];
    message.id = id;
    message.latency = fabric_.latency(message.envelope.source, message.destination);
    message.crosses_network = crosses_network(message.envelope.source, message.destination);
    tell(&MessageObserver::sent, message);
    return message;
}

template <class OneSided>
MessageId Transit::add_one_sided(Rank source, const OneSided& post, Protocol protocol,
                                 ByteCount written) {
    return launch(messages_.add({{.envelope = {.context = post.window,
                                               .source = source,
                                               .bytes = written,
                                               .sequence = post.sequence},
                                  .destination = post.target,
                                  .request = post.request,
                                  .protocol = protocol}}))
        .id;
}

void Transit::send(Rank source, const post::Access& access, Instant now) {
    using Way = AccessKind;
    const MessageId id =
        add_one_sided(source, access, access.kind == Way::write ? Protocol::write : Protocol::read,
                      access.written);
    messages_[id].answer_bytes = access.read;
    if (access.ordered && access.written > 0 && access.target != source) {
        messages_[id].is_watched = true;
        ++inboxes_[index_of(access.target)].ordered_writes;
        incoming_writes(access.target).emplace(access.window, source, access.sequence);
    }
    if (access.kind == Way::read) {
        start_control(id, MessagePhase::request, now);
    } else {
        start_payload(id, SendQueue::writes, now);
    }
}

void Transit::send(Rank source, const post::Lock& lock, Instant now) {
    const Protocol protocol = lock.exclusive ? Protocol::exclusive_lock : Protocol::shared_lock;
    start_control(add_one_sided(source, lock, protocol), MessagePhase::request, now);
}

void Transit::send(Rank source, const post::Flush& flush, Instant now) {
    constexpr std::array by_unlock{Protocol::flush, Protocol::unlock_on_request,
                                   Protocol::unlock_with_answer};
    start_payload(add_one_sided(source, flush, by_unlock.at(index_of(flush.unlock))),
                  SendQueue::writes, now);
}

void Transit::reply(MessageId id, StepCause cause, Instant now) {
    MessageState& message = messages_[id];
    if (message.protocol == Protocol::synchronous) {
        // A copy, since the message may be received and discarded before this has left.
        const MessageId acknowledgement = messages_.add(message);
        messages_[acknowledgement].id = no_message;
        messages_[acknowledgement].cause = cause;
        return start_control(acknowledgement, MessagePhase::acknowledgement, now);
    }
    message.cause = cause;
    if (is_lock(message.protocol)) {
        start_control(id, MessagePhase::grant, now);
    } else if (message.protocol != Protocol::rendezvous) {
        message.answering = true;
        start_payload(id, SendQueue::answers, now);
    } else if (needs_progress(id) || is_streamed(message)) {
        start_control(id, MessagePhase::clear_to_send, now);
    } else {
        // Nothing can delay the payload, so the source need not be visited.
        start_rendezvous_payload(id, StepCause::arrival,
                                 propagate(message, MessagePhase::clear_to_send, now));
    }
}

[[gnu::flatten]] void Transit::step_network(Instant limit) {
    do {
        for (const TransferEvent& event : network_.step()) {
            take(event);
        }
    } while (network_.next_event() < std::min(limit, schedule_.steps().earliest()));
}

void Transit::take(const TransferEvent& event) {
    const Transfer& transfer = event.transfer;
    if (transfer.phase != MessagePhase::payload) {
        end_control(transfer.message, transfer.phase, event.at);
    } else if (event.kind == TransferEvent::Kind::buffered) {
        depart(transfer.message, MessagePhase::buffered, event.at);
    } else {
        end_payload(transfer.message, event.at);
    }
}

void Transit::start_payload(MessageId id, SendQueue queue, Instant ready) {
    const MessageState& message = messages_[id];
    const Rank source = message.envelope.source;
    const ByteCount bytes = message.answering ? message.answer_bytes : message.envelope.bytes;
    if (source == message.destination) {
        // A copy to oneself has no latency. It shares no link, or there would be no lookahead.
        Instant& end = extras_of(source).self_copies_end.at(index_of(queue));
        end = after(std::max(end, ready), self_bandwidth_.time_for(static_cast<double>(bytes)));
        return end_payload(id, end);
    }
    const double wire_bytes =
        message.crosses_network
            ? mpi_.wire_bytes(bytes) * transfer_factor(noise_, source, message.envelope.sequence)
            : static_cast<double>(message.envelope.tag == flag_tag ? 0 : bytes);
    submit(id, MessagePhase::payload, is_streamed(message) ? SendQueue::stream : queue, wire_bytes,
           ready);
}

void Transit::end_payload(MessageId id, Instant end) {
    using enum MessagePhase;
    MessageState& message = messages_[id];
    const Protocol protocol = message.protocol;
    if (std::exchange(message.is_watched, false)) {
        depart(id, write_visible, end);
    }
    if (is_two_sided(protocol)) {
        if (protocol != Protocol::rendezvous && is_streamed(message)) {
            depart(id, envelope, end);
        }
        depart(id, payload, end);
        if (protocol == Protocol::rendezvous && !is_buffered(message)) {
            depart(id, complete, end);
        }
    } else if (protocol != Protocol::write && !message.answering) {
        depart(id, request, end);
    } else {
        const bool is_access = protocol == Protocol::write || protocol == Protocol::read;
        depart(id, is_access ? access_complete : complete, end);
        if (protocol == Protocol::unlock_with_answer) {
            depart(id, unlock, end);
        }
        discard(id);
    }
}

void Transit::start_control(MessageId id, MessagePhase phase, Instant now) {
    if (is_streamed(messages_[id])) {
        submit(id, phase, SendQueue::stream, mpi_.wire_bytes(0), now);
    } else {
        end_control(id, phase, now);
    }
}

void Transit::end_control(MessageId id, MessagePhase phase, Instant end) {
    depart(id, phase, end);
    if (phase == MessagePhase::acknowledgement || phase == MessagePhase::grant) {
        discard(id);
    }
}

void Transit::submit(MessageId id, MessagePhase phase, SendQueue queue, double bytes,
                     Instant ready) {
    const MessageState& message = messages_[id];
    const bool goes_back = message.answering || goes_to_source(phase);
    const Rank from = goes_back ? message.destination : message.envelope.source;
    network_.submit_made([&] {
        // Only a rank's own endpoint adds to its streams, so the host cannot change their order.
        return Transfer{.ready = ready,
                        .source = from,
                        .destination = goes_back ? message.envelope.source : message.destination,
                        .sequence = queue == SendQueue::stream ? extras_of(from).streamed++
                                                               : message.envelope.sequence,
                        .bytes = bytes,
                        .message = id,
                        .phase = phase,
                        .queue = queue,
                        .crosses_network = message.crosses_network,
                        .is_cached = message.is_cached && !message.crosses_network,
                        .reports_buffered = phase == MessagePhase::payload && is_buffered(message)};
    });
}

Instant Transit::propagate(const MessageState& message, MessagePhase phase,
                           Instant departure) const {
    Duration latency = goes_to_source(phase)
                           ? fabric_.latency(message.destination, message.envelope.source)
                           : message.latency;
    if (!mpi_.protocol_latency.is_free() && message.crosses_network &&
        is_two_sided(message.protocol) &&
        (phase == MessagePhase::payload || phase == MessagePhase::complete)) {
        latency += mpi_.protocol_latency.of(message.envelope.bytes);
    }
    const Instant arrival = after(departure, latency);
    tell(&MessageObserver::departed, message, phase, departure, arrival);
    return arrival;
}

Arrival Transit::arrival_of(MessageId id, MessagePhase phase, Instant at) const {
    const MessageState& message = messages_[id];
    return {.at = at,
            .source = message.envelope.source,
            .phase = phase,
            .sequence = message.envelope.sequence,
            .message = id,
            .request = message.request,
            .window = message.envelope.context,
            .destination = message.destination};
}

void Transit::depart(MessageId id, MessagePhase phase, Instant departure) {
    const MessageState& message = messages_[id];
    const Instant at = propagate(message, phase, departure);
    if (is_streamed(message)) {
        return add_streamed(arrival_of(id, phase, at));
    }
    const Rank receiver = goes_to_source(phase) ? message.envelope.source : message.destination;
    Inbox& inbox = inboxes_[index_of(receiver)];
    inbox.arrivals.push_made([&] { return arrival_of(id, phase, at); });
    count_in(inbox, at);
    if (phase == MessagePhase::payload) {
        schedule_.note_payload(receiver, at);
    } else if (phase == MessagePhase::envelope && message.protocol == Protocol::eager &&
               !message.payload_arrived) {
        schedule_.note_eager_envelope(receiver, at);
    } else {
        schedule_.note_arrival(receiver, at);
    }
}

[[gnu::noinline]] void Transit::add_streamed(Arrival arrival) {
    arrival.sender = goes_to_source(arrival.phase) ? arrival.destination : arrival.source;
    arrival.place = streamed_arrivals_++;
    add_arrival(arrival);
}

void Transit::add_arrival(const Arrival& arrival) {
    Inbox& inbox = inboxes_[index_of(arrival.receiver())];
    inbox.arrivals.push_made([&] { return arrival; });
    count_in(inbox, arrival.at);
    schedule_.note_arrival(arrival.receiver(), arrival.at);
}

void Transit::prefetch_arriving_messages(Rank rank) const {
    const std::span<const Arrival> arrivals = inboxes_[index_of(rank)].arrivals.most_items();
    for (const Arrival& arrival : arrivals.first(std::min<std::size_t>(arrivals.size(), 16))) {
        if (arrival.phase == MessagePhase::envelope || arrival.phase == MessagePhase::payload) {
            prefetch(&messages_[arrival.message]);
        }
    }
}

} // namespace vtime
