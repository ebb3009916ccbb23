// The engine's side: what each step of a message adds to its path.
#include "analysis/critical_path/critical_path.hpp"

#include <algorithm>

namespace vtime {
namespace {

Partner partner_of_source(const Message& message) {
    if (is_two_sided(message.protocol)) {
        return is_internal(message.envelope.tag) ? Partner::collective : Partner::receiver;
    }
    return is_lock(message.protocol) ? Partner::lock_holder : Partner::none;
}

} // namespace

void CriticalPath::sent(const Message& message) {
    const Rank source = message.envelope.source;
    RankPaths& sender = ranks_[index_of(source)];
    MessagePaths& paths = grown_to(messages_, message.id);
    paths.path = sender.posts[sender.posts_sent];
    if (++sender.posts_sent == sender.posts.size()) {
        sender.posts.clear();
        sender.posts_sent = 0;
    }
    paths.payload_latency = {};
    paths.sender_ready = paths.path.end();
    connections_.close(std::exchange(paths.out, connections_.open(source, message.destination)));
    connections_.close(std::exchange(paths.back, no_connection));
    if (message.protocol != Protocol::eager) {
        paths.back = connections_.open(message.destination, source);
        if (message.request != no_request) {
            open(source, message.request, Request::Kind::answered, partner_of_source(message))
                .path = paths.path;
        }
    }
}

void CriticalPath::matched_by(const Message& message, RequestId id) {
    MessagePaths& paths = messages_[index_of(message.id)];
    Request& receive = request(message.destination, id);
    receive.lateness.rank = message.envelope.source;
    if (receive.kind == Request::Kind::probe) {
        receive.path.wait_for(paths.arrival);
        receive.lateness.until = paths.sender_ready;
        return explain_polling(message.destination, paths.arrival, receive.lateness);
    }
    receive.message = message.id;
    if (message.protocol != Protocol::eager) {
        Request& send = request(message.envelope.source, message.request);
        send.lateness.rank = message.destination;
        send.lateness.until = std::max(send.lateness.until, receive.path.end());
        // An acknowledgement does not wait for the payload, so its path is kept with its request.
        Path& reply = message.protocol == Protocol::synchronous ? send.path : paths.path;
        reply.wait_for(paths.arrival);
        reply.wait_for(receive.path);
    }
}

void CriticalPath::progressed(const Message& message, Rank rank, Instant at) {
    MessagePaths& paths = messages_[index_of(message.id)];
    paths.path.wait_for(paths.arrival);
    paths.path.wait_for(ranks_[index_of(rank)].present, at);
    paths.path.extend(Cost::overhead, at);
    const Rank source = message.envelope.source;
    (rank == source ? paths.sender_ready : request(source, message.request).lateness.until) = at;
}

// A match and progress are on the path from when they were told.
CriticalPath::MessagePaths& CriticalPath::follow_cause(const Message& message) {
    MessagePaths& paths = messages_[index_of(message.id)];
    if (message.cause == StepCause::arrival || message.cause == StepCause::lock_free) {
        paths.path.wait_for(paths.arrival);
    }
    return paths;
}

void CriticalPath::transferred(const Message& message, MessagePhase /*phase*/,
                               const FlowInterval& interval) {
    if (message.id == no_message) {
        return;
    }
    MessagePaths& paths = follow_cause(message);
    Path& path = paths.path;
    Path& ahead = connections_[interval.from == message.destination ? paths.back : paths.out];
    // To queue behind the same pair's bytes is to pay what they paid.
    path.wait_for(ahead, interval.includes_queueing ? interval.end : interval.start);
    path.extend(Cost::contention, interval.start);
    path.extend(Cost::bandwidth,
                std::min(interval.end, path.end() + interval.uncontended.time_for(interval.bytes)));
    path.extend(Cost::contention, interval.end);
    ahead.wait_for(path);
}

// What no flow interval accounts for: waiting for a lock, an empty message's turn, and copies.
void CriticalPath::wait_to_depart(Path& path, const Message& message, MessagePhase phase,
                                  Instant departure) {
    const MessagePaths& paths = messages_[index_of(message.id)];
    const Rank source = message.envelope.source;
    if (message.cause == StepCause::lock_free) {
        if (const auto unlock = one_sided_arrivals_.find({departure, message.destination});
            unlock != one_sided_arrivals_.end()) {
            request(source, message.request).lateness.until =
                paths.sender_ready + (departure - path.end());
            path.wait_for(unlock->second);
        }
    }
    const bool is_copy = phase == MessagePhase::buffered || source == message.destination;
    path.wait_for(connections_[goes_to_source(phase) && !is_copy ? paths.back : paths.out],
                  departure);
    path.extend(is_copy ? Cost::bandwidth : Cost::contention, departure);
}

void CriticalPath::departed(const Message& message, MessagePhase phase, Instant departure,
                            Instant arrival) {
    using Phase = MessagePhase;
    const Rank source = message.envelope.source;
    if (phase == Phase::acknowledgement) {
        Path& path = request(source, message.request).path;
        path.extend(Cost::contention, departure);
        return path.extend(Cost::latency, arrival);
    }
    MessagePaths& paths = follow_cause(message);
    Path path = paths.path;
    if (path.end() < departure) {
        wait_to_depart(path, message, phase, departure);
    }
    if (phase == Phase::payload) {
        paths.path = path; // the send's completion starts from here too
        paths.payload_latency = arrival - departure;
        return;
    }
    path.extend(Cost::latency, arrival);
    if (phase == Phase::envelope || phase == Phase::clear_to_send || phase == Phase::request) {
        paths.arrival = path;
    } else if (goes_to_source(phase) && message.request != no_request) {
        request(source, message.request).path = path;
    }
    if (phase == Phase::access_complete || phase == Phase::write_visible ||
        phase == Phase::unlock ||
        (phase == Phase::request && message.protocol == Protocol::unlock_on_request)) {
        const Rank receiver = goes_to_source(phase) ? source : message.destination;
        one_sided_arrivals_.emplace(std::pair{arrival, receiver}, path);
    }
}

void CriticalPath::reached(Instant horizon) {
    while (!one_sided_arrivals_.empty() && one_sided_arrivals_.begin()->first.first < horizon) {
        one_sided_arrivals_.erase(one_sided_arrivals_.begin());
    }
}

} // namespace vtime
