// The network's side: what a message adds to its path on the way.
#include "analysis/critical_path/critical_path.hpp"
#include "timewarp/protocols/transit.hpp"

#include <algorithm>

namespace vtime {

void CriticalPath::set_out(Rank from, Rank to, std::uint64_t sequence, RequestId request,
                           Journey::Kind kind) {
    Journey& journey = journeys_[journeys_.add(from, sequence)];
    journey.path = ranks_[index_of(from)].present;
    journey.payload_latency = {};
    journey.sender_ready = journey.path.end();
    journey.out = connections_.open(from, to);
    journey.back =
        kind == Journey::Kind::eager || from == to ? journey.out : connections_.open(to, from);
    journey.request = request;
    journey.kind = kind;
}

void CriticalPath::retire(JourneyId id) {
    const Journey& journey = journeys_[id];
    if (journey.back != journey.out) {
        connections_.close(journey.back);
    }
    connections_.close(journey.out);
    journeys_.remove(id);
}

void CriticalPath::carried(const Carriage& carriage) {
    const JourneyId id = journeys_.find(carriage.poster, carriage.sequence);
    if (id == Journeys::none) { // a synchronous send's acknowledgement, in a stream
        const ConnectionId back = connections_.open(carriage.from, carriage.to);
        connections_[back].bytes += carriage.bytes;
        connections_.close(back);
        return;
    }
    Journey& journey = journeys_[id];
    Connection& connection =
        connections_[carriage.from == carriage.poster ? journey.out : journey.back];
    connection.bytes += carriage.bytes;
    Path& path = journey.path;
    // To queue behind the same pair's bytes is to pay what they paid. With nic.queue, a carriage
    // includes that time.
    const bool is_queued =
        has_queues_ && fabric_.node_of(carriage.from) != fabric_.node_of(carriage.to);
    path.wait_for(connection.latest, is_queued ? carriage.end : carriage.start);
    path.extend(Cost::contention, carriage.start);
    path.extend(Cost::bandwidth,
                std::min(carriage.end, path.end() + connection.alone.time_for(carriage.bytes)));
    path.extend(Cost::contention, carriage.end);
    connection.latest.wait_for(path);
}

Path CriticalPath::up_to_departure(const Journey& journey, const Arrival& arrival,
                                   Instant departure) {
    Path path = journey.path;
    if (path.end() >= departure) {
        return path;
    }
    if (journey.kind == Journey::Kind::lock && arrival.is_at_source()) {
        // A grant waits for an unlock.
        if (const auto unlock = landings_.find({departure, arrival.destination});
            unlock != landings_.end()) {
            request(arrival.source, arrival.request).lateness.until =
                journey.sender_ready + (departure - path.end());
            path.wait_for(unlock->second);
        }
    }
    // No carriage tells of an empty message, a copy to oneself, or a send that fits its buffer.
    const bool is_buffered = journey.kind == Journey::Kind::rendezvous &&
                             arrival.kind == Arrival::Kind::complete && mpi_.send_buffer > 0;
    const bool goes_back = arrival.is_at_source() && !is_buffered;
    path.wait_for(connections_[goes_back ? journey.back : journey.out].latest, departure);
    path.extend(is_buffered || arrival.source == arrival.destination ? Cost::bandwidth
                                                                     : Cost::contention,
                departure);
    return path;
}

void CriticalPath::departed(const Arrival& arrival, Instant departure) {
    using Kind = Arrival::Kind;
    const JourneyId id = journeys_.find(arrival.source, arrival.sequence);
    if (arrival.kind == Kind::complete &&
        (id == Journeys::none || journeys_[id].kind == Journey::Kind::synchronous)) {
        Path& acknowledgement = request(arrival.source, arrival.request).path;
        acknowledgement.extend(Cost::contention, departure);
        acknowledgement.extend(Cost::latency, arrival.at);
        return;
    }
    Journey& journey = journeys_[id];
    Path path = up_to_departure(journey, arrival, departure);
    if (arrival.kind == Kind::payload) {
        journey.path = path; // the send's completion starts from here too
        journey.payload_latency = arrival.at - departure;
        return;
    }
    path.extend(Cost::latency, arrival.at);
    if (arrival.kind == Kind::envelope) {
        journey.envelope = path;
        if (journey.kind == Journey::Kind::rendezvous) {
            journey.path = path;
        }
    } else if (arrival.kind == Kind::reply || arrival.kind == Kind::request) {
        journey.path = path;
        if (journey.kind == Journey::Kind::unlock_on_request) {
            landings_.emplace(std::pair{arrival.at, arrival.destination}, path);
        }
    } else {
        answer(id, arrival, path);
    }
}

// The last arrivals of a journey.
void CriticalPath::answer(JourneyId id, const Arrival& arrival, const Path& path) {
    using Kind = Arrival::Kind;
    if (arrival.kind != Kind::complete) {
        landings_.emplace(std::pair{arrival.at, arrival.receiver()}, path);
    }
    if (arrival.is_at_source() && arrival.request != no_request) {
        request(arrival.source, arrival.request).path = path;
    }
    const Journey::Kind kind = journeys_[id].kind;
    const bool is_last = kind == Journey::Kind::unlock_with_answer
                             ? arrival.kind == Kind::unlock
                             : kind != Journey::Kind::rendezvous && arrival.is_at_source();
    if (is_last) {
        retire(id);
    }
}

void CriticalPath::noticed(Rank rank, Instant at, Rank poster, std::uint64_t sequence) {
    Journey& journey = journeys_[journeys_.find(poster, sequence)];
    journey.path.wait_for(ranks_[index_of(rank)].present, at);
    journey.path.extend(Cost::overhead, at);
    (rank == poster ? journey.sender_ready : request(poster, journey.request).lateness.until) = at;
}

void CriticalPath::reached(Instant horizon) {
    while (!landings_.empty() && landings_.begin()->first.first < horizon) {
        landings_.erase(landings_.begin());
    }
}

} // namespace vtime
