// A wait that the rank may leave as soon as it has its messages
// (coordination/run_ahead/deferred_time.hpp).
//
// Its outcome must not depend on time. So it is a wait for receives from named sources, and the
// rank has no other request pending. Then no other rank needs anything of this one, either, until
// the engine has ended the wait.
#pragma once

#include "mca_component/live_rank.hpp"

namespace vtime {

class EarlyWait {
public:
    static constexpr std::size_t most_receives = 64;

    // Returns whether a wait for all of `handles` is of that kind. The rest is then about it.
    bool prepare(LiveRank& live, std::span<ompi_request_t* const> handles);

    // Whether the message of every receive is here.
    bool can_end(LiveRank& live);
    // After that: commits the receives, at the rank's present.
    void receive(LiveRank& live);
    // When the receives have been taken.
    void go_on(LiveRank& live) { live.run_ahead(receipts_); }

private:
    std::vector<Request*> receives_; // in the order of their starts
    std::vector<Envelope> found_;    // for those that the engine has not matched yet
    std::vector<EarlyReceive> receipts_;
};

} // namespace vtime
