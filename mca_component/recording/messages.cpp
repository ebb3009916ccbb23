// Records the PML's calls: sends, receives and probes.
#include "mca_component/compat/guarded.hpp"
#include "mca_component/mpi_call.hpp"
#include "mca_component/pml/request.hpp"
#include "mca_component/pml/untimed.hpp"
#include "mca_component/recording/starts.hpp"

namespace vtime {
namespace recorded_pml {

using event::Style;
using Mode = mca_pml_base_send_mode_t;
using Pml = mca_pml_base_module_t;
using Status = ompi_status_public_t;

Pml below;

Recording& recording() {
    return *Recording::active();
}

event::Send send_of(std::size_t count, const ompi_datatype_t* type, int destination, int tag,
                    Mode mode, ompi_communicator_t* comm) {
    using Kind = event::Send::Mode;
    const Kind other = mode == MCA_PML_BASE_SEND_BUFFERED ? Kind::buffered : Kind::standard;
    return {.peer = world_rank_of(comm, destination),
            .context = context_of(comm),
            .tag = Tag{tag},
            .bytes = count * type->super.size,
            .mode = mode == MCA_PML_BASE_SEND_SYNCHRONOUS ? Kind::synchronous : other};
}

event::Receive receive_of(std::size_t count, const ompi_datatype_t* type, int source, int tag,
                          ompi_communicator_t* comm) {
    return {.pattern = Request::make_pattern(comm, source, tag),
            .bytes = count * type->super.size,
            .wildcards = {source == MPI_ANY_SOURCE, tag == MPI_ANY_TAG}};
}

PollKey probe_key_of(const Pattern& asked) {
    return id_at<PollKey>(
        scrambled(scrambled(index_of(asked.context) << 32U | index_of(asked.source)) +
                  static_cast<std::uint32_t>(asked.tag)));
}

Pattern pattern_of(const event::Send& send) {
    return {send.context, send.peer, send.tag};
}

Pattern pattern_of(const event::Receive& receive) {
    return receive.pattern;
}

std::optional<RecordedRequest::Posting> add(const event::Send& send) {
    if (recording().is_real()) {
        recording().clock().timeline().count_message(send.bytes); // for vtime_sample_end
    }
    recording().recorder().add(send);
    return {};
}

std::optional<RecordedRequest::Posting> add(const event::Receive& receive) {
    return recording().requests().add(receive);
}

template <class Event> void add_for_application(RecordedRequest& request, Event event) {
    event.style = Style::nonblocking;
    request.slot = event.slot = recording().requests().take_slot();
    request.posting = add(event);
    if (request.posting) {
        request.posting->peers = request.peers;
    }
}

// Null for the application's own, and for those of a window's making.
BackgroundRecorder::BackgroundOp* background_op_of(const Pattern& pattern, bool is_background) {
    RecordedCollective* const start = RecordedCollective::starting();
    if (start != nullptr && start->is_started_by_call() != is_background) {
        return &start->background_op();
    }
    if (!is_background) {
        return nullptr;
    }
    BackgroundRecorder::BackgroundOp* const known =
        recording().background_ops().find(pattern.context, pattern.tag);
    return known != nullptr || recording().is_any_thread_in_window_call()
               ? known
               : &recording().spawn_link({pattern.context}, pattern.tag);
}

// `start` makes the request.
template <class Event> int post(Event event, Peers peers, ompi_request_t** handle, auto start) {
    const bool is_background = recording().is_in_call();
    const MpiCall call;
    const Pattern pattern = pattern_of(event);
    BackgroundRecorder::BackgroundOp* const background_op =
        background_op_of(pattern, is_background);
    if (background_op != nullptr && is_background && recording().is_real()) {
        recording().keep_arithmetic_of(*background_op);
    }
    const int error = start();
    if (error != OMPI_SUCCESS || (background_op == nullptr && is_background)) {
        return error;
    }
    RecordedRequest& request = recording().requests().follow(
        handle, recording().is_real() && std::is_same_v<Event, event::Send>);
    if (background_op == nullptr) {
        request.peers = std::move(peers);
        add_for_application(request, event);
        return error;
    }
    request.background_op = background_op;
    request.background_slot = recording().background_ops().add_request(*background_op, pattern.tag);
    event.style = Style::in_background;
    is_background ? recording().background_ops().add(*background_op, event)
                  : static_cast<void>(add(event));
    return error;
}

int isend(const void* address, std::size_t count, ompi_datatype_t* type, int destination, int tag,
          Mode mode, ompi_communicator_t* comm, ompi_request_t** handle) {
    return post(send_of(count, type, destination, tag, mode, comm), {}, handle, [&] {
        return below.pml_isend(address, count, type, destination, tag, mode, comm, handle);
    });
}

int irecv(void* address, std::size_t count, ompi_datatype_t* type, int source, int tag,
          ompi_communicator_t* comm, ompi_request_t** handle) {
    const event::Receive receive = receive_of(count, type, source, tag, comm);
    return post(receive, receive.wildcards.any() ? peers_of(comm) : nullptr, handle,
                [&] { return below.pml_irecv(address, count, type, source, tag, comm, handle); });
}

int send(const void* address, std::size_t count, ompi_datatype_t* type, int destination, int tag,
         Mode mode, ompi_communicator_t* comm) {
    const MpiCall call;
    int error = OMPI_SUCCESS;
    if (recording().is_real() && recording().clock().shared() != nullptr) {
        // A blocking send may not call opal_progress, which is where other threads come in.
        ompi_request_t* request = nullptr;
        error = below.pml_isend(address, count, type, destination, tag, mode, comm, &request);
        error = error != OMPI_SUCCESS ? error : wait_unrecorded(&request);
    } else {
        error = below.pml_send(address, count, type, destination, tag, mode, comm);
    }
    if (error == OMPI_SUCCESS) {
        add(send_of(count, type, destination, tag, mode, comm));
    }
    return error;
}

int recv(void* address, std::size_t count, ompi_datatype_t* type, int source, int tag,
         ompi_communicator_t* comm, Status* status) {
    const MpiCall call;
    event::Receive receive = receive_of(count, type, source, tag, comm);
    receive.was_polled = recording().recorder().take_polled(probe_key_of(receive.pattern), {});
    Status own_status{};
    status = status == MPI_STATUS_IGNORE ? &own_status : status;
    // What is written while the message is still on its way does not delay the answer.
    if (recording().is_real() && recording().clock().shared() == nullptr) {
        recording().recorder().expect_event();
    }
    // The event comes afterwards, behind any background operation that starts during the wait.
    const int error = below.pml_recv(address, count, type, source, tag, comm, status);
    if (error == OMPI_SUCCESS || error == MPI_ERR_TRUNCATE) {
        if (receive.wildcards.any()) {
            receive.pattern = Request::make_pattern(comm, status->MPI_SOURCE, status->MPI_TAG);
        }
        add(receive);
    }
    return error;
}

int isend_init(const void* address, std::size_t count, ompi_datatype_t* type, int destination,
               int tag, Mode mode, ompi_communicator_t* comm, ompi_request_t** handle) {
    const MpiCall call;
    const int error =
        below.pml_isend_init(address, count, type, destination, tag, mode, comm, handle);
    if (error == OMPI_SUCCESS) {
        recording().requests().follow(handle, false).operation =
            send_of(count, type, destination, tag, mode, comm);
    }
    return error;
}

int irecv_init(void* address, std::size_t count, ompi_datatype_t* type, int source, int tag,
               ompi_communicator_t* comm, ompi_request_t** handle) {
    const MpiCall call;
    const int error = below.pml_irecv_init(address, count, type, source, tag, comm, handle);
    if (error == OMPI_SUCCESS) {
        const event::Receive receive = receive_of(count, type, source, tag, comm);
        RecordedRequest& request = recording().requests().follow(handle, false);
        request.operation = receive;
        request.peers = receive.wildcards.any() ? peers_of(comm) : nullptr;
    }
    return error;
}

// `found` is null for a probe that blocks, and `claimed` for one that leaves the message.
int record_probe(int source, int tag, ompi_communicator_t* comm, const int* found,
                 ompi_message_t* const* claimed, Status* status, auto probe) {
    const MpiCall call;
    const std::uint64_t effects = recording().effects();
    Status own_status{};
    status = status == MPI_STATUS_IGNORE ? &own_status : status;
    const int error = probe(status);
    const PollKey key = probe_key_of(Request::make_pattern(comm, source, tag));
    Recorder& recorder = recording().recorder();
    if (error != OMPI_SUCCESS) {
        return error;
    }
    if (found != nullptr && *found == 0) {
        if (recorder.add_failed_poll(key, recording().effects() != effects)) {
            recorder.note_polled(key);
        }
        return error;
    }
    event::Probe event{Request::make_pattern(comm, status->MPI_SOURCE, status->MPI_TAG),
                       {source == MPI_ANY_SOURCE, tag == MPI_ANY_TAG},
                       found != nullptr,
                       claimed != nullptr};
    if (event.claims) {
        event.slot = recording().requests().take_slot();
        // Now, since the communicator may be freed before the message is received.
        recording().requests().claims[*claimed] = {
            .slot = event.slot, .pattern = event.pattern, .claimed = true};
    }
    event.loop = event.polls ? recorder.end_loop(key) : event.loop;
    event.was_polled = recorder.take_polled(key, event.loop);
    event.site = poll_site_of(key);
    recorder.add(event);
    return error;
}

int probe(int source, int tag, ompi_communicator_t* comm, Status* status) {
    return record_probe(source, tag, comm, nullptr, nullptr, status,
                        [&](Status* into) { return below.pml_probe(source, tag, comm, into); });
}

int iprobe(int source, int tag, ompi_communicator_t* comm, int* found, Status* status) {
    return record_probe(source, tag, comm, found, nullptr, status, [&](Status* into) {
        return below.pml_iprobe(source, tag, comm, found, into);
    });
}

int mprobe(int source, int tag, ompi_communicator_t* comm, ompi_message_t** message,
           Status* status) {
    return record_probe(source, tag, comm, nullptr, message, status, [&](Status* into) {
        return below.pml_mprobe(source, tag, comm, message, into);
    });
}

int improbe(int source, int tag, ompi_communicator_t* comm, int* found, ompi_message_t** message,
            Status* status) {
    return record_probe(source, tag, comm, found, message, status, [&](Status* into) {
        return below.pml_improbe(source, tag, comm, found, message, into);
    });
}

event::Receive receive_of_claimed(std::size_t count, const ompi_datatype_t* type,
                                  const ompi_message_t* message) {
    event::Receive receive = recording().requests().claims.at(message);
    recording().requests().claims.erase(message);
    receive.bytes = count * type->super.size;
    return receive;
}

int mrecv(void* address, std::size_t count, ompi_datatype_t* type, ompi_message_t** message,
          Status* status) {
    const MpiCall call;
    const event::Receive receive = receive_of_claimed(count, type, *message);
    const int error = below.pml_mrecv(address, count, type, message, status);
    add(receive);
    recording().requests().give_back(receive.slot);
    return error;
}

int imrecv(void* address, std::size_t count, ompi_datatype_t* type, ompi_message_t** message,
           ompi_request_t** handle) {
    const MpiCall call;
    event::Receive receive = receive_of_claimed(count, type, *message);
    const int error = below.pml_imrecv(address, count, type, message, handle);
    if (error == OMPI_SUCCESS) {
        receive.style = Style::nonblocking;
        recording().requests().follow(handle, false).slot = receive.slot;
        add(receive);
    }
    return error;
}

int add_communicator(ompi_communicator_t* comm) {
    if (recording().is_in_window_call()) {
        comm->c_flags |= untimed_flag;
        return below.pml_add_comm(comm);
    }
    const MpiCall call;
    recording().define(comm);
    return below.pml_add_comm(comm);
}

template <auto entry, auto recorded> void wrap() {
    wrap_timed_traffic<&below, entry, recorded>();
}

} // namespace recorded_pml

int start_recorded(std::size_t count, ompi_request_t** handles) {
    const MpiCall call;
    RecordedRequests& requests = Recording::active()->requests();
    int error = OMPI_SUCCESS;
    for (ompi_request_t** handle = handles; handle < handles + count && error == OMPI_SUCCESS;
         ++handle) {
        const std::optional<RecordedRequests::Id> id = requests.find(*handle);
        if (!id) {
            error = recorded_pml::below.pml_start(1, handle);
            continue;
        }
        requests.let_go(*id);
        error = (*handle)->req_start(1, handle);
        requests.follow_again(*id, *handle);
        RecordedRequest& request = requests[*id];
        if (error != OMPI_SUCCESS) {
            break;
        }
        if (const auto* send = std::get_if<event::Send>(&request.operation)) {
            recorded_pml::add_for_application(request, *send);
        } else {
            recorded_pml::add_for_application(request, std::get<event::Receive>(request.operation));
        }
    }
    return error;
}

void record_messages() {
    namespace recorded = recorded_pml;
    using Pml = recorded::Pml;
    recorded::below = mca_pml;
    recorded::wrap<&Pml::pml_isend, recorded::isend>();
    recorded::wrap<&Pml::pml_irecv, recorded::irecv>();
    recorded::wrap<&Pml::pml_send, recorded::send>();
    recorded::wrap<&Pml::pml_recv, recorded::recv>();
    recorded::wrap<&Pml::pml_isend_init, recorded::isend_init>();
    recorded::wrap<&Pml::pml_irecv_init, recorded::irecv_init>();
    recorded::wrap<&Pml::pml_probe, recorded::probe>();
    recorded::wrap<&Pml::pml_iprobe, recorded::iprobe>();
    recorded::wrap<&Pml::pml_mprobe, recorded::mprobe>();
    recorded::wrap<&Pml::pml_improbe, recorded::improbe>();
    mca_pml.pml_mrecv = guarded<recorded::mrecv>;
    mca_pml.pml_imrecv = guarded<recorded::imrecv>;
    mca_pml.pml_start = guarded<start_recorded>;
    mca_pml.pml_add_comm = guarded<recorded::add_communicator>;
}

} // namespace vtime
