#include "coordination/progress/engine_link.hpp"

#include "coordination/progress/progress_thread.hpp"
#include "launch/diagnostics.hpp"

#include <fmt/format.h>

namespace vtime {
namespace {

using namespace std::chrono_literals;

// With a core of its own a rank spins this long, as long as the owner runs the progress engine.
constexpr HostDuration longest_spin = 2ms;
// If the owner is away longer than this, it is computing, and the helper needs our core.
constexpr HostDuration owner_absence = 3us;

constexpr HostDuration nap_with_transfers = 1ms;
// A peer that needs us rings, so this is only a safety net.
constexpr HostDuration nap_without_transfers = 100ms;
// A peer on another host cannot ring, so with several hosts both naps are shorter.
constexpr HostDuration nap_with_remote_transfers = 200us;

// Spins or yields at first. Then naps, each a small part of the time already waited.
class Backoff {
public:
    Backoff(Doorbell& bell, bool yields) : bell_{bell}, yields_{yields} {}

    void restart() { since_ = {}; }

    void pause() {
        const HostTime now = HostClock::now();
        since_ = since_ == HostTime{} ? now : since_;
        if (const HostDuration waited = now - since_; waited > longest_spin) {
            if (bell_.sleep(std::min(waited / 32, nap_with_transfers))) {
                restart();
            }
        } else if (yields_) {
            sched_yield();
        } else {
            relax();
        }
    }

private:
    Doorbell& bell_;
    bool yields_;
    HostTime since_; // zero until the first pause, which saves a clock read
};

} // namespace

EngineLink::EngineLink(const Segment& segment, Rank rank, ProgressThread* progress_thread,
                       LinkListener& listener)
    : segment_{segment}, job_{segment.job()}, slot_{segment.slot(rank)},
      progress_thread_{progress_thread}, listener_{listener}, oversubscribed_{
                                                                  segment.oversubscribed()} {}

void EngineLink::post(const Post& post) {
    if (const auto* send = std::get_if<post::Send>(&post.action)) {
        send_window_.note(*send, job_.settings.mpi);
    }
    for (Backoff backoff{slot_.bell, true}; !slot_.posts.try_push(post);) {
        if (!call_driver()) {
            backoff.pause();
        }
    }
}

bool EngineLink::drive() {
    return progress_thread_ != nullptr && progress_thread_->drive();
}

bool EngineLink::call_driver() {
    const bool moved = drive();
    // That pass may have taken in another host's request, which only the helper can see through.
    if (!moved || segment_.has_other_hosts()) {
        segment_.wake_helper();
    }
    return moved;
}

void EngineLink::receive() {
    for (Notice notice; slot_.notices.try_pop(notice);) {
        if (const auto* credit = std::get_if<notice::Credit>(&notice)) {
            send_window_.note(*credit);
        } else if (const auto* cleared = std::get_if<notice::ClearToSend>(&notice)) {
            listener_.on_cleared(*cleared);
        } else if (releases_to_skip_ > 0) {
            releases_to_skip_ -= std::holds_alternative<notice::Released>(notice) ? 1 : 0;
        } else if (const auto* matched = std::get_if<notice::Matched>(&notice)) {
            listener_.on_matched(*matched);
        } else if (const auto* completed = std::get_if<notice::Completed>(&notice)) {
            listener_.on_completed(*completed);
        } else {
            release_ = std::get<notice::Released>(notice);
        }
    }
    if (slot_.notices_overflow.load(std::memory_order_relaxed)) {
        call_driver();
    }
}

// The receivers may be waiting for this very rank, even outside MPI, so it gives up when no credit
// comes. Its patience is about the time that it took to fill the window.
void EngineLink::wait_for_credit() {
    const HostDuration patience = 2ms * (send_window_.size() / SendWindow::least_size);
    const bool drives = progress_thread_ != nullptr && !oversubscribed_;
    if (drives) {
        progress_thread_->begin_driving();
    }
    Backoff backoff{slot_.bell, oversubscribed_ || shares_core_};
    call_driver();
    for (HostTime last_credit = HostClock::now();
         !send_window_.is_half_empty() && HostClock::now() - last_credit < patience;) {
        const ByteCount before = send_window_.backlog();
        const bool moved = drive();
        receive();
        listener_.move_bytes();
        last_credit = send_window_.backlog() < before ? HostClock::now() : last_credit;
        moved ? backoff.restart() : backoff.pause();
    }
    if (send_window_.is_half_empty()) {
        send_window_.narrow();
    } else if (send_window_.is_full()) {
        send_window_.widen();
    }
    if (drives) {
        progress_thread_->end_driving();
    }
}

std::optional<notice::Released> EngineLink::block(const Post& post,
                                                  const std::function<bool()>* may_leave) {
    this->post(post);
    last_block_ = following(last_block_);
    wait({.block = last_block_, .may_leave = may_leave});
    releases_to_skip_ += release_ ? 0 : 1;
    return std::exchange(release_, std::nullopt);
}

notice::Released EngineLink::block(const Post& post, const std::function<bool()>& is_needed,
                                   const std::function<void()>& serve) {
    this->post(post);
    last_block_ = following(last_block_);
    wait({.block = last_block_, .is_needed = &is_needed});
    if (!release_) {
        serve();
        wait({last_block_});
    }
    return *std::exchange(release_, std::nullopt);
}

bool EngineLink::delegate(const Delegation& delegation, std::span<const CollectiveStep> steps) {
    const bool are_new = !std::ranges::equal(steps, delegated_steps_);
    if (!slot_.delegations.try_add(delegation, are_new ? steps : steps.first(0))) {
        return false;
    }
    if (are_new) {
        delegated_steps_.assign(steps.begin(), steps.end());
    }
    for (const CollectiveStep& step : steps) {
        if (step.sends() && !step.synchronous) {
            send_window_.note(post::Send{.bytes = step.bytes}, job_.settings.mpi);
        }
    }
    return true;
}

void EngineLink::await_deferred(BlockNumber left) {
    if (!slot_.run_ahead.is_settled(left)) {
        wait({.block = left, .is_for_deferred = true});
    }
}

void EngineLink::await_deferred_from_anywhere(BlockNumber left) const {
    const int saved_errno = errno;
    job_.sleepers.fetch_add(1);
    for (HostDuration nap = 10us; !slot_.run_ahead.is_settled(left) && !job_.failed.load();
         nap = std::min(2 * nap, nap_with_transfers)) {
        segment_.wake_helper();
        std::this_thread::sleep_for(nap);
    }
    job_.sleepers.fetch_sub(1);
    errno = saved_errno;
}

void EngineLink::wait(const Wait& wait) {
    wait_ = wait;
    if (is_over()) {
        return;
    }
    slot_.awaited.store(wait.block);
    std::atomic_thread_fence(std::memory_order_seq_cst);
    if (!oversubscribed_) {
        return progress_thread_ != nullptr ? wait_as_driver() : wait_on_own_core();
    }
    if (!yield_until_over()) {
        sleep_until_over();
    }
    // The cores are about to run out of work, so the engine should release more.
    if (slot_.awaited.exchange(BlockNumber::none) == BlockNumber::none &&
        job_.queued.fetch_sub(1) == 1 && (job_.sleepers.load() > 0 || segment_.has_other_hosts())) {
        segment_.wake_helper();
    }
}

bool EngineLink::is_over() {
    if (wait_.is_for_deferred) {
        return slot_.run_ahead.is_settled(wait_.block);
    }
    receive();
    return release_ || (wait_.may_leave != nullptr && (*wait_.may_leave)()) ||
           (wait_.is_needed != nullptr && (*wait_.is_needed)());
}

void EngineLink::wait_as_driver() {
    progress_thread_->begin_driving();
    if (!ends_without_engine()) {
        Backoff backoff{slot_.bell, shares_core_};
        for (bool moved = drive(); !is_over(); moved = drive()) {
            move_bytes();
            moved ? backoff.restart() : backoff.pause();
        }
    }
    progress_thread_->end_driving();
}

// A pass slows the ranks whose rings it reads, so in a quick exchange one pass serves many waits.
bool EngineLink::ends_without_engine() {
    constexpr int waits_per_pass = 64;
    constexpr HostDuration patience = 3us;
    if (wait_.may_leave == nullptr || ++waits_since_pass_ <= 0) {
        return false;
    }
    if (waits_since_pass_ == waits_per_pass) {
        waits_since_pass_ = 0;
        drive();
    }
    for (const HostTime start = HostClock::now(); !spin_briefly();) {
        if (HostClock::now() - start > patience) {
            waits_since_pass_ = -waits_per_pass; // no patience for so many
            return false;
        }
    }
    return true;
}

// Returns whether the wait is over.
bool EngineLink::spin_briefly() {
    constexpr int looks = 8;
    for (int look = 0; look < looks; ++look) {
        if (is_over()) {
            return true;
        }
    }
    return false;
}

void EngineLink::wait_on_own_core() {
    const HostTime start = HostClock::now();
    HostTime owner_seen = start;
    while (!spin_briefly()) {
        move_bytes();
        if (shares_core_) {
            sched_yield();
        }
        const HostTime now = HostClock::now();
        if (now - owner_seen > owner_absence / 2 &&
            job_.owner_drives.load(std::memory_order_relaxed)) {
            owner_seen = now;
        }
        if (now - owner_seen > owner_absence || now - start > longest_spin) {
            return sleep_until_over();
        }
    }
}

// Returns whether it is.
bool EngineLink::yield_until_over() {
    const HostDuration computed = slot_.meter.on_cpu - computed_;
    computed_ += computed;
    job_.computed.fetch_add(computed.count(), std::memory_order_relaxed);
    drive();
    bool over = is_over();
    if (over) {
        return true;
    }
    job_.sleepers.fetch_add(1);
    if (wait_.may_leave == nullptr && job_.queued.load() == 0) {
        segment_.wake_helper();
    }
    for (yielder_.restart(); !over && yielder_.yield(); over = is_over()) {
        drive();
        if (!is_over()) {
            move_bytes();
        }
    }
    job_.sleepers.fetch_sub(1);
    return over;
}

void EngineLink::sleep_until_over() {
    job_.sleepers.fetch_add(1);
    if (!job_.owner_drives.load() && job_.queued.load() == 0) {
        segment_.wake_helper();
    }
    slot_.wakes_for_envelope.store(wait_.may_leave != nullptr);
    while (!is_over()) {
        // Not every launcher ends the other ranks when the owner fails.
        if (job_.failed.load()) {
            end_job("another rank has failed");
        }
        const bool has_transfers = move_bytes();
        if (segment_.has_other_hosts()) {
            slot_.bell.sleep(has_transfers ? nap_with_remote_transfers : nap_with_transfers);
        } else {
            slot_.bell.sleep(has_transfers ? nap_with_transfers : nap_without_transfers);
        }
    }
    slot_.wakes_for_envelope.store(false, std::memory_order_relaxed);
    job_.sleepers.fetch_sub(1);
}

void EngineLink::wait_for_peer(Rank peer, const std::function<bool()>& done) {
    Backoff backoff{slot_.bell, oversubscribed_ || shares_core_};
    const HostTime start = segment_.is_local(peer) ? HostTime{} : HostClock::now();
    for (listener_.move_bytes(); !done(); listener_.move_bytes()) {
        if (segment_.is_local(peer)) {
            segment_.slot(peer).waiting_peer.store(slot_.rank, std::memory_order_relaxed);
        }
        segment_.wake(peer);
        backoff.pause();
        receive();
        if (start != HostTime{}) {
            warn_of_long_transfer(peer, HostClock::now() - start);
        }
    }
}

// Without a single copy, a large message moves only a few fragments for each turn of both ranks.
void EngineLink::wake_waiting_peer() {
    if (slot_.waiting_peer.load(std::memory_order_relaxed) != any_source) {
        segment_.wake(slot_.waiting_peer.exchange(any_source));
    }
}

// The watchdog cannot see this wait: to the engine the rank is running.
void EngineLink::warn_of_long_transfer(Rank peer, HostDuration waited) {
    if (waited < patience_with_transfer_) {
        return;
    }
    warn(fmt::format("rank {} has waited {} s for the real bytes of a message between it and rank "
                     "{}, on another host. Some move only while that rank is in MPI. If it is "
                     "computing, all is well. If it waits for this rank outside MPI, it will wait "
                     "for ever.",
                     index_of(slot_.rank), patience_with_transfer_.count(), index_of(peer)));
    patience_with_transfer_ *= 4;
}

void EngineLink::nap(HostDuration length) {
    if (job_.failed.load()) {
        end_job("another rank has failed");
    }
    drive();
    slot_.bell.sleep(length);
}

void EngineLink::let_peer_run(std::optional<Rank> peer) {
    receive();
    if (peer) {
        segment_.wake(*peer);
    }
    if (oversubscribed_) {
        sched_yield();
    }
}

} // namespace vtime
