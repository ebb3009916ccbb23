#include "mca_component/recording/starts.hpp"

#include "mca_component/compat/guarded.hpp"

namespace vtime {
namespace {

// Not as a call into vtime, which would let the background go on where it otherwise does not.
template <class Event> void add_between_bursts(const Event* event) {
    Recording& recording = *Recording::active();
    const bool was_in_burst = recording.clock().end_burst();
    recording.add_own_burst();
    recording.recorder().add(*event);
    if (was_in_burst) {
        recording.clock().begin_burst();
    }
}

} // namespace

RecordedCollective::RecordedCollective(ompi_communicator_t* comm, event::Collective collective)
    : comm_{comm}, is_started_by_call_{collective.blocks || !Recording::active()->is_in_call()} {
    collective.context = context_of(comm);
    if (is_event_) {
        guarded<add_between_bursts<event::Collective>>(&collective);
    }
    innermost_start = collective.blocks ? nullptr : this;
}

RecordedCollective::RecordedCollective(ompi_communicator_t* parent)
    : comm_{parent},
      is_started_by_call_{!Recording::active()->is_in_call()}, is_event_{false}, is_link_{true} {
    innermost_start = this;
}

RecordedCollective::~RecordedCollective() {
    innermost_start = outer_start_;
    if (is_event_) {
        const event::EndCollective end;
        guarded<add_between_bursts<event::EndCollective>>(&end);
    }
    if (is_started_by_call_ && background_op_ != nullptr) {
        Recording::active()->expect_resumption();
    }
}

BackgroundRecorder::BackgroundOp& RecordedCollective::background_op() {
    if (background_op_ == nullptr) {
        ompi_communicator_t* const local = OMPI_COMM_IS_INTER(comm_) ? comm_->c_local_comm : comm_;
        const BackgroundRecorder::Contexts contexts{context_of(comm_), context_of(local)};
        Recording& recording = *Recording::active();
        background_op_ =
            is_link_ && !is_started_by_call_
                ? &recording.spawn_link(contexts)
                : &recording.background_ops().spawn(contexts, is_started_by_call_, is_link_);
    }
    return *background_op_;
}

void RecordedCollective::set_request(ompi_request_t* request) {
    auto& by_handle = Recording::active()->requests().collectives;
    by_handle.erase(request);
    const bool has_peers = OMPI_COMM_IS_INTER(comm_) || ompi_comm_size(comm_) > 1;
    if (background_op_ != nullptr || (has_peers && !REQUEST_COMPLETE(request))) {
        const BackgroundId id = background_op().id;
        background_op().has_ended = [request] { return REQUEST_COMPLETE(request); };
        if (!is_link_) {
            by_handle[request] = id;
        }
    }
}

} // namespace vtime
