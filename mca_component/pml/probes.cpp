// Probes and matched probes. The engine answers them; they never reach the real PML.
#include "mca_component/compat/guarded.hpp"
#include "mca_component/pml/point_to_point.hpp"

namespace vtime {
namespace {

using Status = ompi_status_public_t;

enum class Waits : bool { no, yes };

// With `claimed`, the message that is found is taken out of matching and returned there.
bool run_probe(int source, int tag, ompi_communicator_t* comm, Waits waits,
               ompi_message_t** claimed, Status* status) {
    const LiveRank::Entry live;
    RankModel& model = live->model();
    RequestId found = no_request;
    run_to_end(model.probe({.pattern = Request::make_pattern(comm, source, tag),
                            .waits = waits == Waits::yes,
                            .claims = claimed != nullptr},
                           found));
    if (found == no_request) {
        model.fail_poll();
        return false;
    }
    const Envelope envelope = model.requests()[found].envelope;
    if (status != MPI_STATUS_IGNORE) {
        const Status filled = status_of(envelope);
        OMPI_COPY_STATUS(status, filled, false);
    }
    if (claimed == nullptr) {
        model.free(found);
        return true;
    }
    live->run_ahead().count_claims(1);
    *claimed = make_message(comm, envelope.source_in_context, envelope.bytes);
    (*claimed)->req_ptr =
        &create_request(*live, found, Request::Kind::receive, {}, source, tag, comm);
    return true;
}

int probe(int source, int tag, ompi_communicator_t* comm, Status* status) {
    run_probe(source, tag, comm, Waits::yes, nullptr, status);
    return OMPI_SUCCESS;
}

int iprobe(int source, int tag, ompi_communicator_t* comm, int* found, Status* status) {
    *found = run_probe(source, tag, comm, Waits::no, nullptr, status) ? 1 : 0;
    return OMPI_SUCCESS;
}

int mprobe(int source, int tag, ompi_communicator_t* comm, ompi_message_t** message,
           Status* status) {
    run_probe(source, tag, comm, Waits::yes, message, status);
    return OMPI_SUCCESS;
}

int improbe(int source, int tag, ompi_communicator_t* comm, int* found, ompi_message_t** message,
            Status* status) {
    *message = MPI_MESSAGE_NULL;
    *found = run_probe(source, tag, comm, Waits::no, message, status) ? 1 : 0;
    return OMPI_SUCCESS;
}

// The probe's request becomes the receive.
Request& receive_claimed(LiveRank& live, const Buffer& buffer, ompi_message_t** message) {
    Request& request = *static_cast<Request*>((*message)->req_ptr);
    release_message(std::exchange(*message, MPI_MESSAGE_NULL));
    live.run_ahead().count_claims(-1);
    request.set_buffer(buffer);
    live.start(request, [&] { live.model().receive_claimed(request.id); });
    return request;
}

int imrecv(void* address, std::size_t count, ompi_datatype_t* type, ompi_message_t** message,
           ompi_request_t** handle) {
    const LiveRank::Entry live;
    *handle = &receive_claimed(*live, {address, count, type}, message).ompi;
    return OMPI_SUCCESS;
}

int mrecv(void* address, std::size_t count, ompi_datatype_t* type, ompi_message_t** message,
          Status* status) {
    const LiveRank::Entry live;
    return wait_and_free(*live, receive_claimed(*live, {address, count, type}, message), status);
}

} // namespace

void install_probes(mca_pml_base_module_t& pml) {
    pml.pml_probe = guarded<probe>;
    pml.pml_iprobe = guarded<iprobe>;
    pml.pml_mprobe = guarded<mprobe>;
    pml.pml_improbe = guarded<improbe>;
    pml.pml_imrecv = guarded<imrecv>;
    pml.pml_mrecv = guarded<mrecv>;
}

} // namespace vtime
