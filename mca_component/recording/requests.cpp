#include "mca_component/recording/requests.hpp"

#include "mca_component/compat/guarded.hpp"
#include "mca_component/mpi_call.hpp"

namespace vtime {
namespace {

std::vector<ompi_request_t*> spare_stand_ins;

// A complete request of the application's own, so that its wait can be told from others.
ompi_request_t* stand_in_for(ompi_request_t* complete) {
    if (spare_stand_ins.empty()) {
        spare_stand_ins.push_back(OBJ_NEW(ompi_request_t));
    }
    ompi_request_t* const stand_in = spare_stand_ins.back();
    spare_stand_ins.pop_back();
    OMPI_REQUEST_INIT(stand_in, false);
    stand_in->req_type = OMPI_REQUEST_PML;
    stand_in->req_state = OMPI_REQUEST_ACTIVE;
    stand_in->req_complete = REQUEST_COMPLETED;
    stand_in->req_status = complete->req_status;
    stand_in->req_mpi_object.comm = MPI_COMM_WORLD;
    stand_in->req_cancel = nullptr;
    stand_in->req_free = [](ompi_request_t** handle) -> int {
        OMPI_REQUEST_FINI(*handle);
        spare_stand_ins.push_back(std::exchange(*handle, MPI_REQUEST_NULL));
        return OMPI_SUCCESS;
    };
    ompi_request_free(&complete);
    return stand_in;
}

RecordedRequests& followed() {
    return Recording::active()->requests();
}

int free_recorded(ompi_request_t** handle) {
    Recording& recording = *Recording::active();
    const bool is_by_application = !recording.is_in_call();
    const MpiCall call;
    const RecordedRequests::Id id = followed().find(*handle).value();
    RecordedRequest& request = followed()[id];
    const bool is_complete = REQUEST_COMPLETE(*handle);
    if (request.posting && is_complete) {
        followed().note_outcome(request);
    } else if (request.posting && !recording.is_real()) {
        followed().keep_orphan(request);
    }
    const bool is_background = request.background_op != nullptr;
    if (is_background) {
        recording.background_ops().add_free(*request.background_op, request.background_slot);
    } else if (request.slot && !request.is_in_wait && is_complete && !is_by_application) {
        followed().consumed.push_back(*request.slot);
    } else if (request.slot && !request.is_in_wait) {
        recording.recorder().add(event::Free{*request.slot});
        followed().give_back(*request.slot);
    }
    followed().let_go(id);
    if (!request.is_in_wait) {
        followed().forget(id);
    }
    const int error = ompi_request_free(handle);
    if (is_background && recording.is_real()) {
        recording.clock().begin_burst();
    }
    return error;
}

int cancel_recorded(ompi_request_t* handle, int is_complete) {
    const MpiCall call;
    const RecordedRequest& request = followed()[followed().find(handle).value()];
    if (request.posting) {
        Recording::active()->recorder().add(event::Cancel{*request.slot});
    }
    return request.cancel != nullptr ? request.cancel(handle, is_complete) : OMPI_SUCCESS;
}

} // namespace

Peers peers_of(ompi_communicator_t* comm) {
    OBJ_RETAIN(comm->c_remote_group);
    return {comm->c_remote_group, [](ompi_group_t* group) { OBJ_RELEASE(group); }};
}

RecordedRequest& RecordedRequests::follow(ompi_request_t** handle, bool may_be_shared) {
    if (may_be_shared && REQUEST_COMPLETE(*handle) &&
        (*handle)->req_status.MPI_ERROR == MPI_SUCCESS) {
        *handle = stand_in_for(*handle);
    }
    const Id id = requests_.add({});
    count_ = std::max(count_, index_of(id) + 1);
    follow_again(id, *handle);
    return requests_[id];
}

void RecordedRequests::follow_again(Id id, ompi_request_t* handle) {
    RecordedRequest& request = requests_[id];
    request.handle = handle;
    request.free = std::exchange(handle->req_free, guarded<free_recorded>);
    request.start = std::exchange(handle->req_start, guarded<start_recorded>);
    request.cancel = std::exchange(handle->req_cancel, guarded<cancel_recorded>);
    // It has no callback, so that one's data is free.
    handle->req_complete_cb_data = std::bit_cast<void*>(index_of(id) + 1);
}

void RecordedRequests::let_go(Id id) {
    RecordedRequest& request = requests_[id];
    ompi_request_t* const handle = std::exchange(request.handle, nullptr);
    handle->req_free = request.free;
    handle->req_start = request.start;
    handle->req_cancel = request.cancel;
    handle->req_complete_cb_data = nullptr;
}

RecordedRequest::Posting RecordedRequests::add(const event::Receive& receive) {
    recorder_.add(receive);
    return {receives_++, writer_.block()};
}

void RecordedRequests::note_outcome(const ompi_request_t& handle,
                                    const RecordedRequest::Posting& posting) {
    const ompi_status_public_t& status = handle.req_status;
    if (status._cancelled != 0) {
        writer_.note(posting.block, {.receive = posting.number, .cancelled = true});
    } else if (posting.peers) {
        writer_.note(posting.block,
                     {posting.number, world_rank_in(posting.peers.get(), status.MPI_SOURCE),
                      Tag{status.MPI_TAG}});
    }
}

void RecordedRequests::note_outcome(RecordedRequest& request) {
    note_outcome(*request.handle, *std::exchange(request.posting, std::nullopt));
}

void RecordedRequests::note_outcome_of_orphan(ompi_request_t* handle) {
    if (const auto orphan = orphans_.extract(handle)) {
        note_outcome(*handle, orphan.mapped());
    }
}

void RecordedRequests::note_all_outcomes() {
    for (std::size_t index = 0; index < count_; ++index) {
        RecordedRequest& request = requests_[id_at<Id>(index)];
        if (request.handle == nullptr) {
            continue;
        }
        if (request.posting && REQUEST_COMPLETE(request.handle)) {
            note_outcome(request);
        }
        let_go(id_at<Id>(index));
    }
}

} // namespace vtime
