// An endpoint as the origin and as the target of one-sided operations.
#include "timewarp/kernel/endpoint.hpp"

namespace vtime {

using Pending = PendingOperation::Kind;

void Endpoint::take(const post::Access& access, Instant now) {
    if (access.request != no_request) {
        open(access.request, {Pending::access, {access.window, access.target}});
    }
    ++one_sided_.made().accesses[{access.window, access.target}];
    transit_->send(rank_, access, now);
}

void Endpoint::take(const post::Drain& drain, Instant now) {
    open(drain.request, {Pending::access, {drain.window, drain.target}});
    one_sided_.made().drains.push_back(drain);
    complete_drains_due(now);
}

void Endpoint::take(const post::AwaitWrites& await, Instant now) {
    open(await.request, {Pending::access, {await.window, rank_}});
    Transit::Writes writes = transit_->incoming_writes(rank_);
    std::erase_if(writes, [&](const auto& write) { return std::get<0>(write) != await.window; });
    if (writes.empty()) {
        complete(await.request, now);
    } else {
        one_sided_.made().awaited_writes[await.request] = std::move(writes);
    }
}

void Endpoint::finish_incoming_write(const Arrival& arrival) {
    const std::tuple write{arrival.window, arrival.source, arrival.sequence};
    transit_->incoming_writes(rank_).erase(write);
    auto& awaited = one_sided_.made().awaited_writes;
    for (auto each = awaited.begin(); each != awaited.end();) {
        if (each->second.erase(write) != 0 && each->second.empty()) {
            complete(each->first, arrival.at);
            each = awaited.erase(each);
        } else {
            ++each;
        }
    }
}

void Endpoint::take(const post::Lock& lock, Instant now) {
    open(lock.request, {Pending::lock, {lock.window, lock.target}});
    transit_->send(rank_, lock, now);
}

void Endpoint::take(const post::Flush& flush, Instant now) {
    open(flush.request, {Pending::access, {flush.window, flush.target}});
    transit_->send(rank_, flush, now);
}

void Endpoint::take(const post::Barrier& barrier, Instant now) {
    open(barrier.request, {Pending::barrier, {}});
    transit_->enter(rank_, barrier, now);
}

void Endpoint::take_request(MessageId id, Instant now) {
    const Protocol protocol = transit_->message(id).protocol;
    const ContextId window = transit_->message(id).envelope.context;
    if (is_lock(protocol)) {
        one_sided_.made().locks.request(window, id, protocol == Protocol::exclusive_lock);
    } else {
        transit_->reply(id, StepCause::arrival, now);
    }
    if (protocol == Protocol::unlock_on_request) {
        one_sided_.made().locks.release(window);
    }
    send_grants(now);
}

void Endpoint::send_grants(Instant now) {
    for (const MessageId request : one_sided_.made().locks.granted()) {
        transit_->reply(request, StepCause::lock_free, now);
    }
    one_sided_.made().locks.granted().clear();
}

void Endpoint::finish_access(const Arrival& arrival) {
    const auto count = one_sided_.made().accesses.find({arrival.window, arrival.destination});
    if (--count->second == 0) {
        one_sided_.made().accesses.erase(count);
    }
    if (arrival.request != no_request) {
        complete(arrival.request, arrival.at);
    }
    complete_drains_due(arrival.at);
}

void Endpoint::complete_drains_due(Instant now) {
    const auto& accesses = one_sided_.made().accesses;
    std::erase_if(one_sided_.made().drains, [&](const post::Drain& drain) {
        const bool any = drain.target == any_source;
        const auto next = accesses.lower_bound({drain.window, any ? Rank{0} : drain.target});
        const bool is_due = next == accesses.end() || next->first.first != drain.window ||
                            (!any && next->first.second != drain.target);
        if (is_due) {
            complete(drain.request, now);
        }
        return is_due;
    });
}

} // namespace vtime
