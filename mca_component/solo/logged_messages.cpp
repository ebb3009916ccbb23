// The PML of a logged rank: sends, receives and probes.
#include "mca_component/compat/guarded.hpp"
#include "mca_component/pml/untimed.hpp"
#include "mca_component/solo/logged_rank.hpp"

namespace vtime::solo {
namespace logged_pml {

using Call = LoggedRank::Call;
using Kind = Request::Kind;
using Mode = mca_pml_base_send_mode_t;
using Pml = mca_pml_base_module_t;
using Status = ompi_status_public_t;

Pml below;

int start_all(std::size_t count, ompi_request_t** handles) {
    int error = OMPI_SUCCESS;
    for (std::size_t place = 0; place < count && error == OMPI_SUCCESS; ++place) {
        Request* const request = Request::from(handles[place]);
        if (request == nullptr) {
            error = below.pml_start(1, &handles[place]);
        } else if (const Call call; request->applied()) {
            error = call->start(*request);
        } else {
            throw std::runtime_error{"MPI_Start was called on a request that is still active"};
        }
    }
    return error;
}

int cancel_request(ompi_request_t* handle, int /*complete*/) {
    if (const Call call; !REQUEST_COMPLETE(handle)) {
        call->transport().cancel(*Request::from(handle));
    }
    return OMPI_SUCCESS;
}

int free_request(ompi_request_t** handle) {
    Request& request = *Request::from(std::exchange(*handle, MPI_REQUEST_NULL));
    if (LoggedRank::active() != nullptr) {
        const Call call;
        call->free(request);
    }
    return OMPI_SUCCESS;
}

Request& create(const Call& call, Kind kind, const Buffer& buffer, int peer, int tag,
                ompi_communicator_t* comm) {
    Request& request = call->create(kind, buffer, peer, tag, comm);
    request.ompi.req_start = guarded<start_all>;
    request.ompi.req_cancel = guarded<cancel_request>;
    request.ompi.req_free = guarded<free_request>;
    return request;
}

int start(const Call& call, Request& request, ompi_request_t** handle,
          ompi_message_t* claimed = nullptr) {
    const int error = call->start(request, claimed);
    if (error == OMPI_SUCCESS) {
        *handle = &request.ompi;
    } else {
        call->free(request);
    }
    return error;
}

int keep(Request& request, ompi_request_t** handle) {
    request.ompi.req_persistent = true;
    *handle = &request.ompi;
    return OMPI_SUCCESS;
}

// Makes a blocking call of a nonblocking one, which gets the place for its handle.
int block(Status* status, auto nonblocking) {
    ompi_request_t* handle = nullptr;
    if (const int error = nonblocking(&handle); error != OMPI_SUCCESS) {
        return error;
    }
    const Call call;
    call->wait({&handle, 1}, [handle] { return REQUEST_COMPLETE(handle); });
    if (status != MPI_STATUS_IGNORE) {
        OMPI_COPY_STATUS(status, handle->req_status, false);
    }
    const int error = handle->req_status.MPI_ERROR;
    call->free(*Request::from(handle));
    return error;
}

enum class Lasts : bool { once, for_many_starts };

template <Lasts lasts>
int isend(const void* address, std::size_t count, ompi_datatype_t* type, int destination, int tag,
          Mode mode, ompi_communicator_t* comm, ompi_request_t** handle) {
    const Call call;
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): a send only reads it
    const Buffer buffer{const_cast<void*>(address), count, type};
    Request& request = create(call, Kind::send, buffer, destination, tag, comm);
    request.mode = mode;
    return lasts == Lasts::once ? start(call, request, handle) : keep(request, handle);
}

template <Lasts lasts>
int irecv(void* address, std::size_t count, ompi_datatype_t* type, int source, int tag,
          ompi_communicator_t* comm, ompi_request_t** handle) {
    const Call call;
    Request& request = create(call, Kind::receive, {address, count, type}, source, tag, comm);
    return lasts == Lasts::once ? start(call, request, handle) : keep(request, handle);
}

int imrecv(void* address, std::size_t count, ompi_datatype_t* type, ompi_message_t** message,
           ompi_request_t** handle) {
    const Call call;
    ompi_message_t* const claimed = std::exchange(*message, MPI_MESSAGE_NULL);
    ompi_communicator_t* comm = claimed->comm;
    Request& request =
        create(call, Kind::receive, {address, count, type}, claimed->peer, MPI_ANY_TAG, comm);
    OBJ_RELEASE(comm); // the probe's reference
    return start(call, request, handle, claimed);
}

int send(const void* address, std::size_t count, ompi_datatype_t* type, int destination, int tag,
         Mode mode, ompi_communicator_t* comm) {
    return block(MPI_STATUS_IGNORE, [&](ompi_request_t** handle) {
        return isend<Lasts::once>(address, count, type, destination, tag, mode, comm, handle);
    });
}

int recv(void* address, std::size_t count, ompi_datatype_t* type, int source, int tag,
         ompi_communicator_t* comm, Status* status) {
    return block(status, [&](ompi_request_t** handle) {
        return irecv<Lasts::once>(address, count, type, source, tag, comm, handle);
    });
}

int mrecv(void* address, std::size_t count, ompi_datatype_t* type, ompi_message_t** message,
          Status* status) {
    return block(status, [&](ompi_request_t** handle) {
        return imrecv(address, count, type, message, handle);
    });
}

// `found` is null for a probe that blocks, and `claimed` for one that leaves the message.
int improbe(int source, int tag, ompi_communicator_t* comm, int* found, ompi_message_t** claimed,
            Status* status) {
    const Call call;
    std::optional<Outcome> outcome;
    const auto look = [&] {
        outcome = call->transport().probe(source, tag, comm, claimed);
        return outcome.has_value();
    };
    if (found != nullptr) {
        *found = look() ? 1 : 0;
    } else {
        call->wait({}, look);
    }
    if (outcome && status != MPI_STATUS_IGNORE) {
        const Status filled = status_of(*outcome);
        OMPI_COPY_STATUS(status, filled, false);
    }
    if (claimed != nullptr && outcome) {
        OBJ_RETAIN(comm); // it may be freed before the message is received
        (*claimed)->peer = outcome->source;
    } else if (claimed != nullptr) {
        *claimed = MPI_MESSAGE_NULL;
    }
    return OMPI_SUCCESS;
}

int probe(int source, int tag, ompi_communicator_t* comm, Status* status) {
    return improbe(source, tag, comm, nullptr, nullptr, status);
}

int iprobe(int source, int tag, ompi_communicator_t* comm, int* found, Status* status) {
    return improbe(source, tag, comm, found, nullptr, status);
}

int mprobe(int source, int tag, ompi_communicator_t* comm, ompi_message_t** claimed,
           Status* status) {
    return improbe(source, tag, comm, nullptr, claimed, status);
}

// Another may take its place before they are next counted.
int delete_communicator(ompi_communicator_t* comm) {
    LoggedRank::note_activity();
    return below.pml_del_comm(comm);
}

template <auto entry, auto logged> void wrap() {
    wrap_timed_traffic<&below, entry, logged>();
}

} // namespace logged_pml

void log_messages() {
    namespace logged = logged_pml;
    using Pml = logged::Pml;
    using enum logged::Lasts;
    logged::below = mca_pml;
    logged::wrap<&Pml::pml_isend, logged::isend<once>>();
    logged::wrap<&Pml::pml_irecv, logged::irecv<once>>();
    logged::wrap<&Pml::pml_isend_init, logged::isend<for_many_starts>>();
    logged::wrap<&Pml::pml_irecv_init, logged::irecv<for_many_starts>>();
    logged::wrap<&Pml::pml_send, logged::send>();
    logged::wrap<&Pml::pml_recv, logged::recv>();
    logged::wrap<&Pml::pml_probe, logged::probe>();
    logged::wrap<&Pml::pml_iprobe, logged::iprobe>();
    logged::wrap<&Pml::pml_mprobe, logged::mprobe>();
    logged::wrap<&Pml::pml_improbe, logged::improbe>();
    mca_pml.pml_mrecv = guarded<logged::mrecv>;
    mca_pml.pml_imrecv = guarded<logged::imrecv>;
    mca_pml.pml_start = guarded<logged::start_all>;
    mca_pml.pml_del_comm = logged::delete_communicator;
}

} // namespace vtime::solo
