// An endpoint as the origin and as the target of one-sided operations.
#include "timewarp/kernel/endpoint.hpp"

namespace vtime {

using Pending = PendingOperation::Kind;

Endpoint::OneSided& Endpoint::one_sided() {
    if (!one_sided_) {
        one_sided_ = std::make_unique<OneSided>();
    }
    return *one_sided_;
}

void Endpoint::take(const post::Access& access, Instant now) {
    if (access.request != no_request) {
        open(access.request, {Pending::access, {access.window, access.target}});
    }
    ++one_sided().accesses[{access.window, access.target}];
    transit_->send(rank_, access, now);
}

void Endpoint::take(const post::Drain& drain, Instant now) {
    open(drain.request, {Pending::access, {drain.window, drain.target}});
    one_sided().drain = drain;
    complete_drain_if_due(now);
}

void Endpoint::take(const post::AwaitWrites& await, Instant now) {
    open(await.request, {Pending::access, {await.window, rank_}});
    one_sided().writes_request = await.request;
    one_sided().awaited_writes = transit_->incoming_writes(rank_);
    std::erase_if(one_sided().awaited_writes,
                  [&](const auto& write) { return std::get<0>(write) != await.window; });
    if (one_sided().awaited_writes.empty()) {
        complete(one_sided().writes_request, now);
    }
}

void Endpoint::finish_incoming_write(const Arrival& arrival) {
    const std::tuple write{arrival.window, arrival.source, arrival.sequence};
    transit_->incoming_writes(rank_).erase(write);
    if (one_sided().awaited_writes.erase(write) != 0 && one_sided().awaited_writes.empty()) {
        complete(one_sided().writes_request, arrival.at);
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
        one_sided().locks.request(window, id, protocol == Protocol::exclusive_lock);
    } else {
        transit_->reply(id, StepCause::arrival, now);
    }
    if (protocol == Protocol::unlock_on_request) {
        one_sided().locks.release(window);
    }
    send_grants(now);
}

void Endpoint::send_grants(Instant now) {
    for (const MessageId request : one_sided().locks.granted()) {
        transit_->reply(request, StepCause::lock_free, now);
    }
    one_sided().locks.granted().clear();
}

void Endpoint::finish_access(const Arrival& arrival) {
    const auto count = one_sided().accesses.find({arrival.window, arrival.destination});
    if (--count->second == 0) {
        one_sided().accesses.erase(count);
    }
    if (arrival.request != no_request) {
        complete(arrival.request, arrival.at);
    }
    complete_drain_if_due(arrival.at);
}

void Endpoint::complete_drain_if_due(Instant now) {
    auto& drain = one_sided().drain;
    const auto& accesses = one_sided().accesses;
    if (!drain) {
        return;
    }
    const bool any = drain->target == any_source;
    const auto next = accesses.lower_bound({drain->window, any ? Rank{0} : drain->target});
    if (next == accesses.end() || next->first.first != drain->window ||
        (!any && next->first.second != drain->target)) {
        complete(std::exchange(drain, std::nullopt)->request, now);
    }
}

} // namespace vtime
