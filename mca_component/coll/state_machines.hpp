// Open MPI's background operations: nonblocking collectives and the making of communicators.
//
// They are state machines inside opal_progress, and the data plane calls that as often as the host
// demands. So whenever they may have something to do, they are run until they stand still, at once.
// Every other call then finds them idle, and their times do not depend on the host.
#pragma once

#include "coordination/clock/rank_clock.hpp"
#include "mca_component/coll/parked_collectives.hpp"

namespace vtime {

// After this many calls of opal_progress in a row with no activity, the state machines stand still.
//
// Open MPI cannot be asked. opal_progress does not count the steps that it takes, and the list of
// communicators in the making is private to ompi/communicator/comm_request.c. A nonblocking
// collective goes as far as it can in one call. But the making of a communicator takes one item of
// its schedule in each call, and an item that needs no message shows no activity. The longest run
// of such items is for a communicator of one rank, which agrees on its context id without any
// message. That run is seven calls, and the rest is a margin. Further calls do no harm, since they
// find nothing to do and cost no virtual time. With too few, a rank would be reported as
// deadlocked.
inline constexpr int idle_calls_to_stand_still = 10;

// `progress` calls opal_progress once, and `activity` counts all that they are seen to do.
void run_until_still(const std::uint64_t& activity, auto progress) {
    for (int idle_calls = 0; idle_calls < idle_calls_to_stand_still;) {
        const std::uint64_t seen = activity;
        progress();
        idle_calls = activity == seen ? idle_calls + 1 : 0;
    }
}

class StateMachines {
public:
    // `clock` must outlive this.
    explicit StateMachines(RankClock& clock) : clock_{clock} {}

    // Until they stand still.
    void run();
    // MPI_Comm_idup starts its state machine without calling us: only the count shows it.
    [[nodiscard]] bool may_move() const {
        return may_move_ || communicators_ != communicator_count();
    }
    // One call of opal_progress.
    void progress();
    // The same, without the rank's clock. Only if they may not move.
    void progress_while_still();
    [[nodiscard]] bool in_progress() const { return progress_depth_ > 0; }

    // Counts all that they can be seen to do, or could go on from.
    void count_activity() { ++activity_; }
    [[nodiscard]] std::uint64_t activity() const { return activity_; }
    // The next MPI call must run them.
    void run_soon() { may_move_ = true; }
    void note_activity() {
        count_activity();
        run_soon();
    }

    // Around the start of a nonblocking collective. `collective` is null if it has failed.
    void begin_collective();
    void end_collective(ompi_request_t* collective);
    // Returns whether a request that starts now is theirs.
    bool note_request(const ParkedCollectives::Key& key);
    // Such a request has been applied.
    void wake(const ParkedCollectives::Key& key) { parked_.wake(key); }

    // libnbc frees a round's requests and then does the next round's arithmetic, which is a burst.
    void begin_arithmetic();
    void end_arithmetic();

private:
    RankClock& clock_;
    int progress_depth_ = 0;
    bool has_closing_callbacks_ = false;
    int starting_collectives_ = 0;
    std::optional<ParkedCollectives::Key> newest_key_; // of a request since such a start
    ParkedCollectives parked_;
    std::uint64_t activity_ = 0;
    bool may_move_ = false;
    int communicators_ = 0;
};

} // namespace vtime
