#include "coordination/progress/watchdog.hpp"

#include "coordination/progress/driver.hpp"
#include "support/short_list.hpp"

#include <fmt/format.h>

namespace vtime {

bool Watchdog::Patience::is_due(bool stuck) {
    stuck_for_ = stuck ? stuck_for_ + 1 : 0;
    if (stuck_for_ < limit_) {
        return false;
    }
    limit_ *= 4;
    return true;
}

std::optional<std::string> Watchdog::check(const Driver& driver) {
    auto held = check_held_time(driver);
    auto polling = check_polling(driver);
    return held ? held : polling;
}

std::optional<std::string> Watchdog::check_held_time(const Driver& driver) {
    const Engine& engine = driver.engine();
    const auto before = std::exchange(slowest_, std::nullopt);
    if (const auto rank = engine.held_back_by(); rank && driver.some_rank_waits()) {
        slowest_ = {*rank, engine.endpoint(*rank).clock()};
    }
    if (!held_.is_due(slowest_ && slowest_ == before)) {
        return {};
    }
    const bool compute_off = segment_.job().settings.compute == ComputeModel::off;
    return fmt::format(
        "rank {} has held virtual time at {} for {} s, and other ranks wait. {}",
        index_of(slowest_->first), format_seconds(to_seconds(slowest_->second)), held_.seconds(),
        compute_off
            ? "With compute=off its clock stands still outside MPI. If it is "
              "computing, all is well. If it waits for another rank through a "
              "file, a flag or a lock, it will wait for ever: use compute=time."
            : "It is in vtime_pause, stopped, without a core, or waiting for a peer's real bytes.");
}

std::optional<std::string> Watchdog::check_polling(const Driver& driver) {
    // A rank that polls now and then between its work is not stuck.
    constexpr std::uint64_t spinning = 1000;
    constexpr std::size_t most_named = 16;
    std::vector<std::size_t> pollers;
    bool all_wait = std::exchange(sends_, driver.engine().sends()) == driver.engine().sends();
    for (std::size_t rank = 0; rank < failed_polls_.size(); ++rank) {
        const std::uint64_t polls = driver.failed_polls(id_at<Rank>(rank));
        if (polls - std::exchange(failed_polls_[rank], polls) >= spinning) {
            pollers.push_back(rank);
        } else if (driver.is_running(id_at<Rank>(rank))) {
            all_wait = false;
        }
    }
    if (!polling_.is_due(all_wait && !pollers.empty())) {
        return {};
    }
    return fmt::format("no rank has sent anything for {} s, and all wait or poll (polling: rank "
                       "{}). Unless they give up by themselves, this is a deadlock.",
                       polling_.seconds(), short_list(pollers, most_named));
}

} // namespace vtime
