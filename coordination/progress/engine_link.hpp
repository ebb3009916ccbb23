// A rank's end of its two rings, and the ways in which it waits on the host.
#pragma once

#include "coordination/progress/yielder.hpp"
#include "timewarp/protocols/send_window.hpp"

#include <functional>

namespace vtime {

class ProgressThread;

class LinkListener {
public:
    virtual ~LinkListener() = default;
    virtual void on_matched(const notice::Matched& matched) = 0;
    virtual void on_completed(const notice::Completed& completed) = 0;
    virtual void on_cleared(const notice::ClearToSend& cleared) = 0;

    // Keeps the data plane moving. Returns whether this rank has real transfers under way.
    virtual bool move_bytes() = 0;
};

class EngineLink {
public:
    // `progress_thread` is null except on the host's lowest rank. Every rank must have written its
    // slot.
    EngineLink(const Segment& segment, Rank rank, ProgressThread* progress_thread,
               LinkListener& listener);

    void post(const Post& post);

    // Passes on the notices that have come.
    void receive();

    // If the rank's send window is full, waits for as long as its receivers are catching up.
    void pace_sends() {
        if (send_window_.is_full()) {
            wait_for_credit();
        }
    }

    // Posts a Block or a Finish, and waits for the release. The rank leaves the block with none as
    // soon as `may_leave`, which is asked again at each new envelope. Nothing more is then heard of
    // that block's requests.
    std::optional<notice::Released> block(const Post& post,
                                          const std::function<bool()>* may_leave = nullptr);
    // The same, but the wait is broken off as soon as `is_needed`, for one call of `serve`. That
    // may wait for other ranks, but not for the engine.
    notice::Released block(const Post& post, const std::function<bool()>& is_needed,
                           const std::function<void()>& serve);
    // Before a block Until::delegated. Returns false if the progress engine has no room for them.
    [[nodiscard]] bool delegate(const Delegation& delegation,
                                std::span<const CollectiveStep> steps);
    [[nodiscard]] BlockNumber last_block() const { return last_block_; }

    // Both wait until the last block, which the rank has left, is settled, and call no listener.
    void await_deferred(BlockNumber left);
    // From any thread, or a signal handler.
    void await_deferred_from_anywhere(BlockNumber left) const;

    // Waits for real bytes to or from `peer`, and keeps it awake meanwhile.
    void wait_for_peer(Rank peer, const std::function<bool()>& done);
    // After this rank has moved bytes.
    void wake_waiting_peer();

    // From now on other threads of the rank may need its core while it waits.
    void share_core() { shares_core_ = true; }
    // While the rank waits for its own threads. A ring of its bell ends it.
    void nap(HostDuration length);

    // From inside a real call that spins on the progress engine until `peer` has done its part.
    void let_peer_run(std::optional<Rank> peer);

private:
    struct Wait {
        BlockNumber block{};
        bool is_for_deferred = false;
        const std::function<bool()>* may_leave = nullptr;
        const std::function<bool()>* is_needed = nullptr;
    };

    void wait_for_credit();
    void wait(const Wait& wait);
    bool is_over();
    bool move_bytes() { return !wait_.is_for_deferred && listener_.move_bytes(); }
    bool drive();
    void wait_as_driver();
    bool ends_without_engine();
    bool spin_briefly();
    void wait_on_own_core();
    bool yield_until_over();
    void sleep_until_over();
    bool call_driver();
    void warn_of_long_transfer(Rank peer, HostDuration waited);

    const Segment& segment_;
    JobState& job_;
    RankSlot& slot_;
    ProgressThread* progress_thread_;
    LinkListener& listener_;
    bool oversubscribed_;
    bool shares_core_ = false;
    Yielder yielder_{segment_};
    HostDuration computed_{}; // that the job has been told of
    std::optional<notice::Released> release_;
    SendWindow send_window_;
    std::vector<CollectiveStep> delegated_steps_; // the last
    Wait wait_;
    BlockNumber last_block_{};
    int waits_since_pass_ = 0;
    std::chrono::seconds patience_with_transfer_{5};
    std::size_t releases_to_skip_ = 0; // with all notices up to them
};

} // namespace vtime
