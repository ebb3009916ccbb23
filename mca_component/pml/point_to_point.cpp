#include "mca_component/pml/point_to_point.hpp"

#include "mca_component/compat/guarded.hpp"
#include "mca_component/compat/interfaces.hpp"
#include "mca_component/mpi_call.hpp"

namespace vtime {
namespace {

using Kind = Request::Kind;
using Pml = mca_pml_base_module_t;
using Mode = mca_pml_base_send_mode_t;

post::Send post_of(const Request& send) {
    ompi_communicator_t* const comm = send.comm();
    return post::Send{.request = send.id,
                      .destination = world_rank_of(comm, send.peer),
                      .context = context_of(comm),
                      .source_in_context = ompi_comm_rank(comm),
                      .tag = Tag{send.tag},
                      .mode = send.mode == MCA_PML_BASE_SEND_SYNCHRONOUS
                                  ? post::SendMode::synchronous
                                  : post::SendMode::standard,
                      .bytes = send.buffer.bytes()};
}

// A request of our own sends the copy in the attached buffer, and holds that space for as long as
// the modelled transfer takes.
[[gnu::noinline]] int post_buffered_send(LiveRank& live, Request& request) {
    const LiveRank::Entry with_true_time;
    const ByteCount bytes = request.buffer.bytes();
    void* space = take_attached_space(request.comm(), bytes);
    if (space == nullptr) {
        add_to_trace(event::Progress{event::Progress::Kind::settle});
        run_to_end(live.model().settle());
        space = take_attached_space(request.comm(), bytes);
    }
    if (space == nullptr) {
        return OMPI_ERR_BUFFER;
    }
    request.buffer.pack_into(static_cast<std::byte*>(space));
    Request& copy =
        create_request(live, Kind::send, {space, bytes}, request.peer, request.tag, request.comm());
    copy.run.attached_space = space;
    live.start(request, [&] { live.model().send_buffered(request.id, post_of(copy)); });
    return OMPI_SUCCESS;
}

[[gnu::flatten]] int start_request(LiveRank& live, Request& request) {
    if (request.kind == Kind::receive) {
        const Pattern pattern = request.pattern();
        live.start(request, [&] { live.model().receive({request.id, pattern}); });
        if (pattern.source != any_source) {
            request.run.foreseeable = pattern;
        }
    } else if (request.mode == MCA_PML_BASE_SEND_BUFFERED &&
               live.model().needs_copy(request.buffer.bytes())) {
        return post_buffered_send(live, request);
    } else {
        live.start(request, [&] { live.model().send(post_of(request)); });
    }
    return OMPI_SUCCESS;
}

int start_all(std::size_t count, ompi_request_t** handles) {
    const LiveRank::Entry live{LiveRank::Time::may_be_provisional};
    for (ompi_request_t*& handle : std::span{handles, count}) {
        Request* const request = Request::from(handle);
        if (request == nullptr) {
            live->data_plane().real_pml().pml_start(1, &handle);
            continue;
        }
        if (!request->applied()) {
            throw std::runtime_error{"MPI_Start was called on a request that is still active"};
        }
        if (const int error = start_request(*live, *request); error != OMPI_SUCCESS) {
            return error;
        }
    }
    return OMPI_SUCCESS;
}

int cancel_request(ompi_request_t* handle, int /*complete*/) {
    const LiveRank::Entry live;
    Request& request = *Request::from(handle);
    request.run.foreseeable.reset();
    live->model().cancel(request.id);
    return OMPI_SUCCESS;
}

int free_request(ompi_request_t** handle) {
    Request& request = *Request::from(std::exchange(*handle, MPI_REQUEST_NULL));
    if (LiveRank::active() != nullptr) {
        const LiveRank::Entry live{LiveRank::Time::may_be_provisional};
        live->free(request);
    }
    return OMPI_SUCCESS;
}

Request& create_send(LiveRank& live, const void* address, std::size_t count, ompi_datatype_t* type,
                     int destination, int tag, Mode mode, ompi_communicator_t* comm) {
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): a send only reads it
    const Buffer buffer{const_cast<void*>(address), count, type};
    Request& request = create_request(live, Kind::send, buffer, destination, tag, comm);
    request.mode = mode;
    return request;
}

int start_new(LiveRank& live, Request& request, ompi_request_t** handle) {
    const int error = start_request(live, request);
    if (error == OMPI_SUCCESS) {
        *handle = &request.ompi;
    } else {
        live.free(request);
    }
    return error;
}

int keep_persistent(Request& request, ompi_request_t** handle) {
    request.ompi.req_persistent = true;
    *handle = &request.ompi;
    return OMPI_SUCCESS;
}

int isend(const void* address, std::size_t count, ompi_datatype_t* type, int destination, int tag,
          Mode mode, ompi_communicator_t* comm, ompi_request_t** handle) {
    const LiveRank::Entry live{LiveRank::Time::may_be_provisional};
    return start_new(*live, create_send(*live, address, count, type, destination, tag, mode, comm),
                     handle);
}

int isend_init(const void* address, std::size_t count, ompi_datatype_t* type, int destination,
               int tag, Mode mode, ompi_communicator_t* comm, ompi_request_t** handle) {
    const LiveRank::Entry live{LiveRank::Time::may_be_provisional};
    return keep_persistent(create_send(*live, address, count, type, destination, tag, mode, comm),
                           handle);
}

int send(const void* address, std::size_t count, ompi_datatype_t* type, int destination, int tag,
         Mode mode, ompi_communicator_t* comm) {
    const LiveRank::Entry live{LiveRank::Time::may_be_provisional};
    ompi_request_t* handle = nullptr;
    const int error = start_new(
        *live, create_send(*live, address, count, type, destination, tag, mode, comm), &handle);
    return error != OMPI_SUCCESS ? error : wait_and_free(*live, *Request::from(handle), nullptr);
}

int irecv(void* address, std::size_t count, ompi_datatype_t* type, int source, int tag,
          ompi_communicator_t* comm, ompi_request_t** handle) {
    const LiveRank::Entry live{LiveRank::Time::may_be_provisional};
    return start_new(
        *live, create_request(*live, Kind::receive, {address, count, type}, source, tag, comm),
        handle);
}

int irecv_init(void* address, std::size_t count, ompi_datatype_t* type, int source, int tag,
               ompi_communicator_t* comm, ompi_request_t** handle) {
    const LiveRank::Entry live{LiveRank::Time::may_be_provisional};
    return keep_persistent(
        create_request(*live, Kind::receive, {address, count, type}, source, tag, comm), handle);
}

int recv(void* address, std::size_t count, ompi_datatype_t* type, int source, int tag,
         ompi_communicator_t* comm, ompi_status_public_t* status) {
    const LiveRank::Entry live{LiveRank::Time::may_be_provisional};
    Request& request =
        create_request(*live, Kind::receive, {address, count, type}, source, tag, comm);
    start_request(*live, request); // only a buffered send can fail
    return wait_and_free(*live, request, status);
}

// The real one-sided component may talk over the PML, also from the progress engine.
template <auto entry, auto timed, class... Arguments> int by_communicator(Arguments... arguments) {
    return is_untimed(std::get<ompi_communicator_t*>(std::tuple{arguments...}))
               ? (LiveRank::active()->data_plane().real_pml().*entry)(arguments...)
               : guarded<timed>(arguments...);
}

template <auto entry, auto timed> void replace_timed(Pml& pml) {
    pml.*entry = by_communicator<entry, timed>;
}

} // namespace

[[gnu::flatten]] Request& create_request(LiveRank& live, Kind kind, const Buffer& buffer, int peer,
                                         int tag, ompi_communicator_t* comm) {
    return create_request(live, live.model().requests().add(), kind, buffer, peer, tag, comm);
}

Request& create_request(LiveRank& live, RequestId id, Kind kind, const Buffer& buffer, int peer,
                        int tag, ompi_communicator_t* comm) {
    Request& request = live.handles().create(id, kind, buffer, peer, tag, comm);
    request.mode = MCA_PML_BASE_SEND_STANDARD;
    request.ompi.req_start = guarded<start_all>;
    request.ompi.req_cancel = guarded<cancel_request>;
    request.ompi.req_free = guarded<free_request>;
    return request;
}

[[gnu::flatten]] int wait_and_free(LiveRank& live, Request& request, ompi_status_public_t* status) {
    if (!request.applied()) {
        live.wait_for_all({.requests = {&request.id, 1}});
    }
    if (status != MPI_STATUS_IGNORE) {
        OMPI_COPY_STATUS(status, request.ompi.req_status, false);
    }
    const int error = request.ompi.req_status.MPI_ERROR;
    live.free(request);
    return error;
}

void install_sends_and_receives(mca_pml_base_module_t& pml) {
    replace_timed<&Pml::pml_isend, isend>(pml);
    replace_timed<&Pml::pml_isend_init, isend_init>(pml);
    replace_timed<&Pml::pml_send, send>(pml);
    replace_timed<&Pml::pml_irecv, irecv>(pml);
    replace_timed<&Pml::pml_irecv_init, irecv_init>(pml);
    replace_timed<&Pml::pml_recv, recv>(pml);
    pml.pml_start = guarded<start_all>;
}

} // namespace vtime
