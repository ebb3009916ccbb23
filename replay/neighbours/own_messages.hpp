// Keeps the messages of neighbours from an observer, which knows only the predicted job's ranks.
#pragma once

#include "timewarp/message_observer.hpp"

namespace vtime::replaying {

class OwnMessages final : public MessageObserver {
public:
    // `observer` must outlive it.
    OwnMessages(MessageObserver& observer, std::size_t ranks)
        : observer_{observer}, ranks_{ranks} {}

    void sent(const Message& message) override { tell(&MessageObserver::sent, message); }
    void matched_by(const Message& message, RequestId request) override {
        tell(&MessageObserver::matched_by, message, request);
    }
    void progressed(const Message& message, Rank rank, Instant at) override {
        tell(&MessageObserver::progressed, message, rank, at);
    }
    void transferred(const Message& message, MessagePhase phase,
                     const FlowInterval& interval) override {
        tell(&MessageObserver::transferred, message, phase, interval);
    }
    [[nodiscard]] bool follows_rates() const override { return observer_.follows_rates(); }
    void departed(const Message& message, MessagePhase phase, Instant departure,
                  Instant arrival) override {
        tell(&MessageObserver::departed, message, phase, departure, arrival);
    }
    void barrier_filled(const post::Barrier& barrier, std::span<const Rank> members,
                        std::span<const RequestId> requests, Duration transfer) override {
        if (index_of(members.front()) < ranks_) {
            observer_.barrier_filled(barrier, members, requests, transfer);
        }
    }

private:
    void tell(auto step, const Message& message, const auto&... more) {
        if (index_of(message.envelope.source) < ranks_) {
            (observer_.*step)(message, more...);
        }
    }

    MessageObserver& observer_;
    std::size_t ranks_;
};

} // namespace vtime::replaying
