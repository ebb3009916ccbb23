#include "mca_component/threads/team.hpp"

#include "coordination/clock/threads/rank_threads.hpp"

namespace vtime {

void Team::enter(std::size_t threads, ThreadWatch& watch) {
    const std::size_t at_once = std::min<std::size_t>(threads, cores_.value_or(threads));
    const std::lock_guard lock{mutex_};
    whole_.free_at.resize(at_once, fork_.at);
    awake_.free_at.resize(at_once, fork_.awake);
    members_.push_back(&watch);
    size_ = threads;
    if (members_.size() == threads) {
        stop_expecting();
    }
}

void Team::stop_expecting() {
    if (is_expected_.exchange(false)) {
        RankThreads::get().roster().expect_threads(-1);
    }
}

void Team::return_to_barrier(ThreadWatch& watch, std::uint64_t barriers) {
    const std::lock_guard lock{mutex_};
    watch.set_idle(barriers > barriers_passed_ || (is_over_ && &watch != &forker_));
}

void Team::wait_at_barrier(ThreadWatch& watch, bool is_last_barrier) {
    const std::lock_guard lock{mutex_};
    if (++waiting_ == size_) {
        waiting_ = 0;
        ++barriers_passed_;
        is_over_ = is_last_barrier;
        for (ThreadWatch* const member : members_) {
            if (!is_last_barrier || member == &forker_) {
                member->set_idle(false);
            }
        }
        if (!is_last_barrier || &watch == &forker_) {
            return;
        }
    }
    watch.set_idle(true);
}

std::uint64_t Team::arrive(std::size_t thread, const ThreadStamp& stamp) {
    const std::lock_guard lock{mutex_};
    const std::size_t core = thread % whole_.free_at.size();
    whole_.free_at[core] = std::max(whole_.free_at[core], stamp.at);
    awake_.free_at[core] = std::max(awake_.free_at[core], stamp.awake);
    end_.merge(stamp);
    return phase_;
}

// The first to leave ends the phase. The next cannot end before the last has left this one.
ThreadStamp Team::leave(std::uint64_t phase) {
    const std::lock_guard lock{mutex_};
    if (phase == phase_) {
        ++phase_;
        deal();
        const Duration serial = std::ranges::max(held_, {}, &Held::length).length;
        end_.merge({start_.at + serial, start_.awake + serial});
        start_ = end_;
        end_ = {start_.at, start_.at, start_.given_after};
        held_ = {};
        std::ranges::fill(whole_.free_at, start_.at);
        std::ranges::fill(awake_.free_at, start_.at);
    }
    return start_;
}

ThreadStamp Team::deal() {
    const ThreadStamp done{whole_.pool.deal(whole_.free_at), awake_.pool.deal(awake_.free_at)};
    end_.merge(done);
    has_tasks_ = false;
    return done;
}

void Team::add(std::uint64_t order, const ThreadStamp& ready, ThreadClock::Lengths lengths) {
    whole_.pool.add({order, ready.at, lengths.whole});
    awake_.pool.add({order, ready.awake, lengths.awake});
}

void Team::add_chunk(std::uint64_t order, ThreadClock::Lengths lengths) {
    const std::lock_guard lock{mutex_};
    add(order, {}, lengths);
}

void Team::add_task(std::uint64_t order, ThreadClock::Lengths lengths) {
    const std::lock_guard lock{mutex_};
    add(order, tasks_ready_, lengths);
}

void Team::add_hold(const void* lock, Duration length) {
    const std::lock_guard guard{mutex_};
    Held* held = std::ranges::find(held_, lock, &Held::lock);
    if (held == held_.end()) {
        held = std::ranges::min_element(held_, {}, &Held::length);
        *held = {lock};
    }
    held->length += length;
}

void Team::note_first_task(const ThreadStamp& made) {
    const std::lock_guard lock{mutex_};
    has_tasks_ = true;
    tasks_ready_ = made;
}

ThreadStamp Team::wait_for_tasks() {
    const std::lock_guard lock{mutex_};
    return deal();
}

ThreadStamp Team::ordered() {
    const std::lock_guard lock{mutex_};
    return ordered_;
}

void Team::set_ordered(const ThreadStamp& stamp) {
    const std::lock_guard lock{mutex_};
    ordered_ = stamp;
}

} // namespace vtime
