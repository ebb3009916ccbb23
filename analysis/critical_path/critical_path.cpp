// The ranks' side: posts, completions and waits.
#include "analysis/critical_path/critical_path.hpp"

#include <algorithm>
#include <utility>

namespace vtime {

CriticalPath::CriticalPath(const Platform& platform, const Fabric& fabric, std::size_t ranks)
    : mpi_{platform.mpi}, has_queues_{platform.nic.queue.has_value()}, fabric_{fabric},
      connections_{platform, fabric, ranks}, ranks_(ranks) {}

void CriticalPath::posted(Rank rank, const Post& post) {
    ranks_[index_of(rank)].present.extend(Cost::overhead, post.at);
    std::visit([&](const auto& action) { take(rank, action); }, post.action);
}

void CriticalPath::open(Rank rank, RequestId id, Request::Kind kind, Partner partner) {
    if (id == no_request) {
        return;
    }
    RankPaths& paths = ranks_[index_of(rank)];
    if (index_of(id) >= paths.requests.size()) {
        paths.requests.resize(index_of(id) + 1);
    }
    request(rank, id) = {.path = paths.present, .lateness = {partner}, .kind = kind};
}

void CriticalPath::take(Rank rank, const post::Send& send) {
    using Kind = Journey::Kind;
    const Kind small = send.mode == post::SendMode::synchronous ? Kind::synchronous : Kind::eager;
    const Kind kind = mpi_.is_eager(send.bytes) ? small : Kind::rendezvous;
    if (kind != Kind::eager) {
        open(rank, send.request, Request::Kind::answered,
             is_internal(send.tag) ? Partner::collective : Partner::receiver);
    }
    set_out(rank, send.destination, send.sequence, send.request, kind);
}

void CriticalPath::take(Rank rank, const post::Receive& receive) {
    open(rank, receive.request, Request::Kind::receive,
         is_internal(receive.pattern.tag) ? Partner::collective : Partner::sender);
}

void CriticalPath::take(Rank rank, const post::Probe& probe) {
    open(rank, probe.request, Request::Kind::probe, Partner::sender);
}

void CriticalPath::take(Rank rank, const post::ReceiveClaimed& receive) {
    open(rank, receive.request, Request::Kind::receive, Partner::sender);
}

void CriticalPath::take(Rank rank, const post::Access& access) {
    open(rank, access.request, Request::Kind::answered, Partner::none);
    set_out(rank, access.target, access.sequence, access.request, Journey::Kind::access);
}

void CriticalPath::take(Rank rank, const post::Drain& drain) {
    open(rank, drain.request, Request::Kind::drain, Partner::none);
}

void CriticalPath::take(Rank rank, const post::AwaitWrites& absorb) {
    open(rank, absorb.request, Request::Kind::drain, Partner::none);
}

void CriticalPath::take(Rank rank, const post::Lock& lock) {
    open(rank, lock.request, Request::Kind::answered, Partner::lock_holder);
    set_out(rank, lock.target, lock.sequence, lock.request, Journey::Kind::lock);
}

void CriticalPath::take(Rank rank, const post::Flush& flush) {
    using Kind = Journey::Kind;
    constexpr std::array by_unlock{Kind::access, Kind::unlock_on_request, Kind::unlock_with_answer};
    open(rank, flush.request, Request::Kind::answered, Partner::none);
    set_out(rank, flush.target, flush.sequence, flush.request,
            by_unlock.at(index_of(flush.unlock)));
}

void CriticalPath::take(Rank rank, const post::Barrier& barrier) {
    open(rank, barrier.request, Request::Kind::barrier, Partner::collective);
    const auto entry = barriers_.try_emplace({barrier.context, barrier.first_member}).first;
    Gathering& gathering = entry->second;
    gathering.members.emplace_back(rank, barrier.request);
    gathering.last_entry.wait_for(ranks_[index_of(rank)].present);
    if (barrier.kind == post::Barrier::Kind::in_network &&
        fabric_.node_of(rank) != fabric_.node_of(barrier.first_member)) {
        const ConnectionId id = connections_.open(barrier.first_member, rank);
        gathering.transfer = std::max(
            gathering.transfer, connections_[id].alone.time_for(mpi_.wire_bytes(barrier.bytes)));
        connections_.close(id);
    }
    if (gathering.members.size() < barrier.members) {
        return;
    }
    for (const auto& [member, id] : gathering.members) {
        Request& entered = request(member, id);
        entered.path = gathering.last_entry;
        entered.lateness.until = entered.path.end();
        entered.path.add(Cost::bandwidth, gathering.transfer);
    }
    barriers_.erase(entry);
}

// A poll loop hears of its message only after the span in which that arrived.
void CriticalPath::explain_polling(Rank rank, const Path& cause, Lateness lateness) {
    RankPaths& paths = ranks_[index_of(rank)];
    const Instant now = paths.present.end();
    if (cause.end() <= paths.polling_since || cause.end() > now) {
        return;
    }
    paths.polling_since = cause.end();
    paths.present = cause;
    paths.present.extend(Cost::overhead, now);
    paths.lateness.take_later(lateness);
}

void CriticalPath::matched(Rank rank, const notice::Matched& matched) {
    const JourneyId id = journeys_.find(matched.envelope.source, matched.envelope.sequence);
    Journey& journey = journeys_[id];
    Request& receive = request(rank, matched.request);
    if (receive.kind == Request::Kind::probe) {
        receive.path.wait_for(journey.envelope);
        receive.lateness.until = journey.sender_ready;
        return explain_polling(rank, journey.envelope, receive.lateness);
    }
    receive.message = id;
    if (journey.kind == Journey::Kind::eager) {
        return;
    }
    Request& send = request(matched.envelope.source, journey.request);
    send.lateness.until = std::max(send.lateness.until, receive.path.end());
    if (journey.kind == Journey::Kind::rendezvous) {
        journey.path.wait_for(receive.path);
    } else {
        // The acknowledgement does not wait for the payload, and may outlive it.
        send.path = journey.envelope;
        send.path.wait_for(receive.path);
    }
}

void CriticalPath::completed(Rank rank, const notice::Completed& completed) {
    Request& done = request(rank, completed.request);
    const Instant known = done.path.end();
    if (done.message != Journeys::none) {
        Journey& journey = journeys_[done.message];
        journey.path.add(Cost::latency, journey.payload_latency);
        done.path.wait_for(journey.path);
        done.path.wait_for(journey.envelope);
        done.lateness.until = journey.sender_ready;
        retire(std::exchange(done.message, Journeys::none));
    } else if (done.kind == Request::Kind::drain) {
        if (const auto landing = landings_.find({completed.at, rank}); landing != landings_.end()) {
            done.path.wait_for(landing->second);
        }
    } else if (done.kind == Request::Kind::barrier) {
        done.path.extend(Cost::latency, completed.at);
    }
    // What completes as it is posted has kept nobody waiting.
    if (done.kind == Request::Kind::answered || completed.at > known) {
        explain_polling(rank, done.path, done.lateness);
    }
}

void CriticalPath::spent(Rank rank, const Span& span) {
    RankPaths& paths = ranks_[index_of(rank)];
    if (span.kind != Span::Kind::wait) {
        paths.polling_since = never;
    } else if (span.cause == no_request) {
        paths.polling_since = std::min(paths.polling_since, span.start);
    } else {
        const Request& cause = request(rank, span.cause);
        paths.present.wait_for(cause.path, span.end);
        paths.polling_since = paths.present.end();
        paths.lateness.take_later(cause.lateness);
    }
    // What is left of a wait is a poll's overshoot, or an interruption.
    paths.present.extend(span.kind == Span::Kind::compute ? Cost::compute : Cost::overhead,
                         span.end);
}

// An eager send may get the number next, and says nothing of a partner.
void CriticalPath::released(Rank rank, RequestId id) {
    if (RankPaths& paths = ranks_[index_of(rank)]; index_of(id) < paths.requests.size()) {
        paths.lateness.take_later(std::exchange(request(rank, id).lateness, {}));
    }
}

Path CriticalPath::longest() const {
    Path path;
    for (const RankPaths& rank : ranks_) {
        path.wait_for(rank.present);
    }
    return path;
}

} // namespace vtime
