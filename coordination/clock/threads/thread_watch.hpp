// One thread as the rank's others see it: how early it could still call MPI.
//
// A thread that runs holds the rank's time back, as a running rank holds the engine's. One that
// only another thread can wake does not. The kernel tells which is which, so that holds for every
// kind of wait, and from the very moment of the wake-up.
#pragma once

#include "coordination/clock/live_clock.hpp"
#include "coordination/clock/threads/stamp.hpp"
#include "hwcounters/burst_observer.hpp"

namespace vtime {

class ThreadWatch {
public:
    enum class Place : std::uint8_t {
        application,
        entering,
        library,
    };
    enum class State : std::uint8_t {
        holds,
        sleeps, // and holds, since its sleep counts
        absent, // it may come back by itself, at no time that can be foreseen
        parked,
        ended,
    };
    struct Sighting {
        State state{};
        Instant bound = never;
    };
    struct View {
        Instant wanted;                   // no higher bound is of use
        std::optional<double> cpu_scale;  // if bursts are measured
        std::array<const void*, 2> locks; // that the watcher has
    };
    // While it was not held, the rank has come so far.
    struct Floor {
        ThreadStamp stamp;
        HostDuration cpu{};    // the thread's, then
        bool is_guess = false; // it was absent
    };

    // Of a thread that has no clock, yet or any more.
    explicit ThreadWatch(pid_t thread) : id_{getpid(), thread} {}
    // Of the calling thread.
    ThreadWatch();

    // In an OpenMP runtime, where it may spin, until others let it go on.
    void set_idle(bool is_idle) { is_idle_.store(is_idle); }
    [[nodiscard]] bool is_idle() const { return is_idle_.load(); }

    // By the thread itself.
    void set_place(Place place) { place_.store(place); }
    void publish(Instant stopped_at);
    void publish(Instant started_at, const ThreadTimes& start);
    [[nodiscard]] bool has_floor() const { return has_floor_.load(); }

    [[nodiscard]] Instant last_published() const {
        const LiveClock::Reading reading = clock_.read();
        return reading.burst ? reading.burst->origin : reading.floor;
    }

    // The rest by one thread at a time.
    [[nodiscard]] Place place() const { return place_.load(); }
    Sighting look(const View& view);
    // Whether it has stopped holding in the last look.
    [[nodiscard]] bool has_just_left() const { return has_just_left_; }
    // A call of MPI has ended.
    void leave_behind(const ThreadStamp& exit);
    std::optional<Floor> take_floor();

private:
    Sighting judge(const View& view, const LiveClock::Reading& reading, ThreadActivity activity);
    Instant bound_in_burst(const LiveClock::Reading& reading, double cpu_scale, bool sleeps);
    bool outlasts_patience(Instant bound);
    [[nodiscard]] HostDuration cpu() const;

    const ThreadId id_;
    std::optional<clockid_t> cpu_clock_;
    std::atomic<Place> place_{Place::application};
    std::atomic<bool> is_idle_{false};
    LiveClock clock_;
    std::atomic<std::uint64_t> publications_{0};
    std::atomic<bool> has_floor_{false};

    std::optional<ActivityFile> activity_;
    std::optional<BurstObserver> observer_;
    State state_ = State::holds;
    bool has_just_left_ = false;
    std::uint64_t publications_seen_ = 0;
    HostDuration cpu_seen_{}; // when it was first seen like this
    Floor floor_;

    HostDuration patience_ = std::chrono::seconds{3};
    std::optional<HostTime> held_since_;
    Instant held_at_;
    bool is_given_up_ = false; // until its next call
};

} // namespace vtime
