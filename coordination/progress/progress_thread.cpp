#include "coordination/progress/progress_thread.hpp"

#include "coordination/progress/background_thread.hpp"
#include "coordination/progress/yielder.hpp"
#include "coordination/relay/ucx_worker.hpp"

#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>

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
constexpr HostDuration until_burst_begins = 40us;
// Linux does not let a thread take the core back until the other has had as much of it.
constexpr HostDuration shortest_intruding_nap = 70us;

// A nap that ends by taking the core from a computing rank. It lasts about until that rank's bound
// can matter, but a post may come at any time.
HostDuration intruding_nap(HostDuration waited, std::optional<Duration> shortfall) {
    const HostDuration for_post = std::clamp<HostDuration>(waited / 2, 250us, longest_nap);
    const auto for_bound = std::chrono::duration_cast<HostDuration>(shortfall.value_or(for_post));
    return std::clamp(std::max(for_bound, waited / waited_per_nap), shortest_intruding_nap,
                      for_post);
}

FileDescriptor epoll_set_of(std::initializer_list<int> descriptors) {
    FileDescriptor set{epoll_create1(EPOLL_CLOEXEC)};
    for (const int descriptor : descriptors) {
        epoll_event readable{.events = EPOLLIN, .data = {}};
        check_errno(epoll_ctl(set.get(), EPOLL_CTL_ADD, descriptor, &readable) == 0,
                    "cannot wait for the relay");
    }
    return set;
}

// Since Linux 6.12, a thread with a shorter slice takes a busy core as soon as it wakes. Best
// effort.
void ask_for_short_slices() {
    // struct sched_attr, whose header clashes with glibc's
    const struct {
        std::uint32_t size = 48;
        std::uint32_t policy = SCHED_OTHER;
        std::uint64_t flags = 0;
        std::int32_t nice = getpriority(PRIO_PROCESS, 0);
        std::uint32_t priority = 0;
        std::array<std::uint64_t, 3> runtime_deadline_period{100'000, 0, 0};
    } attributes;
    if (sched_getscheduler(0) == SCHED_OTHER) {
        syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
}

// The helper works while the owner computes, so it keeps off that rank's CPUs if it can.
void place_helper(const Segment& segment) {
    const CpuSet others = segment.cpus().without(segment.slots().front().cpus);
    (others.cpus() > 0 ? others : segment.cpus()).bind_calling_thread();
    prctl(PR_SET_TIMERSLACK, HostDuration{2us}.count());
    if (segment.has_other_hosts()) {
        ask_for_short_slices();
    }
}

} // namespace

ProgressThread::ProgressThread(ProgressEngine& progress_engine, const Segment& segment)
    : segment_{segment}, is_oversubscribed_{segment.oversubscribed()}, progress_engine_{
                                                                           progress_engine} {
    if (const UcxWorker* const network = progress_engine.network()) {
        alarm_ = FileDescriptor{timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)};
        network_events_ = epoll_set_of({network->descriptor(), alarm_.get()});
    }
    helper_ = start_background_thread("vtime-engine", [this] { help(); });
}

ProgressThread::~ProgressThread() {
    stopping_.store(true);
    segment_.wake_helper();
    helper_.join();
}

bool ProgressThread::drive() {
    std::unique_lock lock{mutex_, std::try_to_lock};
    if (!lock.owns_lock() && segment_.has_other_hosts()) {
        sched_yield(); // the helper may need this very core to finish its pass
    }
    return lock.owns_lock() && pass_and_wake(std::move(lock), woken_by_owner_).moved;
}

ProgressThread::Outcome ProgressThread::pass_and_wake(std::unique_lock<std::mutex> lock,
                                                      std::vector<Rank>& to_wake) {
    const HostTime start = is_oversubscribed_ ? HostClock::now() : HostTime{};
    const bool moved = progress_engine_.pass();
    if (is_oversubscribed_ && moved) {
        segment_.job().computed.fetch_add((HostClock::now() - start).count(),
                                          std::memory_order_relaxed);
    }
    moves_.store(moves_.load(std::memory_order_relaxed) + (moved ? 1 : 0),
                 std::memory_order_relaxed);
    LocalRanks& local = progress_engine_.local();
    const Outcome outcome{moved, !local.released().empty(),
                          progress_engine_.is_awaited(segment_.job().sleepers.load() > 0),
                          local.running().size(), progress_engine_.shortfall()};
    to_wake.clear();
    to_wake.swap(local.released());
    // A woken rank may take our core at once, so the lock goes first.
    lock.unlock();
    for (const Rank rank : to_wake) {
        segment_.slot(rank).bell.ring();
    }
    return outcome;
}

void ProgressThread::help() {
    place_helper(segment_);
    JobState& job = segment_.job();
    const std::size_t cpus = segment_.cpus().cpus();
    const HostDuration spin = is_oversubscribed_ ? spin_when_crowded : spin_with_own_core;
    std::vector<Rank> to_wake;
    HostTime last_move = HostClock::now();
    HostTime last_tick = last_move;
    std::uint64_t moves_seen = 0;
    for (Yielder yielder{segment_}; !stopping_.load();) {
        const Outcome outcome = pass_and_wake(hold(), to_wake);
        const HostTime now = HostClock::now();
        if (now - last_tick >= ProgressEngine::tick_interval) {
            last_tick = now;
            const auto lock = hold();
            progress_engine_.tick();
        }
        const std::uint64_t moves = moves_.load(std::memory_order_relaxed);
        last_move = std::exchange(moves_seen, moves) != moves ? now : last_move;
        const HostDuration waited = now - last_move;
        if (waited == HostDuration{}) {
            yielder.restart();
        }
        if (outcome.is_awaited && yielder.yield()) {
            continue;
        }
        // In each of these cases someone rings when it changes.
        if (!outcome.is_awaited || job.owner_drives.load() || job.queued.load() > 0) {
            sleep(ProgressEngine::tick_interval - (now - last_tick));
        } else if (outcome.running_ranks >= cpus) {
            // On one host nothing is gained by a release now. Another host may have idle cores.
            sleep(segment_.has_other_hosts() ? intruding_nap(waited, outcome.shortfall)
                                             : longest_nap);
        } else if (waited >= spin || outcome.released_some) {
            sleep(std::clamp(waited / waited_per_nap, shortest_nap, longest_nap));
        } else {
            relax();
        }
    }
}

void ProgressThread::sleep(HostDuration longest) {
    if (UcxWorker* const network = progress_engine_.network();
        network != nullptr && !segment_.job().owner_drives.load()) {
        if (const auto lock = hold(); !network->arm()) {
            return;
        }
    }
    segment_.sleep_as_helper(longest, network_events_.get());
    if (alarm_.is_open()) {
        std::uint64_t expiries = 0;
        [[maybe_unused]] const ssize_t taken = read(alarm_.get(), &expiries, sizeof expiries);
    }
}

void ProgressThread::listen_to_network(bool listens) {
    epoll_event wanted{.events = listens ? EPOLLIN : 0U, .data = {}};
    epoll_ctl(network_events_.get(), EPOLL_CTL_MOD, progress_engine_.network()->descriptor(),
              &wanted);
}

void ProgressThread::begin_driving() {
    segment_.job().owner_drives.store(true, std::memory_order_relaxed);
    if (progress_engine_.network() != nullptr) {
        listen_to_network(false);
    }
}

void ProgressThread::end_driving() {
    segment_.job().owner_drives.store(false);
    bool needs_helper = segment_.job().sleepers.load() > 0;
    if (UcxWorker* const network = progress_engine_.network()) {
        const auto lock = hold();
        needs_helper = needs_helper || !network->arm();
        // Not yet: there is nothing to report until this rank has begun to compute.
        if (!needs_helper && progress_engine_.is_awaited(false)) {
            const itimerspec soon{{}, to_timespec(until_burst_begins)};
            timerfd_settime(alarm_.get(), 0, &soon, nullptr);
        }
        listen_to_network(true);
    }
    if (needs_helper) {
        segment_.wake_helper();
    }
}

} // namespace vtime
