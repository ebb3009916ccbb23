// Watches one replay, and makes its Diagnosis.
#pragma once

#include "analysis/critical_path/critical_path.hpp"
#include "analysis/diagnosis/diagnosis.hpp"

namespace vtime {

class Diagnoser : public ReplayObserver {
public:
    // Once, with what the replay returned. Throws std::logic_error if the two disagree.
    Diagnosis diagnosis(const Summary& summary);

    void start(const Fabric& fabric, std::size_t ranks) override;
    void stop() override;
    void end(Rank rank, Instant at, const Event& event) override;
    void spent(Rank rank, const Span& span) override;
    void posted(Rank rank, const Post& post) override;

    void completed(Rank rank, const notice::Completed& completed) override {
        path_->completed(rank, completed);
    }
    void released(Rank rank, Instant /*at*/, RequestId request) override {
        path_->released(rank, request);
    }
    void sent(const Message& message) override { path_->sent(message); }
    void matched_by(const Message& message, RequestId request) override {
        path_->matched_by(message, request);
    }
    void progressed(const Message& message, Rank rank, Instant at) override {
        path_->progressed(message, rank, at);
    }
    void transferred(const Message& message, MessagePhase /*phase*/,
                     const FlowInterval& interval) override {
        links_->add(interval);
        path_->transferred(message, interval);
    }
    void departed(const Message& message, MessagePhase phase, Instant departure,
                  Instant arrival) override {
        path_->departed(message, phase, departure, arrival);
    }
    void barrier_filled(const post::Barrier& barrier, std::span<const Rank> members,
                        std::span<const RequestId> requests, Duration transfer) override {
        path_->barrier_filled(barrier, members, requests, transfer);
    }
    void reached(Instant horizon) override { path_->reached(horizon); }
    [[nodiscard]] bool accepts_late_receives() const override { return true; }

protected:
    virtual void occupy(Rank rank, Activity activity, Instant start, Instant end);

private:
    struct RankState {
        // Whom they were for is known only when their call ends, since it may have many requests.
        std::vector<std::pair<Instant, Instant>> waits;
        ActivityTimes* category = nullptr;
    };

    void book_waits(Rank rank, bool is_for_epoch = false);

    std::optional<CriticalPath> path_;
    std::optional<LinkTotals> links_;
    std::vector<RankState> states_;
    Diagnosis diagnosis_;
};

} // namespace vtime
