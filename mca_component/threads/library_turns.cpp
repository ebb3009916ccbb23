// In a modelled run: how threads wait for their turns. One of those that wait does the rank's
// waiting for the engine, for all of them.
#include "mca_component/live_rank.hpp"
#include "mca_component/threads/library.hpp"

#include <thread>

namespace vtime {
namespace {

constexpr HostDuration short_nap = std::chrono::microseconds{100};

} // namespace

void Library::take_turn(User& user, Lock& lock) {
    ThreadClock& clock = user.caller.clock();
    const Instant at = user.caller.arrive() + clock_.deferred().total;
    turns_->ask(clock.number(), at);
    clock.watch().set_place(ThreadWatch::Place::library);
    if (owner_ != nullptr) {
        live_->slot().bell.ring();
    }
    await_turn(user, lock);
    if (const Duration late = turns_->passed() - at; late > Duration{}) {
        // A bound may overshoot a little, and a timeout is followed only so closely.
        const bool is_noticeable =
            !RankThreads::get().is_metered() || late > std::chrono::milliseconds{2};
        RankThreads::get().count_lateness(is_noticeable ? late : Duration{});
        clock.delay(late);
    }
}

bool Library::wait(const post::Block& block) {
    Lock lock{mutex_};
    User& user = *owner_;
    if (!turns_->wait(user.caller.clock().number(), block)) {
        return false;
    }
    user.call = live_->slot().call;
    user.working_set = live_->timeline().working_set();
    await_turn(user, lock);
    lock.unlock();
    take_up(user);
    return true;
}

void Library::await_turn(User& user, Lock& lock) {
    using namespace std::chrono_literals;
    queue_.push_back(&user);
    for (HostDuration nap = 0us;;) {
        owner_ = owner_ == nullptr ? &user : owner_;
        if (owner_ != &user) {
            sleep_in_queue(user, lock);
        } else if (std::exchange(user.has_turn, false)) {
            break;
        } else if (schedule(user, lock)) {
            nap = 0us;
        } else {
            // The thread that it waits for may need this very core.
            nap = std::clamp<HostDuration>(nap + nap / 2, 10us, 1ms);
            lock.unlock();
            live_->serve_while_threads_run(nap);
            lock.lock();
        }
    }
    std::erase(queue_, &user);
}

void Library::sleep_in_queue(User& user, Lock& lock) {
    using namespace std::chrono_literals;
    watcher_ = watcher_ == nullptr ? &user : watcher_;
    HostDuration nap = 1s;
    if (watcher_ == &user) {
        nap = watchers_nap_ = std::clamp<HostDuration>(2 * watchers_nap_, short_nap, 1s);
    }
    lock.unlock();
    user.bell.sleep(nap);
    lock.lock();
    watcher_ = watcher_ == &user ? nullptr : watcher_;
}

// The thread will probably be back soon, so no other is woken that will look by itself.
void Library::end_turn(const User& user, bool has_failed_poll) {
    if (!has_failed_poll) {
        turns_->stir();
    }
    if (!has_failed_poll || spin_.user != &user) {
        spin_ = {has_failed_poll ? &user : nullptr};
    }
    owner_ = nullptr;
    if (!queue_.empty() && (watcher_ == nullptr || watchers_nap_ > 4 * short_nap)) {
        (watcher_ != nullptr ? watcher_ : queue_.front())->bell.ring();
    }
    watchers_nap_ = {};
}

// Returns false if nothing has happened, and other threads must get further first.
bool Library::schedule(const User& own, Lock& lock) {
    const Instant ready = turns_->first_ready();
    const ThreadRoster::Survey outside = survey_for(own, ready);
    const Instant horizon = outside.has_absent && ready == never ? paced_horizon() : never;
    const ThreadTurns::Next next = turns_->next(outside.bound, horizon);
    if (next.thread) {
        owner_ = users_.at(*next.thread).get();
        owner_->has_turn = true;
        if (owner_ != &own) {
            owner_->bell.ring();
        }
        return true;
    }
    if (!outside.some_run && ready == never) {
        live_->count_idle_round();
    }
    if (!next.block) {
        publish(std::min(outside.bound.at, std::min(ready, horizon)));
        return false;
    }
    const std::uint64_t completions = live_->model().completions();
    lock.unlock();
    live_->block_for_threads(*next.block);
    lock.lock();
    turns_->hear_release();
    return live_->model().completions() != completions || turns_->first_ready() != never;
}

ThreadRoster::Survey Library::survey_for(const User& user, Instant wanted) {
    const std::uint64_t stamps_given = user.caller.clock().stamps_given();
    if (spin_.user != &user) {
        return survey(wanted);
    }
    if (const HostTime now = HostClock::now();
        std::exchange(spin_.stamps_given, stamps_given) != stamps_given ||
        spin_.survey.bound.at <= wanted || now - spin_.surveyed_at > short_nap) {
        spin_.survey = survey(wanted);
        spin_.surveyed_at = now;
    }
    return spin_.survey;
}

// In true time, as the turns are.
ThreadRoster::Survey Library::survey(Instant wanted) {
    RankThreads& threads = RankThreads::get();
    const Duration deferred = clock_.deferred().total;
    const bool is_metered = threads.is_metered() && !clock_.is_paused();
    ThreadRoster::Survey survey = threads.roster().survey(
        wanted == never ? never : wanted - deferred,
        is_metered ? std::optional{threads.cpu_scale()} : std::nullopt, &mutex_);
    survey.bound.at += survey.bound.at == never ? Duration{} : deferred;
    return survey;
}

// The engine cannot be interrupted. So while a thread may come back at any moment, the rank's waits
// go in short steps, at the host's pace.
Instant Library::paced_horizon() {
    constexpr HostDuration longest_step = std::chrono::milliseconds{2};
    const HostTime now = HostClock::now();
    return after(turns_->now(), std::min(now - std::exchange(paced_at_, now), longest_step));
}

void Library::publish(Instant bound) {
    if (bound != never && bound > turns_->now()) {
        turns_->pass(bound);
        shared_clock_->publish(bound);
    }
}

// So that other ranks go on while all threads of this one compute.
void Library::publish_between_calls() {
    constexpr HostDuration interval = std::chrono::milliseconds{2};
    for (std::uint64_t calls_seen = 0;;) {
        std::this_thread::sleep_for(interval);
        const Lock lock{mutex_};
        if (mode.load() == Mode::closed) {
            return;
        }
        if (std::exchange(calls_seen, calls_) == calls_ && owner_ == nullptr && queue_.empty()) {
            const ThreadRoster::Survey outside = survey(never);
            publish(outside.bound.at == never && outside.has_absent ? paced_horizon()
                                                                    : outside.bound.at);
        }
    }
}

} // namespace vtime
