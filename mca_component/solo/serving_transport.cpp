#include "mca_component/solo/serving_transport.hpp"

#include <fmt/format.h>

#include <thread>

namespace vtime::solo {
namespace {

// It goes on from "it".
std::string deed_of(const Action& action) {
    const std::string peer =
        action.peer == MPI_ANY_SOURCE ? "any rank" : fmt::format("rank {}", action.peer);
    std::string rest = fmt::format("with tag {}", action.tag);
    if (action.tag < 0) {
        rest = action.tag == MPI_ANY_TAG ? "with any tag" : "in a collective";
    }
    if (action.context != world_context) {
        rest += fmt::format(" on communicator {}", index_of(action.context));
    }
    if (action.kind == Action::Kind::probe) {
        return fmt::format("probes for a message from {} {}", peer, rest);
    }
    return action.kind == Action::Kind::send
               ? fmt::format("sends {} bytes to {} {}", action.bytes, peer, rest)
               : fmt::format("receives up to {} bytes from {} {}", action.bytes, peer, rest);
}

std::string deed_of(const Record& record) {
    if (const auto* const started = std::get_if<Started>(&record)) {
        return deed_of(started->action);
    }
    if (const auto* const found = std::get_if<Found>(&record)) {
        return deed_of(found->probe);
    }
    if (std::holds_alternative<ClockRead>(record)) {
        return "reads a clock";
    }
    return std::holds_alternative<Completed>(record) ? "completes a request" : "calls MPI_Finalize";
}

} // namespace

void ServingTransport::depart(std::string_view deed) const {
    const std::string logged = deed_of(log_.record());
    throw std::runtime_error{fmt::format(
        "rank {} has departed from its log after {} sends: it {}{}. Something that the log does "
        "not hold steers it, such as a file that the last run changed, a random seed, a CPU clock "
        "or another thread",
        index_of(own_rank()), sends_, deed,
        deed == logged ? " after another number of calls"
                       : fmt::format(", and in the log it next {}", logged))};
}

void ServingTransport::advance() {
    if (const auto* const read = std::get_if<ClockRead>(&log_.record())) {
        last_reading_ += HostDuration{read->since_last};
    }
    log_.advance();
}

// An allocator or a runtime may read the clock more or less often, without steering anything.
void ServingTransport::skip_unread_clocks() {
    while (log_.step() <= step() && std::holds_alternative<ClockRead>(log_.record())) {
        advance();
    }
}

Started ServingTransport::start(const Request& request, ompi_message_t* claimed) {
    const Started own = start_of(request);
    if (due<Started>() == nullptr || due<Started>()->action != own.action) {
        depart(deed_of(own.action));
    }
    const Started logged = *due<Started>();
    advance();
    if (request.kind == Request::Kind::send) {
        ++sends_;
        changed_sends_ += logged.hash != own.hash ? 1 : 0;
    }
    if (claimed != nullptr) {
        release_message(claimed);
    }
    return logged;
}

Request* ServingTransport::take_completed(const RequestPool& requests) {
    skip_unread_clocks();
    if (log_.step() < step()) {
        depart("makes a further call");
    }
    const auto* const completed = due<Completed>();
    if (completed == nullptr) {
        return nullptr;
    }
    Request* const request = requests.find(completed->request);
    if (request == nullptr || request->applied()) {
        depart("has freed other requests");
    }
    request->buffer.unpack_from(log_.payload());
    request->ompi.req_status = status_of(completed->outcome);
    advance();
    return request;
}

std::optional<Outcome> ServingTransport::probe(int source, int tag, ompi_communicator_t* comm,
                                               ompi_message_t** claimed) {
    if (due<Found>() == nullptr) {
        return {};
    }
    const Found found = *due<Found>();
    if (const Action own = probe_of(source, tag, comm); own != found.probe) {
        depart(deed_of(own));
    }
    advance();
    if (claimed != nullptr) {
        *claimed = make_message(comm, found.outcome.source, found.outcome.bytes);
    }
    return found.outcome;
}

void ServingTransport::await(Awaits awaits) {
    if (awaits == Awaits::ranks) {
        depart("waits for a message");
    }
    std::this_thread::sleep_for(std::chrono::microseconds{10});
}

std::optional<HostDuration> ServingTransport::read_clock(ClockReader reader,
                                                         HostDuration /*real*/) {
    // Only the application calls MPI_Wtime, so its reads keep their values whatever others do.
    while (reader == ClockReader::mpi && due<ClockRead>() != nullptr &&
           due<ClockRead>()->reader != reader) {
        advance();
    }
    if (due<ClockRead>() == nullptr || due<ClockRead>()->reader != reader) {
        return {};
    }
    advance();
    return last_reading_;
}

void ServingTransport::finish() {
    skip_unread_clocks();
    if (due<Finished>() == nullptr) {
        depart(deed_of(Finished{}));
    }
}

} // namespace vtime::solo
