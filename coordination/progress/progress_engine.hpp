// What moves a host's posts and notices: the engine's driver on one host, a relay on each other.
#pragma once

#include "coordination/progress/local_ranks.hpp"

namespace vtime {

class UcxWorker;

// One party at a time uses it.
class ProgressEngine {
public:
    static constexpr HostDuration tick_interval = std::chrono::seconds{1};

    explicit ProgressEngine(const Segment& segment) : local_{segment} {}
    ProgressEngine(const ProgressEngine&) = delete;
    ProgressEngine& operator=(const ProgressEngine&) = delete;
    virtual ~ProgressEngine() = default;

    // Returns whether a rank posted or was released. Throws if the job cannot go on.
    virtual bool pass() = 0;
    // Once in each interval, after a pass. Throws like that.
    virtual void tick() = 0;

    // Whether the job waits for news of this host's running ranks, which ring no bell for it.
    // `some_sleep` says whether ranks of this host wait to be woken.
    [[nodiscard]] virtual bool is_awaited(bool some_sleep) const = 0;

    // After a pass: how much further this host's ranks must get before anything can follow from
    // that. Absent if only a post could help.
    [[nodiscard]] virtual std::optional<Duration> shortfall() const = 0;

    // Null if the job has one host.
    virtual UcxWorker* network() = 0;

    LocalRanks& local() { return local_; }
    [[nodiscard]] const LocalRanks& local() const { return local_; }

private:
    LocalRanks local_;
};

} // namespace vtime
