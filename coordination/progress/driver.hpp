// Connects the engine to the ranks: to this host's directly, and to the others through the hub.
#pragma once

#include "coordination/progress/progress_engine.hpp"
#include "coordination/progress/watchdog.hpp"
#include "coordination/relay/hub.hpp"

namespace vtime {

class Driver final : public ProgressEngine, private NoticeSink {
public:
    // `hub` is null if the job has one host. Locates all ranks, and so must come before their
    // bursts.
    Driver(const Platform& platform, const Segment& segment, std::unique_ptr<Hub> hub);

    bool pass() override;
    void tick() override;
    [[nodiscard]] bool is_awaited(bool some_sleep) const override;
    [[nodiscard]] std::optional<Duration> shortfall() const override;
    UcxWorker* network() override { return hub_ ? &hub_->worker() : nullptr; }

    [[nodiscard]] const Engine& engine() const { return engine_; }
    [[nodiscard]] const Hub* hub() const { return hub_.get(); }
    [[nodiscard]] bool some_rank_waits() const;
    [[nodiscard]] bool is_running(Rank rank) const;
    [[nodiscard]] std::uint64_t failed_polls(Rank rank) const;

private:
    void notify(Rank rank, const Notice& notice) override;
    bool serve_ranks();
    bool follow_slowest();
    void show_progress();

    const Segment& segment_;
    Engine engine_;
    std::unique_ptr<Hub> hub_;
    Watchdog watchdog_;
    std::vector<std::uint64_t> bounded_in_pass_; // by rank
    std::uint64_t passes_ = 0;

    HostTime started_ = HostClock::now();
    HostTime progress_shown_at_ = started_;
    Instant progress_shown_;
};

} // namespace vtime
