// The neighbours and the background traffic of one replay, as players on its engine.
#pragma once

#include "replay/neighbours/readers.hpp"
#include "replay/player.hpp"

#include <deque>

namespace vtime::replaying {

class OtherJobs {
public:
    // Adds their ranks to `players`. All arguments must outlive it.
    OtherJobs(const Job& predicted, const SharedMachine& machine, std::deque<Player>& players);

    // After these ranks have run. Ends the background traffic once all else has ended, and throws
    // InputError if all else is stuck.
    void check_end(std::span<const Rank> have_run);

    [[nodiscard]] std::vector<NeighbourResult> results();
    // The share of a link that its ranks have used, on average.
    [[nodiscard]] double background_load();

private:
    void add_job(const TraceInfo& trace, const auto& read);
    [[nodiscard]] std::size_t start_of_background() const;

    const Job& predicted_;
    const ReplayPlan& plan_;
    const SharedMachine& machine_;
    std::deque<Player>& players_;
    std::deque<ReplayPlan> plans_;
    std::deque<Job> jobs_;
    TraceInfo background_trace_{.origin = "background", .compute = ComputeModel::off};
    std::optional<BackgroundTraffic> background_;
    std::size_t ended_ = 0; // all players before this have
    Instant last_step_{};   // of a rank that is not the background's
};

} // namespace vtime::replaying
