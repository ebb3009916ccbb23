#include "replay/threads/replayed_threads.hpp"

#include "replay/replayed_rank.hpp"

namespace vtime::replaying {

ReplayedThreads::ReplayedThreads(ReplayedRank& rank, ThreadStreams& streams, Play play)
    : rank_{rank}, streams_{streams}, play_{std::move(play)}, turns_{rank.model()},
      unfinished_{streams.all().size()} {
    for (const ThreadMark mark : streams.marks()) {
        marks_[mark].at = mark.events == 0 ? Instant{} : never;
    }
    for (auto& [number, stream] : streams.all()) {
        Thread thread{number, &stream, Timeline{rank.mpi(), {NoiseSpec{}, rank.rank()}}};
        unstarted_or_freed_.push_back(&threads_.emplace(number, std::move(thread)).first->second);
    }
}

void ReplayedThreads::go_on() {
    note_arrivals();
    if (running_ != nullptr) {
        rank_.model().resume();
        settle_after_run();
    } else if (std::exchange(is_started_, true)) {
        turns_.hear_release();
    }
    while (running_ == nullptr) {
        if (!unstarted_or_freed_.empty()) {
            Thread& thread = *unstarted_or_freed_.front();
            unstarted_or_freed_.pop_front();
            run(thread);
            continue;
        }
        const ThreadTurns::Next next = unfinished_ > 0 ? turns_.next({}) : ThreadTurns::Next{};
        if (next.thread) {
            run(threads_.at(*next.thread));
        } else if (next.block) {
            return rank_.job().engine.post(rank_.rank(), *next.block);
        } else {
            has_ended_ = true;
            return rank_.model().post(post::Finish{});
        }
    }
}

void ReplayedThreads::note_arrivals() {
    const std::uint32_t arrivals = rank_.job().engine.endpoint(rank_.rank()).arrivals();
    if (std::exchange(arrivals_, arrivals) != arrivals) {
        turns_.note_arrival();
    }
}

void ReplayedThreads::run(Thread& thread) {
    running_ = &thread;
    streams_.select(thread.number);
    play_.switch_to(thread.number);
    if (thread.suspended) {
        std::exchange(thread.suspended, {}).resume();
    } else {
        thread.life = play_.live();
    }
    settle_after_run();
}

// Otherwise it has blocked and kept its turn.
void ReplayedThreads::settle_after_run() {
    if (running_->life.await_ready()) {
        running_->life.await_resume();
        running_ = nullptr;
    } else if (std::exchange(has_given_up_, false)) {
        if (!running_->suspended) {
            running_->suspended = rank_.model().take_blocked();
        }
        running_ = nullptr;
    }
}

bool ReplayedThreads::wait(const post::Block& block) {
    return has_given_up_ = turns_.wait(running_->number, block);
}

Task ReplayedThreads::suspend() {
    has_given_up_ = true;
    return Task{running_->suspended};
}

Timeline& ReplayedThreads::own_timeline() {
    Timeline& own = running_->own;
    if (!running_->is_outside) {
        own.wait_until(rank_.timeline().now());
        own.spend(turns_.take_poll_time());
    }
    return own;
}

void ReplayedThreads::leave_library() {
    running_->is_outside = true;
}

Task ReplayedThreads::rejoin(Duration work) {
    Thread& thread = *running_;
    if (!thread.is_outside) {
        co_return;
    }
    turns_.ask(thread.number, std::max(thread.own.now(), turns_.passed()));
    co_await suspend();
    thread.is_outside = false;
    if (thread.number != ThreadNumber{}) {
        turns_.note_second_user();
    }
    Timeline& timeline = rank_.timeline();
    const Instant at = std::max(thread.own.now(), turns_.passed());
    if (const Duration computed = std::min(work, at - timeline.now()); computed > Duration{}) {
        rank_.model().spend(Span::Kind::compute, no_request,
                            [&] { timeline.add_burst(computed, {}); });
    }
    rank_.model().wait_until(at, no_request);
}

Task ReplayedThreads::reach(ThreadMark mark) {
    if (has_passed(mark)) {
        return {};
    }
    marks_.at(mark).waiters.push_back(running_);
    return suspend();
}

Task ReplayedThreads::meet_needs() {
    for (auto& needs = stream().needs; !needs.empty() && needs.front().first <= stream().read;
         needs.pop_front()) {
        const ThreadMark mark = needs.front().second;
        if (marks_.at(mark).at > own_timeline().now()) {
            leave_library();
            co_await reach(mark);
            own_timeline().wait_until(marks_.at(mark).at);
        }
    }
}

void ReplayedThreads::pass_marks() {
    const ThreadMark first{running_->number, running_->marks_passed + 1};
    const ThreadMark last{running_->number, stream().read};
    running_->marks_passed = stream().read;
    for (auto mark = marks_.lower_bound(first); mark != marks_.end() && mark->first <= last;
         ++mark) {
        mark->second.at = own_timeline().now();
        std::ranges::copy(std::exchange(mark->second.waiters, {}),
                          std::back_inserter(unstarted_or_freed_));
    }
}

Task ReplayedThreads::stay_outside(Duration own,
                                   std::vector<std::pair<ThreadMark, Duration>> handoffs) {
    Timeline& timeline = own_timeline();
    if (!running_->is_outside) {
        turns_.stir();
    }
    leave_library();
    timeline.add_burst(own, {});
    for (const auto& [mark, since] : handoffs) {
        co_await reach(mark);
        timeline.wait_until(after(marks_.at(mark).at, since));
    }
    co_await rejoin();
}

void ReplayedThreads::end_events() {
    turns_.stir();
    --unfinished_;
}

} // namespace vtime::replaying
