// Where a logged rank's messages and clocks come from: the real ones, which are written to its log,
// or that log.
#pragma once

#include "mca_component/pml/request.hpp"
#include "mca_component/solo/log_file.hpp"

namespace vtime::solo {

class Transport {
public:
    virtual ~Transport() = default;

    // May be read by any thread.
    [[nodiscard]] Step step() const { return step_.load(std::memory_order_relaxed); }
    void take_step() { step_.store(id_at<Step>(index_of(step()) + 1), std::memory_order_relaxed); }

    // `claimed` is null, or the message that this receive is for, which it uses up.
    virtual Started start(const Request& request, ompi_message_t* claimed) = 0;
    virtual void cancel(const Request& request) = 0;

    [[nodiscard]] virtual bool has_completed() const = 0;
    // The next request that is complete by this step, with its status and its buffer filled.
    virtual Request* take_completed(const RequestPool& requests) = 0;

    // With `claimed`, the message that is found is taken out of matching and returned there.
    virtual std::optional<Outcome> probe(int source, int tag, ompi_communicator_t* comm,
                                         ompi_message_t** claimed) = 0;

    // Looks for more, in a call that returns at once.
    virtual void poll() = 0;
    // The same, in a call that cannot return without more. Another thread may bring that about, if
    // the call is for a generalized request.
    enum class Awaits : bool { ranks, ranks_or_thread };
    virtual void await(Awaits awaits) = 0;

    // Between calls. Returns what the application is to see, from the start of the run, if the log
    // has that.
    virtual std::optional<HostDuration> read_clock(ClockReader reader, HostDuration real) = 0;

    // So that the log's own input and output can be kept out of bursts.
    [[nodiscard]] virtual bool needs_disk() const = 0;
    virtual void use_disk() = 0;

protected:
    // The first `bytes` of its data. They last until the next call.
    Payload packed(const Buffer& buffer, ByteCount bytes) { return buffer.packed(bytes, scratch_); }
    // Without its outcome.
    Started start_of(const Request& request);

private:
    std::atomic<Step> step_{};
    std::vector<std::byte> scratch_;
};

inline Started Transport::start_of(const Request& request) {
    const bool sends = request.kind == Request::Kind::send;
    const Payload sent = packed(request.buffer, sends ? request.buffer.bytes() : 0);
    const std::string_view text{reinterpret_cast<const char*>(sent.data()), sent.size()};
    return {{sends ? Action::Kind::send : Action::Kind::receive, context_of(request.comm()),
             request.peer, request.tag, request.buffer.bytes()},
            static_cast<std::uint32_t>(std::hash<std::string_view>{}(text))};
}

inline Action probe_of(int source, int tag, ompi_communicator_t* comm) {
    return {Action::Kind::probe, context_of(comm), source, tag};
}

inline Outcome outcome_of(const ompi_status_public_t& status) {
    return {status.MPI_SOURCE, status.MPI_TAG, status.MPI_ERROR, status._cancelled, status._ucount};
}

inline ompi_status_public_t status_of(const Outcome& outcome) {
    ompi_status_public_t status = ompi_status_empty;
    status.MPI_SOURCE = outcome.source;
    status.MPI_TAG = outcome.tag;
    status.MPI_ERROR = outcome.error;
    status._cancelled = outcome.is_cancelled;
    status._ucount = outcome.bytes;
    return status;
}

} // namespace vtime::solo
