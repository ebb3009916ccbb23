// The rank's side of running ahead (coordination/run_ahead/deferred_time.hpp): which waits it may
// leave as soon as it has their messages.
//
// The outcome of such a wait must not depend on time. So it is a wait for receives from named
// sources, and the rank has no other request pending. Then no other rank needs anything of this
// one, either, until the engine has ended the wait.
#pragma once

#include "coordination/run_ahead/deferred_time.hpp"
#include "mca_component/pml/request.hpp"

namespace vtime {

class LiveRank;

class RunAhead {
public:
    // `live` must outlive this.
    explicit RunAhead(LiveRank& live) : live_{live} {}

    // At the start of each MPI call. Catches up with the engine if it must.
    void enter_call(bool needs_true_time) {
        if (needs_true_time || !provisional_sends_.empty()) {
            catch_up_if(needs_true_time);
        }
    }

    // Whether a wait for all of `awaited` is of that kind. The next three are then about it.
    // With none, it is the wait for a delegated collective.
    bool may_leave(std::span<const RequestId> awaited);
    bool has_all_messages();
    // Commits the receives, at the rank's present.
    void leave(BlockNumber block);
    // After any wait for all, once its requests have been taken.
    void end_wait(std::span<const RequestId> awaited);

    // A send has completed while the rank was ahead, so its time lacks the deferred time.
    void note_provisional_send(Request& send);
    // It has been taken or freed, or is started again.
    void forget(Request& request) {
        if (std::exchange(request.run.is_provisional, false)) {
            std::erase(provisional_sends_, &request);
        }
    }

    // Messages that a matched probe has taken, and no receive yet.
    void count_claims(int change) { claims_ += change; }
    [[nodiscard]] bool has_claims() const { return claims_ > 0; }
    // Around what counts as time in collectives.
    void count_collectives(int change) { collectives_ += change; }

private:
    void catch_up_if(bool needs_true_time);

    LiveRank& live_;
    std::vector<Request*> receives_; // in the order of their starts
    std::vector<Envelope> found_;    // for those that the engine has not matched yet
    std::vector<EarlyReceive> taken_;
    BlockNumber left_{}; // between leave() and end_wait()
    std::vector<Request*> provisional_sends_;
    int claims_ = 0;
    int collectives_ = 0;
};

} // namespace vtime
