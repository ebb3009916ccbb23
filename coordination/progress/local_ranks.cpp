#include "coordination/progress/local_ranks.hpp"

#include <algorithm>

namespace vtime {

LocalRanks::LocalRanks(const Segment& segment)
    : segment_{segment}, oversubscribed_{segment.oversubscribed()}, ranks_(segment.slots().size()) {
    const RankSettings& settings = segment.job().settings;
    if (settings.accounts != AccountsId::none) {
        accounts_.emplace(settings.accounts, ranks_.size());
    }
    for (RankSlot& slot : segment.slots()) {
        ranks_[running_.size()].clock.emplace(settings, slot, accounts_ ? &*accounts_ : nullptr,
                                              running_.size());
        ranks_[running_.size()].run_ahead.emplace(segment, slot.rank);
        running_.push_back(slot.rank);
    }
    all_ranks_ = running_;
}

void LocalRanks::note_stopped(Rank rank) {
    state_of(rank).running = false;
    *std::find(running_.begin(), running_.end(), rank) = running_.back();
    running_.pop_back();
}

// Only a job on one host has them, so this host has all ranks.
void LocalRanks::start_delegate(Rank rank, Instant at) {
    std::unique_ptr<Delegate>& delegate = state_of(rank).delegate;
    if (!delegate) {
        delegate = std::make_unique<Delegate>(segment_, rank, all_ranks_);
    }
    delegate->start(at);
    note_stopped(rank);
}

void LocalRanks::resume_delegate(Rank rank) {
    RankState& state = state_of(rank);
    state.delegate->resume();
    if (!state.delegate->is_active()) {
        state.run_ahead->note_block(state.delegate->now());
        notify(rank, notice::Released{state.delegate->now(), {}, {}});
    }
}

[[gnu::flatten]] void LocalRanks::notify(Rank rank, const Notice& notice) {
    if (std::holds_alternative<notice::Credit>(notice)) {
        return pass_on(rank, notice);
    }
    if (std::holds_alternative<notice::ClearToSend>(notice)) {
        pass_on(rank, notice);
        return segment_.wake(rank);
    }
    RankState& state = state_of(rank);
    if (state.delegate && state.delegate->is_active()) {
        state.delegate->hear(notice);
        if (std::holds_alternative<notice::Released>(notice)) {
            released_delegates_.push_back(rank);
        }
        return;
    }
    state.run_ahead->note(notice);
    if (!std::holds_alternative<notice::Released>(notice)) {
        if (!state.run_ahead->has_left()) {
            pass_on(rank, notice);
        }
        return;
    }
    state.running = true;
    running_.push_back(rank);
    pass_on(rank, notice);
    if (state.run_ahead->settle()) {
        gone_ahead_.push_back(rank);
        return wake_if_waiting(rank);
    }
    // Either the rank sees its release, or we see that it waits. If that is for its deferred time,
    // it has left the block by then.
    std::atomic_thread_fence(std::memory_order_seq_cst);
    wake_if_waiting(rank);
    if (state.run_ahead->settle()) {
        wake_if_waiting(rank);
    }
}

void LocalRanks::wake_if_waiting(Rank rank) {
    std::atomic<BlockNumber>& awaited = segment_.slot(rank).awaited;
    BlockNumber block = state_of(rank).run_ahead->last_released();
    if (awaited.load() != block) {
        return;
    }
    // Counted first, since the rank takes itself off as soon as it finds `awaited` cleared.
    std::atomic<int>& queued = segment_.job().queued;
    if (oversubscribed_) {
        queued.fetch_add(1);
    }
    if (awaited.compare_exchange_strong(block, BlockNumber::none)) {
        released_.push_back(rank);
    } else if (oversubscribed_ && queued.fetch_sub(1) == 1) {
        segment_.wake_helper();
    }
}

void LocalRanks::pass_on(Rank rank, const Notice& notice) {
    RankState& state = state_of(rank);
    RankSlot& slot = segment_.slot(rank);
    if (state.overflow.empty()) {
        if (slot.notices.try_push(notice)) {
            return;
        }
        overflowing_.push_back(rank);
        slot.notices_overflow.store(true);
    }
    state.overflow.push_back(notice);
}

void LocalRanks::flush_overflow() {
    std::erase_if(overflowing_, [this](Rank rank) {
        std::deque<Notice>& overflow = state_of(rank).overflow;
        RankSlot& slot = segment_.slot(rank);
        const std::size_t before = overflow.size();
        while (!overflow.empty() && slot.notices.try_push(overflow.front())) {
            overflow.pop_front();
        }
        if (overflow.size() != before) {
            slot.notices_overflow.store(!overflow.empty());
            slot.bell.ring();
        }
        return overflow.empty();
    });
}

} // namespace vtime
