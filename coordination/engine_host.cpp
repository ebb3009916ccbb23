#include "coordination/engine_host.hpp"

#include "coordination/background_thread.hpp"

#include <sys/prctl.h>

namespace vtime {
namespace {

using namespace std::chrono_literals;

// The helper follows computing ranks' clocks by spinning, if it has a core, and then by naps that
// are a small part of the time already waited.
constexpr HostDuration spin_with_own_core = 1ms;
constexpr HostDuration spin_when_crowded = 30us;
constexpr HostDuration shortest_nap = 20us;
constexpr HostDuration longest_nap = 1ms;
constexpr int waited_per_nap = 16;

// The helper works while rank 0 computes, so it keeps off that rank's CPUs if it can.
void place_helper(const Segment& segment) {
    const CpuSet others = segment.cpus().without(segment.slot(Rank{0}).cpus);
    (others.cpus() > 0 ? others : segment.cpus()).bind_calling_thread();
    prctl(PR_SET_TIMERSLACK, HostDuration{2us}.count());
}

} // namespace

EngineHost::EngineHost(const Platform& platform, const Segment& segment)
    : segment_{segment}, driver_{platform, segment}, watchdog_{segment},
      helper_{start_background_thread("vtime-engine", [this] { help(); })} {}

EngineHost::~EngineHost() {
    stopping_.store(true);
    segment_.job().helper_bell.ring();
    helper_.join();
}

bool EngineHost::drive() {
    std::unique_lock lock{mutex_, std::try_to_lock};
    return lock.owns_lock() && pass_and_wake(std::move(lock), woken_by_owner_).moved;
}

std::size_t EngineHost::undelivered_messages() {
    const std::lock_guard lock{mutex_};
    return driver_.engine().undelivered_messages();
}

EngineHost::Outcome EngineHost::pass_and_wake(std::unique_lock<std::mutex> lock,
                                              std::vector<Rank>& to_wake) {
    const bool moved = driver_.pass();
    const Outcome outcome{moved, !driver_.released().empty(), driver_.running_ranks()};
    to_wake.clear();
    to_wake.swap(driver_.released());
    // A woken rank may take our core at once, so the lock goes first.
    lock.unlock();
    for (const Rank rank : to_wake) {
        segment_.slot(rank).bell.ring();
    }
    return outcome;
}

void EngineHost::help() {
    place_helper(segment_);
    JobState& job = segment_.job();
    const std::size_t ranks = segment_.slots().size();
    const std::size_t cpus = segment_.cpus().cpus();
    const HostDuration spin = segment_.crowded() ? spin_when_crowded : spin_with_own_core;
    std::vector<Rank> to_wake;
    HostTime last_move = HostClock::now();
    HostTime last_watch = last_move;
    while (!stopping_.load()) {
        const Outcome outcome = pass_and_wake(std::unique_lock{mutex_}, to_wake);
        const HostTime now = HostClock::now();
        if (now - last_watch >= Watchdog::interval) {
            last_watch = now;
            watch();
        }
        last_move = outcome.moved ? now : last_move;
        const HostDuration waited = now - last_move;
        // In each of these cases someone rings when it changes.
        if (outcome.running_ranks == ranks || job.sleepers.load() == 0 || job.owner_drives.load() ||
            job.queued.load() > 0) {
            job.helper_bell.sleep(Watchdog::interval - (now - last_watch));
        } else if (outcome.running_ranks >= cpus) {
            job.helper_bell.sleep(longest_nap);
        } else if (waited >= spin || outcome.released_some) {
            job.helper_bell.sleep(std::clamp(waited / waited_per_nap, shortest_nap, longest_nap));
        } else {
            relax();
        }
    }
}

void EngineHost::watch() {
    const std::lock_guard lock{mutex_};
    if (const auto warning = watchdog_.check(driver_)) {
        warn(*warning);
    }
}

} // namespace vtime
