#include "mca_component/solo/logging_transport.hpp"

#include "mca_component/compat/guarded.hpp"

#include <bit>

namespace vtime::solo {

int LoggingTransport::start_real(const Request& request, ompi_message_t* claimed,
                                 ompi_request_t** real) const {
    const auto& [address, count, type] = request.buffer;
    if (claimed != nullptr) {
        return pml_.pml_imrecv(address, count, type, &claimed, real);
    }
    return request.kind == Request::Kind::send
               ? pml_.pml_isend(address, count, type, request.peer, request.tag, request.mode,
                                request.comm(), real)
               : pml_.pml_irecv(address, count, type, request.peer, request.tag, request.comm(),
                                real);
}

int LoggingTransport::note_completion(ompi_request_t* real) {
    const auto id = id_at<RequestId>(std::bit_cast<std::size_t>(real->req_complete_cb_data));
    instance->completed_.push_back(id);
    return 0;
}

Started LoggingTransport::start(const Request& request, ompi_message_t* claimed) {
    Started started = start_of(request);
    ompi_request_t* real = nullptr;
    started.error = start_real(request, claimed, &real);
    if (started.error == OMPI_SUCCESS) {
        grown_to(real_requests_, request.id) = real;
        started.is_complete = REQUEST_COMPLETE(real);
        if (started.is_complete) {
            completed_.push_front(request.id);
        } else {
            ompi_request_set_callback(real, guarded<note_completion>,
                                      std::bit_cast<void*>(index_of(request.id)));
        }
    }
    log_.add(step(), started);
    return started;
}

void LoggingTransport::cancel(const Request& request) {
    if (ompi_request_t* const real = real_requests_[index_of(request.id)];
        !REQUEST_COMPLETE(real)) {
        ompi_request_cancel(real);
    }
}

Request* LoggingTransport::take_completed(const RequestPool& requests) {
    if (completed_.empty()) {
        return nullptr;
    }
    Request& request = *requests.find(completed_.front());
    completed_.pop_front();
    ompi_request_t* real = std::exchange(real_requests_[index_of(request.id)], nullptr);
    const Outcome outcome = outcome_of(real->req_status);
    ompi_request_free(&real);
    request.ompi.req_status = status_of(outcome);
    const bool has_received = request.kind == Request::Kind::receive && outcome.is_cancelled == 0;
    log_.add(step(), Completed{request.id, outcome},
             packed(request.buffer, has_received ? outcome.bytes : 0));
    return &request;
}

std::optional<Outcome> LoggingTransport::probe(int source, int tag, ompi_communicator_t* comm,
                                               ompi_message_t** claimed) {
    int found = 0;
    ompi_status_public_t status = ompi_status_empty;
    const int error = claimed != nullptr
                          ? pml_.pml_improbe(source, tag, comm, &found, claimed, &status)
                          : pml_.pml_iprobe(source, tag, comm, &found, &status);
    if (error != OMPI_SUCCESS) {
        throw std::runtime_error{"a probe has failed in the real PML"};
    }
    if (found == 0) {
        return {};
    }
    log_.add(step(), Found{probe_of(source, tag, comm), outcome_of(status)});
    return outcome_of(status);
}

std::optional<HostDuration> LoggingTransport::read_clock(ClockReader reader, HostDuration real) {
    log_.add(step(), ClockRead{reader, (real - std::exchange(last_reading_, real)).count()});
    return real;
}

void LoggingTransport::finish(const LogHeader& header) {
    // Nothing waits for these any more.
    for (ompi_request_t*& real : real_requests_) {
        if (real != nullptr) {
            real->req_complete_cb = nullptr;
            ompi_request_free(&real);
        }
    }
    log_.add(step(), Finished{});
    log_.finish(header);
}

} // namespace vtime::solo
