#include "coordination/run_ahead/deferred_time.hpp"

#include <algorithm>
#include <stdexcept>

namespace vtime {

void RunAheadLog::leave(BlockNumber block, std::span<const EarlyReceive> receives, Instant end,
                        bool is_in_collective) {
    left_.store(block, std::memory_order_release);
    for (const EarlyReceive& receive : receives) {
        if (!entries_.try_push(
                {block, receive, end, is_in_collective, &receive == &receives.back()})) {
            throw std::logic_error{"internal error: a rank has run too far ahead"};
        }
    }
}

void RunAheadTimer::note(const Notice& notice) {
    if (const auto* matched = std::get_if<notice::Matched>(&notice)) {
        outcome_of(matched->request).sequence = matched->envelope.sequence;
    } else if (const auto* completed = std::get_if<notice::Completed>(&notice)) {
        outcome_of(completed->request).completed_at = completed->at;
    } else {
        released_ = following(released_);
    }
}

bool RunAheadTimer::has_left() const {
    return is_next(following(released_));
}

bool RunAheadTimer::settle_entries() {
    RunAheadLog::Entry entry;
    while (!entry.is_last) {
        if (!log_->entries_.try_pop(entry)) {
            return false;
        }
        const Outcome& outcome = outcome_of(entry.receive.request);
        if (outcome.sequence != entry.receive.sequence) {
            throw std::logic_error{"internal error: a rank that ran ahead took the wrong message"};
        }
        taken_.emplace_back(outcome.completed_at, entry.receive.overhead);
    }
    // Timing rule 5, in the order of completion.
    std::sort(taken_.begin(), taken_.end());
    Instant end = blocked_at_;
    for (const auto& [completed_at, overhead] : taken_) {
        end = after(std::max(end, completed_at), overhead);
    }
    taken_.clear();

    const Duration missed = end - entry.end - deferred_.total;
    deferred_.total += missed;
    deferred_.in_collectives += entry.is_in_collective ? missed : Duration{};
    log_->total_.store(deferred_.total, std::memory_order_relaxed);
    log_->in_collectives_.store(deferred_.in_collectives, std::memory_order_relaxed);
    log_->settled_.store(entry.block);
    return true;
}

RunAheadTimer::Outcome& RunAheadTimer::outcome_of(RequestId request) {
    if (index_of(request) >= outcomes_.size()) {
        outcomes_.resize(index_of(request) + 1);
    }
    return outcomes_[index_of(request)];
}

} // namespace vtime
