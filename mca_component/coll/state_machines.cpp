#include "mca_component/coll/state_machines.hpp"

#include "mca_component/compat/guarded.hpp"
#include "mca_component/mpi_call.hpp"

#include <algorithm>
#include <array>

namespace vtime {
namespace {

template <int copy> int close_arithmetic() {
    LiveRank::active()->state_machines().end_arithmetic();
    return 0;
}

// Two, since opal_progress skips the callback after one that unregisters itself.
constexpr std::array closing_callbacks{guarded<close_arithmetic<0>>, guarded<close_arithmetic<1>>};

} // namespace

void StateMachines::run() {
    activity_ += communicators_ != communicator_count() ? 1 : 0;
    run_until_still(activity_, [this] { progress(); });
    if (!in_progress()) {
        parked_.park();
    }
    may_move_ = false;
    communicators_ = communicator_count();
}

void StateMachines::progress_while_still() {
    ++progress_depth_;
    opal_progress();
    --progress_depth_;
}

void StateMachines::progress() {
    progress_while_still();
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
