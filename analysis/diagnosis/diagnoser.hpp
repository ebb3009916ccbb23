// Watches one replay, and makes its Diagnosis.
#pragma once

#include "analysis/critical_path/critical_path.hpp"
#include "analysis/diagnosis/sampled_steps.hpp"

namespace vtime {

class Diagnoser : public CriticalPath {
public:
    // Once, with what the replay returned. Throws std::logic_error if the two disagree.
    Diagnosis diagnosis(const Summary& summary);

    void start(const Fabric& fabric, std::size_t ranks) override;
    void stop() override;
    ReplayObserver* observer_without_stalls() final;
    void enter_step(Rank rank, std::size_t step, std::size_t repeats) final;
    void add_untimed(const UntimedSteps& untimed) final;
    void enter_category(Rank rank, std::string_view name) final;
    void spent(Rank rank, const Span& span) override;
    void sent(const Message& message) override {
        links_->add(message.envelope.source, message.destination);
        CriticalPath::sent(message);
    }
    void barrier_filled(const post::Barrier& barrier, std::span<const Rank> members,
                        std::span<const RequestId> requests, Duration transfer) override {
        for (const Rank member : members) {
            links_->add(members.front(), member);
        }
        CriticalPath::barrier_filled(barrier, members, requests, transfer);
    }
    void transferred(const Message& message, MessagePhase phase,
                     const FlowInterval& interval) override {
        links_->add(interval, weight_of(interval.from));
        CriticalPath::transferred(message, phase, interval);
    }

protected:
    // The steps that the rank's present one stands for, with itself.
    [[nodiscard]] std::size_t weight_of(Rank rank) const {
        return sample_ ? sample_->weight_of(rank) : 1;
    }
    // `partner` is whom the rank waits for, or else any_source.
    virtual void occupy(Rank rank, Activity activity, Instant start, Instant end, Rank partner);

private:
    void waited(Rank rank, std::span<const Interval> waits, Lateness lateness,
                bool are_for_epoch) final;

    std::optional<LinkTotals> links_;
    std::vector<ActivityTimes*> categories_; // that the ranks are in
    std::optional<SampledSteps> sample_;
    Diagnosis diagnosis_;
    std::unique_ptr<Diagnoser> without_stalls_;
};

} // namespace vtime
