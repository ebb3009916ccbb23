#include "coordination/progress/driver.hpp"

#include "launch/diagnostics.hpp"
#include "support/host_memory.hpp"
#include "timewarp/kernel/deadlock_report.hpp"
#include "timewarp/kernel/memory_report.hpp"

#include <fmt/format.h>

#include <stdexcept>

namespace vtime {

Driver::Driver(const Platform& platform, const Segment& segment, std::unique_ptr<Hub> hub)
    : ProgressEngine{segment}, segment_{segment}, engine_{platform, segment.ranks().size(), *this},
      hub_{std::move(hub)}, watchdog_{segment}, bounded_in_pass_(segment.ranks().size()) {
    for (std::size_t rank = 0; rank < engine_.ranks(); ++rank) {
        segment.ranks()[rank].location = engine_.fabric().location(id_at<Rank>(rank));
    }
}

bool Driver::pass() {
    try {
        check_memory(engine_, usable_memory());
        return serve_ranks();
    } catch (const std::bad_alloc&) {
        throw std::runtime_error{describe_memory_shortage(engine_)};
    }
}

bool Driver::serve_ranks() {
    ++passes_;
    const std::uint64_t posts_before = engine_.posts();
    local().flush_overflow();
    const auto post = [this](Rank rank, const Post& next) { engine_.post(rank, next); };
    local().drain_all(post);
    if (hub_) {
        hub_->receive(engine_);
    }
    // The limit lets the owner return to its application, and the helper ring the bells.
    const std::uint64_t most_posts = posts_before + RankSlot::ring_size * segment_.slots().size();
    do {
        do {
            engine_.advance();
        } while (local().resume_delegates(post));
    } while (engine_.posts() < most_posts && (local().drain_gone_ahead(post) || follow_slowest()));
    if (engine_.deadlocked()) {
        throw std::runtime_error{describe_deadlock(engine_, [this](Rank rank) {
            return std::string{
                (segment_.is_local(rank) ? segment_.slot(rank).call : hub_->state_of(rank).call)
                    .data()};
        })};
    }
    if (hub_) {
        hub_->send(engine_, some_rank_waits());
    }
    return engine_.posts() != posts_before || !local().released().empty();
}

// Only the lowest bound matters, so only that rank's clock is read, and once in a pass.
bool Driver::follow_slowest() {
    const auto slowest = engine_.held_back_by();
    if (!slowest || !segment_.is_local(*slowest) ||
        std::exchange(bounded_in_pass_[index_of(*slowest)], passes_) == passes_) {
        return false;
    }
    const Instant bound = local().live_bound(*slowest);
    local().drain(*slowest, [this](Rank rank, const Post& post) { engine_.post(rank, post); });
    // Otherwise the bound may lie past a block that the rank has left.
    if (local().is_running(*slowest)) {
        engine_.promise(*slowest, bound);
    }
    return true;
}

void Driver::notify(Rank rank, const Notice& notice) {
    if (segment_.is_local(rank)) {
        local().notify(rank, notice);
    } else {
        hub_->notify(rank, notice);
    }
}

void Driver::tick() {
    if (engine_.all_finished()) {
        return;
    }
    if (hub_) {
        hub_->tick();
    }
    if (const auto warning = watchdog_.check(*this)) {
        warn(*warning);
    }
    if (const auto interval = segment_.job().settings.progress_interval;
        interval && HostClock::now() - progress_shown_at_ >= *interval - tick_interval / 2) {
        show_progress();
    }
}

// A job has come as far as its last running rank.
void Driver::show_progress() {
    Instant reached = never;
    for (std::size_t index = 0; index < engine_.ranks(); ++index) {
        if (const Rank rank = id_at<Rank>(index); is_running(rank)) {
            reached = std::min(reached, segment_.is_local(rank) ? local().live_bound(rank)
                                                                : engine_.endpoint(rank).clock());
        }
    }
    reached = reached == never ? progress_shown_ : std::max(reached, progress_shown_);
    const HostTime now = HostClock::now();
    const std::chrono::duration<double> so_far = now - started_;
    const std::chrono::duration<double> span = now - std::exchange(progress_shown_at_, now);
    const double gained = to_seconds(reached - std::exchange(progress_shown_, reached));
    print_diagnostic(
        fmt::format("vtime: progress   {} after {:.0f} s on the host; {} a host second\n",
                    format_seconds(to_seconds(reached)), so_far.count(),
                    format_seconds(gained / span.count())));
}

bool Driver::some_rank_waits() const {
    return local().running().size() < segment_.slots().size() || (hub_ && hub_->some_rank_waits());
}

bool Driver::is_awaited(bool some_sleep) const {
    const std::size_t running = local().running().size();
    return (some_sleep && running < segment_.slots().size() && (running > 0 || !hub_)) ||
           (running > 0 && hub_ && hub_->some_rank_waits());
}

std::optional<Duration> Driver::shortfall() const {
    const auto slowest = engine_.held_back_by();
    if (!slowest || !segment_.is_local(*slowest)) {
        return {};
    }
    return engine_.wanted_bound() - engine_.endpoint(*slowest).clock();
}

bool Driver::is_running(Rank rank) const {
    return segment_.is_local(rank) ? local().is_running(rank) : hub_->state_of(rank).running;
}

std::uint64_t Driver::failed_polls(Rank rank) const {
    return segment_.is_local(rank) ? segment_.slot(rank).failed_polls.load()
                                   : hub_->state_of(rank).failed_polls;
}

} // namespace vtime
