#include "coordination/clock/threads/thread_watch.hpp"

#include "coordination/clock/burst_time.hpp"

#include <pthread.h>

namespace vtime {

using namespace std::chrono_literals;

ThreadWatch::ThreadWatch() : id_{ThreadId::current()} {
    pthread_getcpuclockid(pthread_self(), &cpu_clock_.emplace());
}

void ThreadWatch::publish(Instant stopped_at) {
    clock_.publish(stopped_at);
    publications_.fetch_add(1, std::memory_order_relaxed);
}

void ThreadWatch::publish(Instant started_at, const ThreadTimes& start) {
    clock_.open({started_at, id_.thread, start});
    publications_.fetch_add(1, std::memory_order_relaxed);
}

HostDuration ThreadWatch::cpu() const {
    return cpu_clock_ ? read_clock(*cpu_clock_) : HostDuration{};
}

ThreadWatch::Sighting ThreadWatch::look(const View& view) {
    has_just_left_ = false;
    const Place place = place_.load();
    if (place == Place::library || (place != Place::entering && is_idle())) {
        held_since_.reset();
        is_given_up_ = false;
        state_ = State::holds;
        return {State::parked};
    }
    const std::uint64_t publications = publications_.load(std::memory_order_relaxed);
    const LiveClock::Reading reading = clock_.read();
    if (place == Place::entering || reading.floor > view.wanted) {
        state_ = State::holds;
        return {State::holds, reading.floor};
    }
    if (!activity_) {
        activity_.emplace(id_);
    }
    const bool has_moved = std::exchange(publications_seen_, publications) != publications;
    if (has_moved) {
        cpu_seen_ = cpu();
    }
    const Sighting sighting = judge(view, reading, activity_->read());
    const bool held = std::exchange(state_, sighting.state) <= State::sleeps;
    has_just_left_ = (held || has_moved) && state_ > State::sleeps;
    if (has_just_left_) {
        floor_.cpu = cpu();
    }
    return sighting;
}

ThreadWatch::Sighting ThreadWatch::judge(const View& view, const LiveClock::Reading& reading,
                                         ThreadActivity activity) {
    using Kind = ThreadActivity::Kind;
    constexpr HostDuration longest_way_out_of_a_wait = 2ms;
    if (activity.kind == Kind::ended) {
        return {State::ended};
    }
    const bool is_in_seen_wait = cpu_clock_ && !reading.burst;
    if (activity.futex != nullptr && std::ranges::count(view.locks, activity.futex) > 0) {
        activity.kind = Kind::runs;
    }
    if (activity.kind == Kind::waits_for_thread ||
        (activity.kind == Kind::unknown_sleep && is_in_seen_wait)) {
        held_since_.reset();
        return {State::parked};
    }
    const bool runs = activity.kind == Kind::runs;
    if (!reading.burst && (!runs || cpu() - cpu_seen_ > longest_way_out_of_a_wait)) {
        return {State::absent};
    }
    Instant bound = has_floor() ? std::max(reading.floor, floor_.stamp.at) : reading.floor;
    if (reading.burst && view.cpu_scale) {
        if (has_floor()) {
            bound = after(floor_.stamp.at, modelled_length({cpu() - floor_.cpu}, *view.cpu_scale));
        }
        return {runs ? State::holds : State::sleeps,
                std::max(bound, bound_in_burst(reading, *view.cpu_scale, !runs))};
    }
    return outlasts_patience(bound) ? Sighting{State::absent} : Sighting{State::holds, bound};
}

Instant ThreadWatch::bound_in_burst(const LiveClock::Reading& reading, double cpu_scale,
                                    bool sleeps) {
    // The burst may be ending just now.
    constexpr HostDuration margin = 10us;
    const LiveClock::Burst& burst = *reading.burst;
    BurstUsage usage{std::max(cpu() - burst.start.on_cpu - margin, 0ns)};
    if (sleeps) {
        if (!observer_) {
            observer_.emplace(id_, false);
        }
        usage.asleep = observer_->usage_so_far(id_.thread, burst.start).asleep;
    }
    return clock_.raise(reading, after(burst.origin, modelled_length(usage, cpu_scale)));
}

// Its clock stands still, or only counts its reads. It may be spinning until another thread's
// call returns, and that cannot be told from computing.
bool ThreadWatch::outlasts_patience(Instant bound) {
    constexpr int slowest_pace = 1000;
    const HostTime now = HostClock::now();
    if (is_given_up_) {
        return true;
    }
    if (!held_since_ || bound - held_at_ > patience_ / slowest_pace) {
        held_since_ = now;
        held_at_ = bound;
    }
    is_given_up_ = now - *held_since_ > patience_;
    patience_ = is_given_up_ ? 20ms : patience_;
    return is_given_up_;
}

void ThreadWatch::leave_behind(const ThreadStamp& exit) {
    if (state_ > State::sleeps &&
        (is_given_up_ || publications_.load(std::memory_order_relaxed) == publications_seen_)) {
        floor_.stamp = exit;
        floor_.is_guess = is_given_up_;
        has_floor_.store(true);
    }
}

std::optional<ThreadWatch::Floor> ThreadWatch::take_floor() {
    return has_floor_.exchange(false) ? std::optional{floor_} : std::nullopt;
}

} // namespace vtime
