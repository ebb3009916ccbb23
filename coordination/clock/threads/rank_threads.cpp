#include "coordination/clock/threads/rank_threads.hpp"

#include "coordination/clock/rank_clock.hpp"
#include "coordination/progress/background_thread.hpp"
#include "support/thread_id.hpp"

namespace vtime {
namespace {

// Its address is the key's value for a thread that is ignored.
char ignored_mark;

} // namespace

RankThreads::RankThreads(RankClock& rank, double cpu_scale, std::optional<std::uint32_t> cores,
                         bool is_metered)
    : rank_{rank}, cpu_scale_{cpu_scale}, cores_{cores}, is_metered_{is_metered},
      use_of_cores_{cores ? std::make_unique<ResourceSchedule>() : nullptr} {
    instance = this;
    errno = pthread_key_create(&key, on_exit);
    check_errno(errno == 0, "cannot follow the application's threads");
    pthread_atfork(nullptr, nullptr, [] { state = State::off; });
    add_this_thread({}, {});
    state = State::one;
}

void RankThreads::note_second_thread() {
    if (State expected = State::one; state == expected) {
        state.compare_exchange_strong(expected, State::several);
    }
}

ThreadClock* RankThreads::current() {
    void* const value = are_several() ? pthread_getspecific(key) : nullptr;
    return value != &ignored_mark ? static_cast<ThreadClock*>(value) : nullptr;
}

ThreadClock* RankThreads::follow(const std::optional<ThreadStamp>& start,
                                 std::optional<ThreadNumber> number) {
    if (!are_followed()) {
        return nullptr;
    }
    if (void* const value = pthread_getspecific(key);
        value != nullptr && !(value == &ignored_mark && start)) {
        return current();
    }
    ignore_this_thread();
    if (is_background_thread) {
        return nullptr;
    }
    note_second_thread();
    const Instant now = std::max(get().rank_.published_floor(),
                                 get().is_shared() ? get().roster_.latest_time() : Instant{});
    return get().add_this_thread(start.value_or(ThreadStamp{now, now, get().mpi_calls()}),
                                 get().roster_.new_number(number));
}

ThreadClock* RankThreads::follow_caller() {
    ThreadClock* clock = current();
    if (clock == nullptr) {
        const Instant now = std::max(get().rank_.published_floor(), get().roster_.latest_time());
        clock = follow(ThreadStamp{now, now, get().mpi_calls()});
    }
    if (clock == nullptr) {
        throw std::runtime_error{
            "a rank has more threads that call MPI than vtime can follow. Raise the "
            "limit on open files (ulimit -n) to three times their number"};
    }
    return clock;
}

void RankThreads::ignore_this_thread() {
    pthread_setspecific(key, &ignored_mark);
}

ThreadClock* RankThreads::add_this_thread(const ThreadStamp& start, ThreadNumber number) {
    const std::lock_guard lock{mutex_};
    exits_.erase(pthread_self());
    // Each meter keeps files open, and the application needs its share of them.
    if (static_cast<long>(clocks_.size()) >= sysconf(_SC_OPEN_MAX) / (is_shared() ? 3 : 2)) {
        return nullptr;
    }
    std::unique_ptr<ThreadClock>& clock = clocks_[own_thread_id()];
    clock = std::make_unique<ThreadClock>(*this, start, number);
    roster_.add(clock->watch(), number);
    pthread_setspecific(key, clock.get());
    return clock.get();
}

void RankThreads::on_exit(void* value) {
    // Other keys' destructors may run after this one.
    ignore_this_thread();
    if (value == &ignored_mark || !are_followed()) {
        return;
    }
    ThreadClock& clock = *static_cast<ThreadClock*>(value);
    RankThreads& threads = get();
    const HostDuration claimed = threads.claimed_by(clock);
    const bool was_running = clock.stop();
    const std::lock_guard lock{threads.mutex_};
    threads.claimed_ += claimed;
    if (was_running) {
        const ThreadStamp stamp = clock.give();
        threads.exits_[clock.handle_] = {stamp, threads.claimed_by(clock) - claimed};
    }
    threads.roster_.remove(clock.watch());
    threads.clocks_.erase(own_thread_id());
}

// All its CPU time if it is waiting now. Otherwise only up to the last stamp that it gave.
HostDuration RankThreads::claimed_by(const ThreadClock& clock) const {
    if (clock.id_ == first_thread_) {
        return {};
    }
    clockid_t cpu_clock{};
    const bool waits = clock.mode_ == ThreadClock::Mode::stopped &&
                       pthread_getcpuclockid(clock.handle_, &cpu_clock) == 0;
    return (waits ? read_clock(cpu_clock) : clock.cpu_when_given_.load()) - clock.cpu_at_first_;
}

std::optional<ThreadStamp> RankThreads::take_exit(pthread_t thread) {
    const std::lock_guard lock{mutex_};
    const auto exit = exits_.extract(thread);
    if (!exit) {
        return {};
    }
    claimed_ += exit.mapped().unclaimed;
    return exit.mapped().stamp;
}

void RankThreads::note_lost_hold(pid_t thread, Instant origin, std::optional<HostDuration> cpu) {
    const std::lock_guard lock{mutex_};
    if (const auto found = clocks_.find(thread); found != clocks_.end()) {
        found->second->lose_hold(origin, cpu);
    }
}

Duration RankThreads::wait_for_core(Instant start, Duration work) {
    if (!cores_ || !are_several()) {
        return {};
    }
    const std::lock_guard lock{cores_mutex_};
    if (!use_of_cores_->remembers(start)) {
        count_guess(work);
    }
    return use_of_cores_->book(start, work, *cores_) - start - work;
}

void RankThreads::count(const BurstUsage& usage) {
    on_cpu_ += usage.on_cpu.count();
    queued_ += usage.queued.count();
}

ThreadReport RankThreads::finish() {
    state = State::off;
    const std::lock_guard lock{mutex_};
    for (const auto& [id, clock] : clocks_) {
        claimed_ += claimed_by(*clock);
    }
    return {.on_cpu = HostDuration{on_cpu_},
            .queued = HostDuration{queued_},
            .claimed = claimed_,
            .stops = stops_,
            .guessed = Duration{guessed_},
            .overlapped = Duration{has_several_callers_ ? 0 : overlapped_.load()},
            .late = Duration{late_},
            .has_several_callers = has_several_callers_,
            .has_dependent_tasks = has_dependent_tasks_,
            .has_unmeasured_tasks = has_unmeasured_tasks_};
}

} // namespace vtime
