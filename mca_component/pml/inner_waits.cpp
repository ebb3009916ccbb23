#include "mca_component/pml/inner_waits.hpp"

#include "mca_component/compat/guarded.hpp"
#include "mca_component/compat/interfaces.hpp"
#include "mca_component/mpi_call.hpp"
#include "mca_component/recording/starts.hpp"
#include "mca_component/solo/logged_rank.hpp"

namespace vtime {
namespace {

// `first` and `mode` are those of ompi_comm_nextcid.
std::vector<Pattern> messages_of_making(ompi_communicator_t* parent, ompi_communicator_t* bridge,
                                        const void* first, int mode) {
    // Each of its steps has a tag of its own, so they cannot be mixed up, and a replay is closer to
    // the run if no thread has to start them.
    if (mode == OMPI_COMM_CID_INTRA) {
        return {};
    }
    if (mode == OMPI_COMM_CID_GROUP) {
        return {{context_of(parent), any_source, Tag{*static_cast<const int*>(first)}}};
    }
    std::vector<Pattern> messages{{context_of(parent), any_source, any_tag}};
    if (OMPI_COMM_IS_INTER(parent)) {
        messages.push_back({context_of(parent->c_local_comm), any_source, any_tag});
    }
    // Only the leader's bridge need be a communicator.
    if (mode == OMPI_COMM_CID_INTRA_BRIDGE &&
        ompi_comm_rank(parent) == *static_cast<const int*>(first)) {
        messages.push_back({context_of(bridge), any_source, any_tag});
    }
    return messages;
}

template <auto start, class Communicator>
int start_and_wait(Communicator made, ompi_communicator_t* parent, ompi_communicator_t* bridge,
                   const void* first, const void* second, bool sends_first, int mode) {
    ompi_request_t* request = nullptr;
    std::optional<RecordedCollective> recorded;
    if (RecordedCollective::is_wanted(parent)) {
        recorded.emplace(parent);
        Recording::active()->begin_making(messages_of_making(parent, bridge, first, mode));
    }
    int error = start(made, parent, bridge, first, second, sends_first, mode, &request);
    recorded.reset();
    error = error != OMPI_SUCCESS ? error : ompi_request_wait(&request, MPI_STATUS_IGNORE);
    if (Recording* const recording = Recording::active()) {
        recording->end_making();
    }
    // The caller may free this communicator and start another before we next count them.
    if (LiveRank* const live = LiveRank::timed()) {
        live->state_machines().note_activity();
    }
    solo::LoggedRank::note_activity();
    return error;
}

int detach_buffer(void* address, int* size) {
    int error = MPI_ERR_ARG;
    if (address != nullptr && size != nullptr) {
        std::optional<MpiCall> call;
        if (MpiCall::is_possible()) {
            call.emplace();
            add_to_trace(event::Progress{event::Progress::Kind::detach});
        }
        if (LiveRank* const live = LiveRank::active()) {
            run_to_end(live->model().wait_for_buffered_sends());
        }
        error = detach_process_buffer(address, size);
        if (solo::LoggedRank::active() != nullptr) {
            const solo::LoggedRank::Call takes_what_came_meanwhile;
        }
    } else {
        PMPI_Comm_call_errhandler(MPI_COMM_WORLD, error);
    }
    return error;
}

} // namespace

void replace_inner_waits() {
    replace_function("ompi_comm_nextcid",
                     start_and_wait<ompi_comm_nextcid_nb, ompi_communicator_t*>);
    replace_function("ompi_comm_activate",
                     start_and_wait<ompi_comm_activate_nb, ompi_communicator_t**>);
    replace_function("PMPI_Buffer_detach", guarded<detach_buffer>);
    replace_function("PMPI_Request_get_status", guarded<get_recorded_request_status>);
}

} // namespace vtime
