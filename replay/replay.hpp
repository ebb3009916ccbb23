// Feeds a trace to the engine, as its ranks would in a live run.
#pragma once

#include "platform_models/routing/fabric.hpp"
#include "rank_model/accounts/summary.hpp"
#include "rank_model/algorithms/algorithms.hpp"
#include "rank_model/host.hpp"
#include "replay/neighbours/neighbours.hpp"
#include "timewarp/message_observer.hpp"
#include "traces/group.hpp"
#include "traces/trace.hpp"

#include <functional>

namespace vtime {

struct ReplayPlan {
    Platform platform;
    std::string overrides{}; // already in `platform`; for the summary
    ComputeModel compute{};
    AlgorithmChoice algorithms{};
    bool is_on_recorded_platform = false; // then the trace leaves no doubt
    std::optional<std::uint32_t> recorded_cores_per_rank{};
    bool skips_other_readings = false;  // then only the predicted time is of use, not its range
    std::optional<std::size_t> ranks{}; // another size, for an extrapolated trace
    Neighbours neighbours{};
    // About so many messages are timed of an extrapolated trace that has far more. Else all are.
    std::optional<double> message_budget{};
    std::size_t cores = 1; // of this host, that the replay may use
};

// What a sample of the steps has left out.
struct UntimedSteps {
    Duration time{};
    std::vector<Duration> compute; // by rank
};

// Each rank's calls come in its order of time, and a cause is told before its effect.
class ReplayObserver : public MessageObserver {
public:
    // First. `fabric` lasts until stop().
    virtual void start(const Fabric& /*fabric*/, std::size_t /*ranks*/) {}
    virtual void stop() {}

    // If not, it hears nothing of begin(), end(), defined() and matched(), which is faster, and it
    // may be called from another thread.
    [[nodiscard]] virtual bool follows_calls() const { return true; }

    // Around each of a rank's own events, but for bursts, which are only spans. A collective's
    // messages are events too, also if the replay supplies them. Background steps are not.
    virtual void begin(Rank /*rank*/, Instant /*at*/, const Event& /*event*/) {}
    virtual void end(Rank /*rank*/, Instant /*at*/, const Event& /*event*/) {}
    // Only if it asks: every event as it is read, bursts too. `site` is set if it begins a call.
    [[nodiscard]] virtual bool follows_reads() const { return false; }
    virtual void read(Rank /*rank*/, Instant /*at*/, const Event& /*event*/,
                      std::optional<SiteId> /*site*/) {}
    virtual void spent(Rank /*rank*/, const Span& /*span*/) {}
    // After each event in which the rank has waited. An epoch is that of MPI_Win_start or _post.
    virtual void end_waits(Rank /*rank*/, bool /*are_for_epoch*/) {}
    // An empty name ends the category.
    virtual void enter_category(Rank /*rank*/, std::string_view /*name*/) {}

    // From now on `context` is this to `rank`. For windows too, and for the world and
    // MPI_COMM_SELF at the start.
    virtual void defined(Rank /*rank*/, ContextId /*context*/, const Membership& /*membership*/) {}

    // All between a rank and the engine, background operations included, but for Await, Block and
    // Released. A request's number is free again after released(). An eager send gets no notice.
    virtual void posted(Rank /*rank*/, const Post& /*post*/) {}
    virtual void matched(Rank /*rank*/, const notice::Matched& /*matched*/) {}
    virtual void completed(Rank /*rank*/, const notice::Completed& /*completed*/) {}
    // The rank has taken the complete request, and paid for it; or it had freed it before.
    virtual void released(Rank /*rank*/, Instant /*at*/, RequestId /*request*/) {}

    // No instant that is told later is before this, but for the starts of spans and flow intervals.
    virtual void reached(Instant /*horizon*/) {}
    // Whether a receive's match and completion may be told after the horizon has passed them,
    // which is faster.
    [[nodiscard]] virtual bool accepts_late_receives() const { return false; }

    // Only if a sample of the steps is timed. The rank begins the next of those, which stands for
    // so many more. The second comes after stop().
    virtual void enter_step(Rank /*rank*/, std::size_t /*step*/, std::size_t /*repeats*/) {}
    virtual void add_untimed(const UntimedSteps& /*untimed*/) {}

    // Asked after stop(), if the trace is replayed again without suspected stalls of the host: who
    // is to see that replay. It may fail, and then has no stop().
    virtual ReplayObserver* observer_without_stalls() { return nullptr; }
};

// The observer sees the likeliest reading of the trace (replay/doubts/doubts.hpp).
// Throws InputError, also if the trace deadlocks. `progress` gets the part that is done, from 0 to
// 1, now and then.
Summary replay(const Trace& trace, const ReplayPlan& plan, ReplayObserver* observer = nullptr,
               const std::function<void(double)>& progress = {});

} // namespace vtime
