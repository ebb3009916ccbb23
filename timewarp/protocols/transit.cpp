#include "timewarp/protocols/transit.hpp"

namespace vtime {
namespace {

using Kind = Arrival::Kind;

} // namespace

Transit::Transit(const Platform& platform, std::size_t ranks)
    : mpi_{platform.mpi}, noise_{platform.noise}, self_bandwidth_{platform.node.bandwidth},
      flow_bandwidth_{platform.nic.flow_bandwidth}, fabric_{platform, ranks},
      capacities_{mpi_.offload_limit ? fabric_.capacities() : std::vector<Bandwidth>{}},
      network_{platform, fabric_}, inboxes_(ranks), extras_(ranks),
      credits_(ranks), schedule_{ranks} {}

[[gnu::flatten]] bool Transit::send(Rank source, const post::Send& send, Instant now) {
    using post::SendMode;
    Protocol protocol =
        send.mode == SendMode::synchronous ? Protocol::synchronous : Protocol::eager;
    protocol = mpi_.is_eager(send.bytes) ? protocol : Protocol::rendezvous;
    const Duration latency = fabric_.latency(source, send.destination);
    const MessageId id = messages_.add_made([&] {
        return Message{.envelope = {.context = send.context,
                                    .source = source,
                                    .source_in_context = send.source_in_context,
                                    .tag = send.tag,
                                    .bytes = send.bytes,
                                    .sequence = send.sequence,
                                    .payload = send.payload},
                       .destination = send.destination,
                       .request = send.request,
                       .latency = latency,
                       .protocol = protocol,
                       .crosses_network = crosses_network(source, send.destination),
                       .payload_arrived = send.mode == SendMode::control,
                       .wants_clearance = send.wants_clearance};
    });
    const bool sends_payload = protocol != Protocol::rendezvous && send.mode != SendMode::control;
    // In a stream, an eager message is one piece.
    if (!sends_payload || !is_streamed(messages_[id])) {
        send_control(Kind::envelope, id, now);
    }
    if (sends_payload) {
        start_payload(
            id, send.mode == SendMode::after_writes ? SendQueue::writes : SendQueue::eager, now);
    }
    return protocol == Protocol::eager;
}

template <class OneSided>
MessageId Transit::add_one_sided(Rank source, const OneSided& post, Protocol protocol) {
    return messages_.add(
        {.envelope = {.context = post.window, .source = source, .sequence = post.sequence},
         .destination = post.target,
         .request = post.request,
         .latency = fabric_.latency(source, post.target),
         .protocol = protocol,
         .crosses_network = crosses_network(source, post.target)});
}

void Transit::send(Rank source, const post::Access& access, Instant now) {
    using Way = AccessKind;
    const MessageId id =
        add_one_sided(source, access, access.kind == Way::write ? Protocol::write : Protocol::read);
    messages_[id].envelope.bytes = access.written;
    messages_[id].answer_bytes = access.read;
    if (access.ordered && access.written > 0 && access.target != source) {
        messages_[id].is_watched = true;
        ++inboxes_[index_of(access.target)].ordered_writes;
        incoming_writes(access.target).emplace(access.window, source, access.sequence);
    }
    if (access.kind == Way::read) {
        send_control(Kind::request, id, now);
    } else {
        start_payload(id, SendQueue::writes, now);
    }
}

void Transit::send(Rank source, const post::Lock& lock, Instant now) {
    const Protocol protocol = lock.exclusive ? Protocol::exclusive_lock : Protocol::shared_lock;
    send_control(Kind::request, add_one_sided(source, lock, protocol), now);
}

void Transit::send(Rank source, const post::Flush& flush, Instant now) {
    constexpr std::array by_unlock{Protocol::flush, Protocol::unlock_on_request,
                                   Protocol::unlock_with_answer};
    start_payload(add_one_sided(source, flush, by_unlock.at(index_of(flush.unlock))),
                  SendQueue::writes, now);
}

void Transit::notice(Rank rank, MessageId id, Instant now) {
    Message& message = messages_[id];
    message.awaits_progress = false;
    if (observer_ != nullptr) {
        observer_->noticed(rank, now, message.envelope.source, message.envelope.sequence);
    }
}

void Transit::reply(MessageId id, Instant now) {
    Message& message = messages_[id];
    switch (message.protocol) {
    case Protocol::eager:
    case Protocol::write:
        return;
    case Protocol::synchronous:
        return send_control(Kind::complete, id, now);
    case Protocol::rendezvous: {
        if (needs_progress(id) || is_streamed(message)) {
            return send_control(Kind::reply, id, now);
        }
        Arrival reply = arrival_of(Kind::reply, id);
        depart(reply, now, fabric_.latency(message.destination, message.envelope.source));
        return start_payload(id, SendQueue::rendezvous, reply.at);
    }
    case Protocol::shared_lock:
    case Protocol::exclusive_lock:
        send_control(Kind::complete, id, now);
        return discard(id);
    default:
        message.answering = true;
        return start_payload(id, SendQueue::answers, now);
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
    if (const auto* control = std::get_if<ControlId>(&event.transfer.cargo)) {
        add_streamed(queued_controls_[*control], event.at);
        queued_controls_.remove(*control);
    } else if (event.kind == TransferEvent::Kind::buffered) {
        send_off(Kind::complete, std::get<MessageId>(event.transfer.cargo), event.at);
    } else {
        end_payload(std::get<MessageId>(event.transfer.cargo), event.at);
    }
}

void Transit::start_payload(MessageId id, SendQueue queue, Instant ready) {
    const Message& message = messages_[id];
    const Rank poster = message.envelope.source;
    const ByteCount bytes = message.answering ? message.answer_bytes : message.envelope.bytes;
    if (poster == message.destination) {
        // A copy to oneself has no latency. It shares no link, or there would be no lookahead.
        Instant& end = extras_[index_of(poster)].self_copies_end.at(index_of(queue));
        end = after(std::max(end, ready), self_bandwidth_.time_for(static_cast<double>(bytes)));
        return end_payload(id, end);
    }
    const std::uint64_t sequence = message.envelope.sequence;
    const double wire_bytes =
        message.crosses_network ? mpi_.wire_bytes(bytes) * transfer_factor(noise_, poster, sequence)
                                : static_cast<double>(bytes);
    const Rank source = message.answering ? message.destination : poster;
    network_.submit_made([&] {
        return Transfer{.ready = ready,
                        .source = source,
                        .destination = message.answering ? poster : message.destination,
                        .sequence = is_streamed(message) ? next_in_stream(source) : sequence,
                        .bytes = wire_bytes,
                        .cargo = id,
                        .queue = is_streamed(message) ? SendQueue::stream : queue,
                        .crosses_network = message.crosses_network,
                        .reports_buffered = is_buffered(message),
                        .is_answer = message.answering,
                        .post_sequence = sequence};
    });
}

void Transit::end_payload(MessageId id, Instant end) {
    const Protocol protocol = messages_[id].protocol;
    if (std::exchange(messages_[id].is_watched, false)) {
        send_off(Kind::landing, id, end);
    }
    if (is_two_sided(protocol)) {
        if (protocol != Protocol::rendezvous && is_streamed(messages_[id])) {
            send_off(Kind::envelope, id, end);
        }
        send_off(Kind::payload, id, end);
        if (protocol == Protocol::rendezvous && !is_buffered(messages_[id])) {
            send_off(Kind::complete, id, end);
        }
    } else if (protocol != Protocol::write && !messages_[id].answering) {
        send_off(Kind::request, id, end);
    } else {
        send_off(is_access(protocol) ? Kind::access_complete : Kind::complete, id, end);
        if (protocol == Protocol::unlock_with_answer) {
            send_off(Kind::unlock, id, end);
        }
        discard(id);
    }
}

void Transit::send_control(Kind kind, MessageId id, Instant now) {
    if (!is_streamed(messages_[id])) {
        return send_off(kind, id, now);
    }
    const Arrival arrival = arrival_of(kind, id);
    network_.submit_made([&] {
        return Transfer{.ready = now,
                        .source = arrival.other_end(),
                        .destination = arrival.receiver(),
                        .sequence = next_in_stream(arrival.other_end()),
                        .bytes = mpi_.wire_bytes(0),
                        .cargo = queued_controls_.add(arrival),
                        .queue = SendQueue::stream,
                        .crosses_network = true,
                        .is_answer = arrival.is_at_source(),
                        .post_sequence = arrival.sequence};
    });
}

Arrival Transit::arrival_of(Kind kind, MessageId id) const {
    const Message& message = messages_[id];
    return {.at = {},
            .source = message.envelope.source,
            .kind = kind,
            .sequence = message.envelope.sequence,
            .message = id,
            .request = message.request,
            .window = message.envelope.context,
            .destination = message.destination};
}

void Transit::depart(Arrival& arrival, Instant departure, Duration latency) const {
    arrival.at = after(departure, latency);
    if (observer_ != nullptr) {
        observer_->departed(arrival, departure);
    }
}

void Transit::send_off(Kind kind, MessageId id, Instant departure) {
    const Message& message = messages_[id];
    if (is_streamed(message)) {
        return add_streamed(arrival_of(kind, id), departure);
    }
    const bool returns = Arrival::is_at_source(kind);
    const Rank receiver = returns ? message.envelope.source : message.destination;
    const Duration latency =
        returns ? fabric_.latency(message.destination, receiver) : message.latency;
    Inbox& inbox = inboxes_[index_of(receiver)];
    Arrival& arrival = inbox.arrivals.push_made([&] { return arrival_of(kind, id); });
    depart(arrival, departure, latency);
    count_in(inbox, arrival.at);
    if (kind == Kind::payload) {
        schedule_.note_payload(receiver, arrival.at);
    } else if (kind == Kind::envelope && message.protocol == Protocol::eager &&
               !message.payload_arrived) {
        schedule_.note_eager_envelope(receiver, arrival.at);
    } else {
        schedule_.note_arrival(receiver, arrival.at);
    }
}

[[gnu::noinline]] void Transit::add_streamed(Arrival arrival, Instant departure) {
    depart(arrival, departure, fabric_.latency(arrival.other_end(), arrival.receiver()));
    arrival.sender = arrival.other_end();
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
        if (arrival.kind == Kind::envelope || arrival.kind == Kind::payload) {
            prefetch(&messages_[arrival.message]);
        }
    }
}

} // namespace vtime
