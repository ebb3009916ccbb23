#include "coordination/clock/rank_clock.hpp"

#include "coordination/clock/threads/shared_clock.hpp"
#include "coordination/progress/background_thread.hpp"
#include "coordination/progress/engine_link.hpp"
#include "support/thread_id.hpp"

#include <stdexcept>

namespace vtime {

RankClock::RankClock(const RankSettings& settings, RankSlot& slot, std::size_t place,
                     std::size_t places)
    : settings_{settings}, place_{place}, slot_{slot}, timeline_{settings.mpi,
                                                                 {settings.noise, slot.rank}} {
    if (settings.compute == ComputeModel::off) {
        return;
    }
    if (settings.accounts != AccountsId::none) {
        accounts_.emplace(settings.accounts, places);
        meter_ = std::make_shared<BurstMeter>((*accounts_)[place_]);
    } else {
        meter_ = std::make_shared<BurstMeter>(settings.uses_perf());
    }
    first_meter_ = meter_;
    slot_.meter.perf_errno = meter_->perf_errno();
    slot_.meter.sees_run_queue = meter_->sees_run_queue();
    if (settings.meter == Meter::perf && meter_->perf_errno() != 0) {
        throw std::runtime_error{"meter = perf: " + describe_missing_perf(meter_->perf_errno())};
    }
    if (settings.compute == ComputeModel::counters) {
        counters_.emplace(settings.counters, slot_);
    }
    other_threads_at_start_ = cpu_of_other_threads();
}

void RankClock::finish() {
    if (meter_) {
        slot_.meter.others_on_cpu = cpu_of_other_threads() - other_threads_at_start_;
    }
    if (threads_ != nullptr) {
        slot_.meter.threads = threads_->finish();
        slot_.meter.threads.compute = timeline_.usage().compute;
        slot_.meter.threads.asleep = timeline_.usage().sleep;
    }
    counters_.reset();
}

// Not by pthread_self(), which a new thread may inherit from one that has ended.
bool RankClock::on_metered_thread() const {
    thread_local const pid_t own = own_thread_id();
    return own == thread_.load(std::memory_order_relaxed);
}

void RankClock::begin_burst() {
    if (shared_ != nullptr) {
        shared_->begin_burst();
    } else if (is_metering()) {
        open_burst(meter_->mark());
    } else {
        slot_.clock.publish(provisional_now());
    }
    state_.store(State::in_burst, std::memory_order_release);
}

// Returns whether it was in one.
bool RankClock::leave_burst_state() {
    for (State state = state_.load(std::memory_order_relaxed);
         state != State::in_burst || !state_.compare_exchange_weak(state, State::in_mpi);
         state = state_.load(std::memory_order_relaxed)) {
        if (state == State::in_mpi) {
            return false;
        }
    }
    return true;
}

bool RankClock::end_burst() {
    if (RankThreads::are_several() || !on_metered_thread()) {
        return end_burst_among_threads();
    }
    const bool was_in_burst = leave_burst_state();
    if (was_in_burst && is_metering()) {
        close_burst(meter_->mark());
    }
    return was_in_burst;
}

void RankClock::resume() {
    if (pauses_-- == 0) {
        throw std::runtime_error{"vtime_resume was called without a vtime_pause"};
    }
}

// A read that cannot run the progress engine is slow, and so is allowed only so often.
// Threads' stamps would not all include the same deferred time.
bool RankClock::may_run_ahead() const {
    constexpr int most_slow_reads = 100;
    return slow_reads_.load(std::memory_order_relaxed) < most_slow_reads &&
           !RankThreads::are_several();
}

void RankClock::catch_up(ClockReader reader) {
    if (!is_ahead()) {
        return;
    }
    if (reader == ClockReader::mpi) {
        link_->await_deferred(left_);
    } else {
        await_deferred_from_anywhere(left_);
    }
    left_ = BlockNumber::none;
    const DeferredTime before = std::exchange(deferred_, slot_.run_ahead.deferred());
    timeline_.spend(deferred_.total - before.total);
    timeline_.count_collective_time(deferred_.in_collectives - before.in_collectives);
}

void RankClock::await_deferred_from_anywhere(BlockNumber left) const {
    if (!slot_.run_ahead.is_settled(left)) {
        slow_reads_.fetch_add(1, std::memory_order_relaxed);
        link_->await_deferred_from_anywhere(left);
    }
}

Instant RankClock::true_burst_start() const {
    await_deferred_from_anywhere(left_);
    return provisional_now() + (is_ahead() ? slot_.run_ahead.deferred() : deferred_).total;
}

Instant RankClock::read(ClockReader reader) {
    if (ThreadClock* const thread = RankThreads::current()) {
        if (const std::optional<Instant> own = thread->read()) {
            await_deferred_from_anywhere(slot_.run_ahead.last_left());
            return *own + slot_.run_ahead.deferred().total;
        }
    }
    State state = State::in_burst;
    if (!on_metered_thread()) {
        return read_from_outside();
    }
    if (!state_.compare_exchange_strong(state, State::being_read)) {
        return slot_.clock.read().floor + slot_.run_ahead.deferred().total;
    }
    if (!on_metered_thread()) { // another thread has just taken over
        state_.store(State::in_burst, std::memory_order_release);
        return read_from_outside();
    }
    Instant now;
    if (is_suspended_) {
        now = published_floor() + slot_.run_ahead.deferred().total;
    } else if (is_metering()) {
        // The next burst starts at the same mark: a clock read costs what it does natively.
        BurstMeter::Mark mark = meter_->mark();
        close_burst(mark, reader);
        if (is_ahead()) {
            catch_up(reader);
            mark = meter_->mark();
        }
        open_burst(mark);
        now = timeline_.now();
        tally_.add_clock_reads(1, now.time_since_epoch(), now.time_since_epoch());
    } else {
        catch_up(reader);
        now = timeline_.now();
        add_burst(Timeline::clock_read_cost, {});
        // While paused, it costs that with every compute model.
        tally_.add_clock_reads(meter_ ? 0 : 1, now.time_since_epoch(), now.time_since_epoch());
        tally_.added += meter_ ? Timeline::clock_read_cost : Duration{};
        slot_.clock.publish(provisional_now());
    }
    state_.store(State::in_burst, std::memory_order_release);
    return now;
}

// A thread that has no clock of its own sees the rank's as the engine does.
Instant RankClock::read_from_outside() {
    thread_local Instant last_read;
    thread_local std::atomic<bool> reading{false}; // true in a signal handler that interrupted us
    last_read += Timeline::clock_read_cost;
    if (!reading.exchange(true)) {
        if (!is_background_thread) {
            await_deferred_from_anywhere(slot_.run_ahead.last_left());
        }
        const Duration deferred = slot_.run_ahead.deferred().total;
        {
            const std::lock_guard lock{follower_mutex_};
            if (!follower_) {
                follower_.emplace(settings_, slot_, accounts_ ? &*accounts_ : nullptr, place_);
            }
            last_read = std::max(last_read, follower_->live_bound() + deferred);
        }
        reading.store(false);
    }
    return last_read;
}

void RankClock::open_burst(BurstMeter::Mark start) {
    const ThreadTimes times = meter_->start(start);
    if (counters_) {
        counters_->start();
    }
    slot_.clock.open(
        {provisional_now(), thread_.load(std::memory_order_relaxed), times, io_calls_ > 0});
}

void RankClock::close_burst(BurstMeter::Mark end, ClockReader reader) {
    const Instant earliest_end = close_live_clock();
    const auto counted = counters_ ? std::optional{counters_->stop(tally_.counts)} : std::nullopt;
    charge(meter_->usage_until(end), counted, earliest_end, reader);
}

void RankClock::charge(BurstUsage usage, std::optional<Duration> counted, Instant earliest_end,
                       ClockReader reader) {
    if (io_calls_ > 0) {
        usage = as_io_wait(usage);
        counted.reset();
    }
    Duration measured = modelled_length(usage, slot_.location.scale());
    if (settings_.cores_per_rank && threads_ != nullptr) {
        measured += threads_->wait_for_core(provisional_now(), measured - usage.asleep);
    }
    const Duration length =
        std::max(counted ? *counted + usage.asleep : measured, earliest_end - timeline_.now());
    add_burst(length, usage.asleep);
    watch_for_stalls(counters_ ? Duration{} : length - usage.asleep, reader);
    tally_.cpu += std::max((counters_ ? measured : length) - usage.asleep, Duration{});
    tally_.counted += counters_ ? length - usage.asleep : Duration{};
    slot_.meter.asleep += usage.asleep;
    slot_.meter.on_cpu += usage.on_cpu;
    slot_.meter.queued += usage.queued;
}

// The watch allocates, so of the bursts that other readers end, it gets the longest, and later.
void RankClock::watch_for_stalls(Duration on_cpu, ClockReader reader) {
    if (link_ == nullptr) { // a real run's are found in its replay
        return;
    }
    if (reader == ClockReader::other) {
        longest_unwatched_ = std::max(longest_unwatched_, on_cpu);
        return;
    }
    if (longest_unwatched_ > Duration{}) {
        ledger_.note_live_burst(std::exchange(longest_unwatched_, {}));
    }
    ledger_.note_live_burst(on_cpu);
}

void RankClock::add_burst(Duration length, Duration of_which_sleep) {
    timeline_.add_burst(length, of_which_sleep);
    tallied_work_ += length - of_which_sleep;
    tally_.sleep += of_which_sleep;
}

void RankClock::add_time(Duration length) {
    if (shared_ != nullptr) {
        return shared_->add_after_call({.added = length});
    }
    add_burst(length, {});
    tally_.added += length;
}

void RankClock::add_sample(Duration length, Duration of_which_sleep) {
    if (shared_ != nullptr) {
        return shared_->add_after_call(
            meter_ ? BurstTally{.cpu = length - of_which_sleep, .sleep = of_which_sleep}
                   : BurstTally{.added = length});
    }
    add_burst(length, of_which_sleep);
    (meter_ ? tally_.cpu : tally_.added) += length - of_which_sleep;
    tally_.counted += counters_ ? length - of_which_sleep : Duration{};
}

BurstTally RankClock::take_bursts() {
    const Duration compute = timeline_.usage().compute;
    const Instant start = timeline_.now() - (compute - std::exchange(compute_at_take_, compute));
    const Duration work = std::exchange(tallied_work_, {});
    if (tally_.sleep > Duration{}) {
        // As if all the work had come first, which under noise takes another length.
        const Interruptions& noise = timeline_.interruptions();
        tally_.sleep = timeline_.now() - noise.finish(start, work);
        tally_.own_sleep =
            noise.own_time_until(timeline_.now()) - noise.own_time_until(start) - work;
    }
    if (const std::uint64_t reads = real_reads_.load(std::memory_order_relaxed); reads > 0) {
        real_reads_.store(0, std::memory_order_relaxed);
        tally_.add_clock_reads(reads, first_real_reading_.load(std::memory_order_relaxed),
                               last_real_reading_.load(std::memory_order_relaxed));
    }
    return std::exchange(tally_, {});
}

} // namespace vtime
