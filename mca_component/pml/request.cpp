#include "mca_component/pml/request.hpp"

namespace vtime {

opal_class_t Request::own_class{.cls_name = "vtime_request",
                                .cls_parent = OBJ_CLASS(ompi_request_t),
                                .cls_construct = nullptr,
                                .cls_destruct = nullptr,
                                .cls_initialized = 0,
                                .cls_depth = 0,
                                .cls_construct_array = nullptr,
                                .cls_destruct_array = nullptr,
                                .cls_sizeof = sizeof(ompi_request_t)};

void Request::set_buffer(const Buffer& replacement) {
    OMPI_DATATYPE_RETAIN(replacement.type);
    OMPI_DATATYPE_RELEASE(buffer.type);
    buffer = replacement;
}

ompi_status_public_t status_of(const Envelope& envelope) {
    ompi_status_public_t status = ompi_status_empty;
    status.MPI_SOURCE = envelope.source_in_context;
    status.MPI_TAG = static_cast<int>(envelope.tag);
    status._ucount = envelope.bytes;
    return status;
}

ompi_message_t* make_message(ompi_communicator_t* comm, int source, ByteCount bytes) {
    // Not from Open MPI's free list, whose inline code needs that build's compiler flags.
    auto* const message = OBJ_NEW(ompi_message_t);
    message->comm = comm;
    message->peer = source;
    message->count = bytes;
    return message;
}

void release_message(ompi_message_t* message) {
    if (const int handle = message->m_f_to_c_index; handle != MPI_UNDEFINED) {
        opal_pointer_array_set_item(&ompi_message_f_to_c_table, handle, nullptr);
    }
    OBJ_RELEASE(message);
}

void Request::fill_status(const RequestState& state) {
    const bool is_cancelled = state.outcome == notice::Outcome::cancelled;
    ompi_status_public_t& status = ompi.req_status;
    status =
        is_cancelled || kind == Kind::one_sided ? ompi_status_empty : status_of(state.envelope);
    status._cancelled = is_cancelled ? 1 : 0;
    if (kind == Kind::receive && state.envelope.bytes > buffer.bytes()) {
        status.MPI_ERROR = MPI_ERR_TRUNCATE;
    }
}

Request& RequestPool::create(RequestId id, Request::Kind kind, const Buffer& buffer, int peer,
                             int tag, ompi_communicator_t* comm) {
    if (free_.empty()) {
        Request& fresh = requests_.emplace_back();
        OBJ_CONSTRUCT_INTERNAL(&fresh.ompi, &Request::own_class);
        fresh.ompi.req_type = OMPI_REQUEST_PML;
        free_.push_back(&fresh);
    }
    Request& request = *free_.back();
    free_.pop_back();
    request.id = id;
    grown_to(by_id_, id) = &request;
    // Complete until it is started, so that a Wait on an unstarted persistent request returns.
    OMPI_REQUEST_INIT(&request.ompi, true);
    request.ompi.req_persistent = false;
    request.ompi.req_status = ompi_status_empty;
    OBJ_RETAIN(comm);
    request.ompi.req_mpi_object.comm = comm;
    request.kind = kind;
    request.set_buffer(buffer);
    request.peer = peer;
    request.tag = tag;
    request.run = {};
    return request;
}

void RequestPool::recycle(Request& request) {
    OMPI_REQUEST_FINI(&request.ompi);
    request.set_buffer({});
    OBJ_RELEASE(request.ompi.req_mpi_object.comm);
    by_id_[index_of(request.id)] = nullptr;
    free_.push_back(&request);
}

} // namespace vtime
