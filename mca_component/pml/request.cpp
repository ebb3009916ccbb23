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

void Request::fill_status() {
    ompi_status_public_t& status = ompi.req_status;
    status = ompi_status_empty;
    status._cancelled = run.empty ? 1 : 0;
    if (run.empty || kind == Kind::one_sided) {
        return;
    }
    status.MPI_SOURCE = run.envelope.source_in_context;
    status.MPI_TAG = static_cast<int>(run.envelope.tag);
    status._ucount = run.envelope.bytes;
    if (kind == Kind::receive && run.envelope.bytes > buffer.bytes()) {
        status.MPI_ERROR = MPI_ERR_TRUNCATE;
    }
}

Request& RequestPool::create(Request::Kind kind, const Buffer& buffer, int peer, int tag,
                             ompi_communicator_t* comm) {
    if (free_.empty()) {
        Request& fresh = requests_.emplace_back();
        OBJ_CONSTRUCT_INTERNAL(&fresh.ompi, &Request::own_class);
        fresh.ompi.req_type = OMPI_REQUEST_PML;
        fresh.id = id_at<RequestId>(requests_.size() - 1);
        free_.push_back(&fresh);
    }
    Request& request = *free_.back();
    free_.pop_back();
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
    free_.push_back(&request);
}

} // namespace vtime
