#include "timewarp/transit.hpp"

namespace vtime {

Transit::Transit(const Platform& platform, std::size_t ranks)
    : mpi_{platform.mpi},
      self_bandwidth_{platform.node.bandwidth}, fabric_{platform, ranks}, network_{fabric_},
      inboxes_(ranks) {}

bool Transit::send(Rank source, const post::Send& send, Instant now) {
    const bool eager = mpi_.is_eager(send.bytes);
    const MessageId id = messages_.add({.envelope = {.context = send.context,
                                                     .source = source,
                                                     .source_in_context = send.source_in_context,
                                                     .tag = send.tag,
                                                     .bytes = send.bytes,
                                                     .sequence = send.sequence},
                                        .destination = send.destination,
                                        .send_request = send.request,
                                        .synchronous = send.synchronous,
                                        .rendezvous = !eager,
                                        .payload_arrived = false,
                                        .receive_request = {}});
    schedule(Arrival::Kind::envelope, id, after(now, fabric_.latency(source, send.destination)));
    if (eager) {
        start_payload(id, now);
    }
    return eager && !send.synchronous;
}

void Transit::reply(MessageId id, Instant now) {
    const Message& message = messages_[id];
    if (!message.rendezvous && !message.synchronous) {
        return;
    }
    const Instant heard = after(now, fabric_.latency(message.destination, message.envelope.source));
    if (message.rendezvous) {
        start_payload(id, heard);
    } else {
        schedule(Arrival::Kind::send_complete, id, heard);
    }
}

Arrival Transit::take_arrival(Rank rank) {
    auto& arrivals = inboxes_[index_of(rank)].arrivals;
    const Arrival arrival = arrivals.top();
    arrivals.pop();
    --arrivals_due_;
    return arrival;
}

void Transit::step_network() {
    const Instant now = network_.next_event();
    for (const MessageId id : network_.step()) {
        end_payload(id, now);
    }
}

void Transit::start_payload(MessageId id, Instant ready) {
    const Message& message = messages_[id];
    const Envelope& envelope = message.envelope;
    if (envelope.source != message.destination) {
        network_.submit({.ready = ready,
                         .source = envelope.source,
                         .destination = message.destination,
                         .sequence = envelope.sequence,
                         .bytes = envelope.bytes,
                         .message = id,
                         .rendezvous = message.rendezvous});
        return;
    }
    // A copy to oneself has no latency. It shares no link, or there would be no lookahead.
    Instant& end =
        inboxes_[index_of(envelope.source)].self_copies_end.at(message.rendezvous ? 1 : 0);
    end =
        after(std::max(end, ready), self_bandwidth_.time_for(static_cast<double>(envelope.bytes)));
    end_payload(id, end);
}

void Transit::end_payload(MessageId id, Instant end) {
    const Message& message = messages_[id];
    const Instant arrival =
        after(end, fabric_.latency(message.envelope.source, message.destination));
    schedule(Arrival::Kind::payload, id, arrival);
    if (message.rendezvous) {
        schedule(Arrival::Kind::send_complete, id, arrival);
    }
}

void Transit::schedule(Arrival::Kind kind, MessageId id, Instant at) {
    const Message& message = messages_[id];
    const Rank source = message.envelope.source;
    const Rank rank = kind == Arrival::Kind::send_complete ? source : message.destination;
    if (at < next_arrival(rank)) {
        hastened_.push_back(rank);
    }
    ++arrivals_due_;
    inboxes_[index_of(rank)].arrivals.push({.at = at,
                                            .source = source,
                                            .kind = kind,
                                            .sequence = message.envelope.sequence,
                                            .message = id,
                                            .send_request = message.send_request});
}

} // namespace vtime
