#include "coordination/run_ahead/run_ahead_timer.hpp"

namespace vtime {

void RunAheadTimer::note(const Notice& notice) {
    if (const auto* matched = std::get_if<notice::Matched>(&notice)) {
        grown_to(deliveries_, matched->request).envelope = matched->envelope;
    } else if (const auto* completed = std::get_if<notice::Completed>(&notice)) {
        grown_to(deliveries_, completed->request).completed_at = completed->at;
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
        if (entry.receive.request == no_request) {
            continue;
        }
        const Delivery& delivery = grown_to(deliveries_, entry.receive.request);
        if (delivery.envelope.sequence != entry.receive.sequence) {
            throw std::logic_error{"internal error: a rank that ran ahead took the wrong message"};
        }
        if (receives_in_wait_ == receives_.size()) {
            receives_.push_back(requests_.add());
        }
        const RequestId id = receives_[receives_in_wait_++];
        requests_.start(id, RequestState::Kind::receive);
        model_.hear(notice::Matched{id, delivery.envelope});
        model_.hear(notice::Completed{id, notice::Outcome::done, delivery.completed_at});
    }
    timeline_.wait_until(blocked_at_);
    model_.take_those_due({receives_.data(), std::exchange(receives_in_wait_, 0)});

    const Duration missed = timeline_.now() - entry.end - deferred_.total;
    deferred_.total += missed;
    deferred_.in_collectives += entry.is_in_collective ? missed : Duration{};
    log_.total_.store(deferred_.total, std::memory_order_relaxed);
    log_.in_collectives_.store(deferred_.in_collectives, std::memory_order_relaxed);
    log_.settled_.store(entry.block);
    return true;
}

} // namespace vtime
