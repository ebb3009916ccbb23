// Lets an observer work on another core, a little behind the replay. It is told the same things in
// the same order.
#pragma once

#include "replay/replay.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace vtime::replaying {

class ObserverThread final : public ReplayObserver {
public:
    // `observer` must outlive it, and must not follow calls. Until stop(), it may use the Fabric
    // only to ask where ranks are.
    explicit ObserverThread(ReplayObserver& observer);
    ObserverThread(const ObserverThread&) = delete;
    ObserverThread& operator=(const ObserverThread&) = delete;
    ~ObserverThread() override;

    void start(const Fabric& fabric, std::size_t ranks) override { observer_.start(fabric, ranks); }
    // This and all below may throw what the observer has thrown earlier.
    void stop() override;

    [[nodiscard]] bool follows_calls() const override { return false; }
    [[nodiscard]] bool follows_rates() const override { return follows_rates_; }
    [[nodiscard]] bool accepts_late_receives() const override { return accepts_late_receives_; }

    void spent(Rank rank, const Span& span) override;
    void end_waits(Rank rank, bool are_for_epoch) override;
    void enter_category(Rank rank, std::string_view name) override;
    void enter_step(Rank rank, std::size_t step, std::size_t repeats) override;
    void posted(Rank rank, const Post& post) override;
    void completed(Rank rank, const notice::Completed& completed) override;
    void released(Rank rank, Instant at, RequestId request) override;
    void reached(Instant horizon) override;

    void sent(const Message& message) override;
    void matched_by(const Message& message, RequestId request) override;
    void progressed(const Message& message, Rank rank, Instant at) override;
    void transferred(const Message& message, MessagePhase phase,
                     const FlowInterval& interval) override;
    void departed(const Message& message, MessagePhase phase, Instant departure,
                  Instant arrival) override;
    void barrier_filled(const post::Barrier& barrier, std::span<const Rank> members,
                        std::span<const RequestId> requests, Duration transfer) override;

private:
    // Calls that are put off. Each is a function, and then the bytes that it reads.
    using Batch = std::vector<std::byte>;
    using Apply = const std::byte* (*)(ReplayObserver&, const std::byte*);

    // `call` gets the observer, and a copy of each list.
    template <class Call, class... Items> void put_off(Call call, std::span<const Items>... lists);
    void hand_over(std::size_t bytes_needed);
    void apply(std::span<const std::byte> calls);
    void work();
    void join();

    ReplayObserver& observer_;
    bool follows_rates_;
    bool accepts_late_receives_;
    Batch open_;
    std::size_t used_ = 0; // of that

    std::mutex mutex_; // for the next four
    std::deque<std::pair<Batch, std::size_t>> full_;
    std::vector<Batch> spare_;
    bool is_ending_ = false;
    std::exception_ptr failure_;
    std::condition_variable changed_;
    std::thread thread_; // from the first full batch on
};

} // namespace vtime::replaying
