// Watches one replay, and makes its Diagnosis.
#pragma once

#include "analysis/critical_path/critical_path.hpp"
#include "analysis/diagnosis/diagnosis.hpp"

namespace vtime {

class Diagnoser : public ReplayObserver {
public:
    // `platform` must outlive it.
    explicit Diagnoser(const Platform& platform) : platform_{platform} {}

    // Once, with what the replay returned. Throws std::logic_error if the two disagree.
    Diagnosis diagnosis(const Summary& summary);

    void start(const Fabric& fabric, std::size_t ranks) override;
    void stop() override;
    void end(Rank rank, Instant at, const Event& event) override;
    void spent(Rank rank, const Span& span) override;
    void posted(Rank rank, const Post& post) override;

    void matched(Rank rank, const notice::Matched& matched) override {
        path_->matched(rank, matched);
    }
    void completed(Rank rank, const notice::Completed& completed) override {
        path_->completed(rank, completed);
    }
    void released(Rank rank, Instant /*at*/, RequestId request) override {
        path_->released(rank, request);
    }
    void carried(const Carriage& carriage) override { path_->carried(carriage); }
    void departed(const Arrival& arrival, Instant departure) override {
        path_->departed(arrival, departure);
    }
    void noticed(Rank rank, Instant at, Rank poster, std::uint64_t sequence) override {
        path_->noticed(rank, at, poster, sequence);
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

    const Platform& platform_;
    std::optional<CriticalPath> path_;
    std::vector<RankState> states_;
    Diagnosis diagnosis_;
};

} // namespace vtime
