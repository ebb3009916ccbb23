#include "coordination/run_ahead/run_ahead_timer.hpp"

namespace vtime {

void RunAheadTimer::note(const Notice& notice) {
    if (const auto* matched = std::get_if<notice::Matched>(&notice)) {
        delivery_for(matched->request).envelope = matched->envelope;
    } else if (const auto* completed = std::get_if<notice::Completed>(&notice)) {
        delivery_for(completed->request).completed_at = completed->at;
    } else {
        released_ = following(released_);
    }
}

bool RunAheadTimer::settle_entries() {
    RunAheadLog::Entry entry;
    while (!entry.is_last) {
        if (!log_.entries_.try_pop(entry)) {
            return false;
        }
        const Delivery& delivery = delivery_for(entry.receive.request);
        if (delivery.envelope.sequence != entry.receive.sequence) {
            throw std::logic_error{"internal error: a rank that ran ahead took the wrong message"};
        }
        const RequestId id = receives_.emplace_back(requests_.add());
        requests_.start(id, RequestState::Kind::receive);
        model_.hear(notice::Matched{id, delivery.envelope});
        model_.hear(notice::Completed{id, notice::Outcome::done, delivery.completed_at});
    }
    timeline_.wait_until(blocked_at_);
    model_.take_those_due(receives_);
    for (; !receives_.empty(); receives_.pop_back()) {
        requests_.remove(receives_.back());
    }

    const Duration missed = timeline_.now() - entry.end - deferred_.total;
    deferred_.total += missed;
    deferred_.in_collectives += entry.is_in_collective ? missed : Duration{};
    log_.total_.store(deferred_.total, std::memory_order_relaxed);
    log_.in_collectives_.store(deferred_.in_collectives, std::memory_order_relaxed);
    log_.settled_.store(entry.block);
    return true;
}

RunAheadTimer::Delivery& RunAheadTimer::delivery_for(RequestId request) {
    if (index_of(request) >= deliveries_.size()) {
        deliveries_.resize(index_of(request) + 1);
    }
    return deliveries_[index_of(request)];
}

} // namespace vtime
