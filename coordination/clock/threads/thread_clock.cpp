#include "coordination/clock/threads/thread_clock.hpp"

#include "coordination/clock/rank_clock.hpp"

#include <cerrno>

namespace vtime {

ThreadClock::ThreadClock(RankThreads& threads, const ThreadStamp& start, ThreadNumber number)
    : threads_{threads}, number_{number} {
    if (is_holder()) {
        hold();
    } else {
        reset_to(start);
        this->start();
    }
}

bool ThreadClock::is_holder() const {
    return threads_.rank().on_metered_thread();
}

bool ThreadClock::stop() {
    const Mode mode = mode_.load(std::memory_order_relaxed);
    if (mode == Mode::stopped || !RankThreads::are_followed()) {
        return false;
    }
    const int error = errno;
    if (mode == Mode::own_meter) {
        const BurstMeter::Mark end = meter_->mark();
        mode_ = Mode::stopped;
        add(threads_.is_metered() ? meter_->usage_until(end) : BurstUsage{});
    } else {
        mode_ = Mode::stopped;
        const Instant started_at = now_.at;
        switch (threads_.rank().suspend(now_.at)) {
        case RankClock::Claim::refused:
            mode_ = mode;
            return false;
        case RankClock::Claim::held:
            own_time_ += now_.at - started_at;
            now_ = {now_.at, now_.at};
            break;
        case RankClock::Claim::lost:
            reset_to({lost_.origin, lost_.origin, threads_.mpi_calls() - 1}); // before the other's
            cpu_seen_ = read_clock(CLOCK_THREAD_CPUTIME_ID);
            const HostDuration used = cpu_seen_ - lost_.cpu.value_or(cpu_seen_);
            cpu_seen_ -= used;
            add({.on_cpu = used});
        }
    }
    if (threads_.is_shared()) {
        rise_to_floor(true);
        watch_.publish(now_.at);
    }
    threads_.count_stops(watch_.place() == ThreadWatch::Place::application && !has_called_mpi_ ? 1
                                                                                               : 0);
    errno = error;
    return true;
}

void ThreadClock::start() {
    if (mode_.load(std::memory_order_relaxed) != Mode::stopped || !RankThreads::are_followed()) {
        return;
    }
    const int error = errno;
    if (!is_pooling() && threads_.rank().go_on_from(now_)) {
        mode_.store(Mode::holding, std::memory_order_release);
    } else {
        rise_to_floor(false);
        const ThreadTimes times =
            threads_.is_metered() ? meter_->start(meter_->mark()) : ThreadTimes{};
        cpu_seen_ = times.on_cpu;
        watch_.publish(now_.at, times);
        mode_.store(Mode::own_meter, std::memory_order_release);
    }
    errno = error;
}

// Whatever it has waited for, no thread's call of MPI that has ended meanwhile is later than that.
void ThreadClock::rise_to_floor(bool has_run_since) {
    std::optional<ThreadWatch::Floor> floor = threads_.roster().take_floor(watch_);
    if (!floor) {
        return;
    }
    if (has_run_since && threads_.is_metered() && cpu_seen_ > floor->cpu) {
        const Duration work = modelled_length({cpu_seen_ - floor->cpu}, threads_.cpu_scale());
        floor->stamp.awake = floor->stamp.at = after(floor->stamp.at, work);
    }
    if (floor->is_guess) {
        late_ += std::max(floor->stamp.at - now_.at, Duration{});
    }
    take(floor->stamp);
}

void ThreadClock::enter_lock(const ThreadStamp& unlock, Instant free) {
    if (threads_.is_shared()) {
        rise_to_floor(false); // or that wait would count as part of its hold
    }
    // A trace must have the order even if it has cost no time here.
    const bool matters = free > now_.at || (threads_.is_shared() && unlock.at > Instant{});
    if (matters && (!lock_turn_ || free > lock_turn_->free)) {
        lock_turn_ = {unlock, free, own_time_};
    }
}

void ThreadClock::wait_for_lock(LockTurn turn) {
    const Duration in_lock = own_time_ - turn.own_time;
    turn.unlock.awake = turn.unlock.at = after(turn.unlock.at, in_lock);
    if (turn.unlock.given_after != 0) {
        take(turn.unlock);
    }
    delay(std::max(after(turn.free, in_lock) - now_.at, Duration{}));
}

BurstTally ThreadClock::arrive_at_mpi() {
    // That meter is quicker, and takes long to make.
    constexpr std::uint64_t calls_worth_perf = 64;
    if (threads_.is_shared() && ++arrivals_at_mpi_ == calls_worth_perf && threads_.is_metered()) {
        meter_.emplace(threads_.rank().uses_perf());
    }
    pinned_depth_ = pooled_depth_;
    if (const std::optional<LockTurn> turn = std::exchange(lock_turn_, std::nullopt)) {
        wait_for_lock(*turn);
    }
    threads_.count_lateness(std::exchange(late_, {}));
    threads_.count_guess(owed_);
    delay(std::exchange(owed_, {}));
    return std::exchange(reads_, {});
}

void ThreadClock::add(const BurstUsage& usage) {
    cpu_seen_ += usage.on_cpu;
    if (threads_.rank().is_paused()) {
        return;
    }
    threads_.count(usage);
    Duration work = modelled_length({.on_cpu = usage.on_cpu}, threads_.cpu_scale());
    work += is_pooling() ? Duration{} : threads_.wait_for_core(now_.at, work);
    delay(work);
    now_.at = after(now_.at, usage.asleep);
    now_.stretch += work;
    own_time_ += work + usage.asleep;
}

void ThreadClock::delay(Duration length) {
    now_.at = after(now_.at, length);
    now_.awake += length;
}

bool ThreadClock::has_plain_hold() const {
    return mode_.load(std::memory_order_relaxed) == Mode::holding && owed_ == Duration{} &&
           !lock_turn_ && is_holder();
}

bool ThreadClock::stop_for_mpi() {
    if (has_plain_hold() || !stop()) {
        return false;
    }
    arrive_at_mpi();
    threads_.count_overlap(std::exchange(overlap_heard_, {}) + overlap_in(now_));
    return true;
}

std::optional<Instant> ThreadClock::read() {
    if (has_plain_hold() || !stop()) {
        return {};
    }
    pinned_depth_ = pooled_depth_;
    pay();
    last_read_ = std::max(last_read_ + Duration{1}, now_.at);
    if (threads_.is_shared()) {
        const bool is_free = threads_.is_metered() && !threads_.rank().is_paused();
        last_read_ = is_free ? last_read_ : now_.at;
        reads_.add_clock_reads(1, last_read_.time_since_epoch(), last_read_.time_since_epoch());
        delay(is_free ? Duration{} : Timeline::clock_read_cost);
    }
    start();
    return is_holder() ? std::nullopt : std::optional{last_read_};
}

ThreadStamp ThreadClock::give() {
    ++stamps_given_;
    cpu_when_given_.store(cpu_seen_, std::memory_order_relaxed);
    ThreadStamp stamp = now_;
    // Another thread's calls may have come first only on the host.
    const bool has_heard_all = is_holder() || threads_.is_shared() || now_.begun_after == 0;
    stamp.given_after = has_heard_all ? threads_.mpi_calls() : now_.begun_after;
    stamp.stretch = calls_mpi() ? Duration{} : stamp.stretch;
    return stamp;
}

Duration ThreadClock::overlap_in(const ThreadStamp& stamp) const {
    return stamp.begun_after != 0 && stamp.begun_after != threads_.mpi_calls() ? stamp.stretch
                                                                               : Duration{};
}

bool ThreadClock::hear(const ThreadStamp& stamp) {
    const Duration overlap = overlap_in(stamp);
    const bool overlaps = overlap > Duration{} && calls_mpi();
    if (overlaps) {
        threads_.count_overlap(overlap);
    }
    overlap_heard_ = std::max({overlap_heard_, overlaps ? Duration{} : overlap, overlap_in(now_)});
    now_.begun_after = std::max(now_.begun_after, stamp.given_after);
    now_.stretch = {};
    return overlaps;
}

void ThreadClock::take(const ThreadStamp& stamp) {
    hear(stamp);
    owed_ = std::max(owed_ - std::max(stamp.at - now_.at, Duration{}), Duration{});
    now_.origins.join(now_.at, stamp.origins, stamp.at);
    now_.at = std::max(now_.at, stamp.at);
    now_.awake = std::max(now_.awake, stamp.awake);
}

void ThreadClock::reset_to(const ThreadStamp& stamp) {
    now_ = {.at = stamp.at,
            .awake = stamp.awake,
            .begun_after = stamp.given_after,
            .origins = stamp.origins};
}

void ThreadClock::begin_wait() {
    if (threads_.is_metered()) {
        meter_->start(meter_->mark());
    }
}

void ThreadClock::end_wait(const std::optional<ThreadStamp>& waker) {
    const int error = errno;
    const Duration slept =
        threads_.is_metered() ? meter_->usage_until(meter_->mark()).asleep : HostDuration{};
    if (waker) {
        static_cast<void>(threads_.roster().take_floor(watch_));
        wake(*waker, slept);
    } else if (!threads_.rank().is_paused()) {
        now_.at = after(now_.at, slept);
        timed_out_ += calls_mpi() ? Duration{} : slept;
    }
    errno = error;
}

// A thread that sleeps in a loop until it is told to end has a clock that runs at the host's pace.
// So the waker's sleep counts only as far as this thread has really waited.
void ThreadClock::wake(const ThreadStamp& waker, Duration slept) {
    now_.at = std::max(now_.at - std::exchange(timed_out_, {}), now_.awake);
    ThreadStamp stamp = waker;
    stamp.at = std::min(waker.at, after(std::max(now_.at, waker.awake), slept));
    // Likewise one that polls in a loop, but that cannot be told from work.
    if (hear(waker) && stamp.at > now_.at) {
        threads_.count_guess(stamp.at - now_.at);
    }
    stamp.stretch = {};
    take(stamp);
}

void ThreadClock::owe(const ThreadStamp& seen) {
    if (is_pooling()) {
        return;
    }
    if (has_called_mpi_) {
        threads_.count_guess(std::max(seen.at - now_.at, Duration{}));
        take(seen);
    } else if (is_holder() || threads_.is_shared()) {
        owed_ = std::max(owed_, seen.at - now_.at);
    }
}

void ThreadClock::pay() {
    if (!calls_mpi()) {
        return;
    }
    threads_.count_guess(owed_);
    delay(std::exchange(owed_, {}));
}

ThreadStamp ThreadClock::begin_pooled() {
    ++pooled_depth_;
    return now_;
}

std::optional<ThreadClock::Lengths> ThreadClock::end_pooled(const ThreadStamp& start) {
    const Lengths lengths{now_.at - start.at, now_.awake - start.awake};
    if (--pooled_depth_ < pinned_depth_) {
        pinned_depth_ = pooled_depth_;
        threads_.count_guess(lengths.whole);
        return {};
    }
    now_.at = start.at;
    now_.awake = start.awake;
    return lengths;
}

} // namespace vtime
