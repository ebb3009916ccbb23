// Connects the engine to the ranks' rings and clocks. One party at a time uses it.
#pragma once

#include "coordination/burst_time.hpp"
#include "timewarp/engine.hpp"

#include <deque>

namespace vtime {

class Driver final : private NoticeSink {
public:
    // Every rank must have written its slot, and none may have begun a burst.
    Driver(const Platform& platform, const Segment& segment);

    // Feeds the engine what is new and sends out its notices. Returns whether a rank posted or was
    // released. Throws if the job is deadlocked.
    bool pass();

    // Ranks that a pass has released and that must be woken. The caller clears it.
    std::vector<Rank>& released() { return released_; }

    [[nodiscard]] const Engine& engine() const { return engine_; }
    [[nodiscard]] std::size_t running_ranks() const { return running_.size(); }
    [[nodiscard]] bool is_running(Rank rank) const { return ranks_[index_of(rank)].running; }
    [[nodiscard]] std::uint64_t sends() const { return sends_; }

private:
    struct RankState {
        bool running = true; // its last post was neither Block nor Finish
        std::uint64_t bounded_in_pass = 0;
        std::deque<Notice> overflow;
        std::optional<ClockFollower> clock;
    };

    void notify(Rank rank, const Notice& notice) override;
    void drain_posts(Rank rank);
    void follow_laggards();
    void flush_overflow();

    const Segment& segment_;
    std::optional<SchedulerAccounts> accounts_;
    bool crowded_;
    Engine engine_;
    std::vector<RankState> ranks_;
    std::vector<Rank> running_;
    std::vector<Rank> overflowing_;
    std::vector<Rank> released_;
    std::uint64_t passes_ = 0;
    std::uint64_t posts_ = 0;
    std::uint64_t sends_ = 0;
};

} // namespace vtime
