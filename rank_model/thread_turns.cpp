#include "rank_model/thread_turns.hpp"

namespace vtime {

ThreadTurns::ThreadTurns(RankModel& model) : model_{model} {
    model.threads_ = this;
}

void ThreadTurns::ask(ThreadNumber thread, Instant at) {
    ready_.push_back({{at, true, {}, thread}, at});
}

bool ThreadTurns::wait(ThreadNumber thread, const post::Block& block) {
    using post::Until;
    const Instant now = model_.timeline().now();
    if (std::exchange(keeps_turn_, false) || block.until == Until::now ||
        block.until == Until::own_turn || block.deadline <= now) {
        return false;
    }
    if (waiters_.empty()) {
        completions_judged_ = model_.completions();
        arrivals_judged_ = arrivals_;
    }
    if (block.awaited != no_request) {
        await(block.awaited);
    }
    waiters_.push_back({thread, block, now, std::exchange(awaited_, {}), 0, arrivals_});
    return true;
}

void ThreadTurns::stir() {
    for (Waiter& waiter : waiters_) {
        waiter.is_stirred |= waiter.block.until != post::Until::all_awaited;
    }
}

Instant ThreadTurns::first_ready() const {
    return ready_.empty() ? never : std::ranges::min(ready_, {}, &Ready::at).at;
}

ThreadTurns::Next ThreadTurns::next(Bound outside, Instant horizon) {
    const auto first = std::ranges::min_element(ready_, {}, &Ready::order);
    const Instant wanted = std::min(outside.at, first != ready_.end() ? first->at : horizon);
    if (std::optional<Post> block = block_until(wanted)) {
        return {.block = block};
    }
    if (first == ready_.end() || Order{outside.at, true, {}, outside.thread} < first->order) {
        return {};
    }
    const Ready turn = *first;
    ready_.erase(first);
    if (!turn.order.begins_call) {
        model_.released_at_ = turn.at;
        model_.last_committed_ = no_request; // another thread may have freed it
    }
    pass(turn.order.at);
    has_last_word_ = false;
    last_turn_ = turn.order.thread;
    return {.thread = turn.order.thread};
}

// Nothing, if it is known that no wait ends by then. When a rank hears of a completion depends on
// the host, so waits end only at a release, where it has heard of all.
std::optional<Post> ThreadTurns::block_until(Instant wanted) {
    using post::Until;
    const bool has_news =
        model_.completions() != completions_judged_ || arrivals_ != arrivals_judged_;
    Instant own_end = has_news ? now() : never;
    bool polls = false;
    bool drives = false;
    for (const Waiter& waiter : waiters_) {
        own_end = std::min(own_end, waiter.is_stirred ? now() : waiter.block.deadline);
        (waiter.block.until == Until::any_arrival ? polls : drives) = true;
    }
    const Instant deadline = std::max(std::min(wanted, own_end), now());
    const bool is_quiet = own_end > deadline && deadline < model_.quiet_until_;
    if (waiters_.empty() || (has_last_word_ && deadline <= released_at_) || is_quiet) {
        return {};
    }
    const Until until = polls ? Until::any_news : Until::any_completion;
    return Post{now(),
                post::Block{drives ? until : Until::any_arrival, model_.completions(), deadline}};
}

void ThreadTurns::hear_release() {
    released_at_ = model_.released_at();
    if (released_at_ > model_.timeline().now()) {
        pass(released_at_);
    }
    has_last_word_ = true;
    completions_judged_ = model_.completions();
    arrivals_judged_ = arrivals_;
    std::erase_if(waiters_, [this](Waiter& waiter) {
        std::optional<Ready> end = end_of(waiter);
        // A wait that takes no time is none.
        if (end && end->at <= waiter.since && waiter.thread == last_turn_) {
            end->order.at = Instant::min();
        }
        if (end) {
            ready_.push_back(*end);
        }
        return end.has_value();
    });
}

std::optional<ThreadTurns::Ready> ThreadTurns::end_of(Waiter& waiter) {
    const RequestTable& requests = model_.requests();
    if (waiter.block.until != post::Until::all_awaited) {
        const bool has_completion = model_.completions() > waiter.block.completions_seen;
        const bool has_arrival =
            waiter.block.until == post::Until::any_arrival && arrivals_ != waiter.arrivals_seen;
        if (!has_completion && !has_arrival && !waiter.is_stirred &&
            waiter.block.deadline > released_at_) {
            return {};
        }
        return Ready{{released_at_, false, {}, waiter.thread}, released_at_};
    }
    for (; waiter.committed < waiter.awaited.size(); ++waiter.committed) {
        if (!requests[waiter.awaited[waiter.committed]].is_committed()) {
            return {};
        }
    }
    const RequestId last = std::ranges::max(
        waiter.awaited, {}, [&requests](RequestId id) { return requests[id].order(); });
    const Instant at = std::max(requests[last].completes_at, waiter.since);
    return Ready{{at, false, requests[last].envelope.context, waiter.thread}, at};
}

} // namespace vtime
