// A replayed rank's background operations: what Open MPI's state machines did in the recorded run.
#pragma once

#include "rank_model/rank_model.hpp"
#include "support/lazy.hpp"
#include "traces/trace.hpp"

#include <list>
#include <map>

namespace vtime::replaying {

class ReplayedRank;

class BackgroundOps {
public:
    // Some of them, as a wait sees them. It needs all, since a trace names those that were chosen.
    class Named final : public HostRequests {
    public:
        Named(BackgroundOps& ops, std::span<const BackgroundId> ids) : ops_{ops}, left_{ids} {}
        bool are_complete(WaitsFor wanted) override;

    private:
        BackgroundOps& ops_;
        std::span<const BackgroundId> left_;
    };

    // Both must outlive this.
    BackgroundOps(ReplayedRank& rank, RankReader& reader) : rank_{rank}, reader_{reader} {}

    // At the start of each MPI call.
    void enter() {
        if (may_move_) {
            run();
        }
    }
    // Lets each go as far as it can.
    void run();
    // A request of theirs has been applied.
    void wake(RequestId applied);

    void spawn(BackgroundId id);
    // Between these two, the rank's own events bring the operation's first round.
    void begin(BackgroundId id);
    void end();
    void add_to_first_round(RequestId id);

    [[nodiscard]] Instant finished_at(BackgroundId id) { return all().finished.at(id); }
    // A wait has taken them.
    void forget(std::span<const BackgroundId> ids);

private:
    struct Running {
        BackgroundId id{};
        std::shared_ptr<const std::vector<BackgroundStep>> steps;
        std::size_t next = 0;
        std::vector<RequestId> requests{};
        std::list<Running>::iterator place{};
    };

    Running& add(BackgroundId id);
    void add_request(Running& operation, RequestId id);
    void schedule(Running& operation);
    void take_step(Running& operation);

    struct Operations {
        std::list<Running> running;
        std::vector<Running*> waiters;                // by request
        std::multimap<std::uint64_t, Running*> ready; // by the order of their next steps
        std::map<BackgroundId, Instant> finished;     // that no wait has taken yet
    };
    Operations& all() { return operations_.made(); }

    bool may_move_ = false;
    ReplayedRank& rank_;
    RankReader& reader_;
    Running* starting_ = nullptr;
    Lazy<Operations> operations_;
};

} // namespace vtime::replaying
