// Runs a host's progress engine, in the process of its lowest rank, the owner. That rank does it
// while it waits anyway. Otherwise a helper thread does, while some rank needs it.
#pragma once

#include "coordination/progress/progress_engine.hpp"

#include <mutex>
#include <thread>

namespace vtime {

class ProgressThread {
public:
    // Both must outlive this.
    ProgressThread(ProgressEngine& progress_engine, const Segment& segment);
    ProgressThread(const ProgressThread&) = delete;
    ProgressThread& operator=(const ProgressThread&) = delete;
    ~ProgressThread();

    // Around a wait in which the owner keeps its core and calls drive(). The helper sleeps on.
    void begin_driving();
    void end_driving();

    // One pass by the owner, or by the helper if that is at it now. Returns whether anything moved.
    bool drive();

    // While this lives, the progress engine stands still.
    [[nodiscard]] std::unique_lock<std::mutex> hold() { return std::unique_lock{mutex_}; }

private:
    struct Outcome {
        bool moved;
        bool released_some;
        bool is_awaited;
        std::size_t running_ranks;
        std::optional<Duration> shortfall;
    };

    Outcome pass_and_wake(std::unique_lock<std::mutex> lock, std::vector<Rank>& to_wake);
    void help();
    void sleep(HostDuration longest);
    void listen_to_network(bool listens);

    const Segment& segment_;
    bool is_oversubscribed_;
    std::mutex mutex_; // for the progress engine
    ProgressEngine& progress_engine_;
    // With other hosts. The events are an epoll set, so that the owner can deafen the helper.
    FileDescriptor alarm_;
    FileDescriptor network_events_;
    std::atomic<std::uint64_t> moves_{0}; // passes in which something moved
    std::vector<Rank> woken_by_owner_;
    std::atomic<bool> stopping_{false};
    std::thread helper_;
};

} // namespace vtime
