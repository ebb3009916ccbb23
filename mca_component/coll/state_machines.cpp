#include "mca_component/coll/state_machines.hpp"

#include "mca_component/compat/guarded.hpp"
#include "mca_component/mpi_call.hpp"

#include <algorithm>
#include <array>

namespace vtime {
namespace {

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
constexpr int idle_calls_to_stand_still = 10;

template <int copy> int close_arithmetic() {
    LiveRank::active()->state_machines().end_arithmetic();
    return 0;
}

// Two, since opal_progress skips the callback after one that unregisters itself.
constexpr std::array closing_callbacks{guarded<close_arithmetic<0>>, guarded<close_arithmetic<1>>};

} // namespace

void StateMachines::run() {
    activity_ += communicators_ != communicator_count() ? 1 : 0;
    for (int idle_calls = 0; idle_calls < idle_calls_to_stand_still;) {
        const std::uint64_t seen = activity_;
        progress();
        idle_calls = activity_ == seen ? idle_calls + 1 : 0;
    }
    if (!in_progress()) {
        parked_.park();
    }
    may_move_ = false;
    communicators_ = communicator_count();
}

void StateMachines::progress() {
    ++progress_depth_;
    opal_progress();
    --progress_depth_;
    end_arithmetic();
    if (progress_depth_ == 0 && std::exchange(has_closing_callbacks_, false)) {
        std::for_each(closing_callbacks.begin(), closing_callbacks.end(), opal_progress_unregister);
    }
}

void StateMachines::begin_collective() {
    ++starting_collectives_;
    newest_key_.reset();
}

void StateMachines::end_collective(ompi_request_t* collective) {
    --starting_collectives_;
    if (collective != nullptr) {
        // An intercommunicator's collectives use two contexts.
        const bool has_one_key = collective->req_type == OMPI_REQUEST_COLL &&
                                 !OMPI_COMM_IS_INTER(collective->req_mpi_object.comm);
        parked_.note_start(collective, has_one_key ? newest_key_ : std::nullopt);
    }
    note_activity();
}

bool StateMachines::note_request(const ParkedCollectives::Key& key) {
    if (starting_collectives_ > 0) {
        newest_key_ = key;
    }
    return in_progress() || starting_collectives_ > 0;
}

// The burst must end with opal_progress's callbacks. After those it serves TCP, and the real
// transport is free.
void StateMachines::begin_arithmetic() {
    if (!std::exchange(has_closing_callbacks_, true)) {
        std::for_each(closing_callbacks.begin(), closing_callbacks.end(), opal_progress_register);
    }
    clock_.begin_burst();
}

void StateMachines::end_arithmetic() {
    if (clock_.end_burst() && Recording::active() != nullptr) {
        Recording::active()->add_background_burst();
    }
}

} // namespace vtime
