// On each host but the engine's: carries the ranks' posts and bounds there, and their notices back.
//
// Posts go with the bounds of all running ranks, at once if a rank has stopped. Bounds alone go
// only when the engine has asked for them, and they have come as far as it needs.
#pragma once

#include "coordination/progress/progress_engine.hpp"
#include "coordination/relay/channel.hpp"

namespace vtime {

class Relay final : public ProgressEngine {
public:
    // `segment` must outlive the relay. Throws if UCX cannot reach the hub.
    Relay(std::unique_ptr<UcxWorker> worker, const JobSecret& secret,
          std::span<const std::byte> hub_address, const Segment& segment);

    bool pass() override;
    void tick() override;
    [[nodiscard]] bool is_awaited(bool /*some_sleep*/) const override {
        return (wanted_ || has_posts()) && !local().running().empty();
    }
    [[nodiscard]] std::optional<Duration> shortfall() const override {
        if (has_posts()) {
            return Duration{};
        }
        return wanted_.value_or(never) == never ? std::nullopt
                                                : std::optional{*wanted_ - lowest_bound_};
    }
    UcxWorker* network() override { return worker_.get(); }

private:
    struct Reported {
        Instant bound;
        decltype(RankSlot::call) call{};
    };

    void receive();
    void take_record(const record::FromHub& record);
    void forward(Rank rank, const Post& post);
    [[nodiscard]] bool has_posts() const { return posts_ != posts_sent_; }
    void report(bool in_any_case);
    void send();

    std::unique_ptr<UcxWorker> worker_;
    JobSecret secret_;
    const Segment& segment_;
    UcxWorker::Peer hub_;
    Channel channel_;
    std::vector<Reported> reported_; // by place on this host
    std::vector<std::pair<Rank, Instant>> bounds_;
    std::optional<Instant> wanted_;
    Instant lowest_bound_;
    std::uint64_t posts_ = 0;
    std::uint64_t posts_sent_ = 0;
    bool has_stopped_rank_ = false; // since the last batch
    HostTime last_move_;
    HostTime last_batch_;
    bool has_ended_ = false;
};

} // namespace vtime
