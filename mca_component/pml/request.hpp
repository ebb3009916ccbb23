// The requests that the application holds: Open MPI's side of the rank model's.
#pragma once

#include "mca_component/pml/buffer.hpp"
#include "rank_model/request_table.hpp"

#include <deque>
#include <optional>
#include <span>
#include <vector>

namespace vtime {

struct Request {
    enum class Kind : std::uint8_t { send, receive, one_sided };

    // What a persistent request forgets when it is started again.
    struct Run {
        std::uint64_t number = 0; // counts the rank's starts
        bool is_matched = false;
        std::optional<Pattern> foreseeable; // of a receive whose message does not depend on time
        bool is_provisional = false;        // a send that completed while the rank ran ahead
        Rank real_peer{};
        bool bytes_in_flight = false;
        void* attached_space = nullptr; // in the buffer of MPI_Buffer_attach
    };

    ompi_request_t ompi{}; // first, so that a handle is a pointer to this
    RequestId id{};
    Kind kind{};
    Buffer buffer;
    int peer = 0; // in the communicator
    int tag = 0;
    mca_pml_base_send_mode_t mode = MCA_PML_BASE_SEND_STANDARD;
    Run run;

    static opal_class_t own_class;

    // Null for others' requests: collectives, I/O, generalized, null, the real PML's.
    static Request* from(ompi_request_t* handle) {
        return handle->super.super.super.obj_class == &own_class
                   ? reinterpret_cast<Request*>(handle)
                   : nullptr;
    }

    [[nodiscard]] ompi_communicator_t* comm() const { return ompi.req_mpi_object.comm; }
    [[nodiscard]] bool applied() const { return REQUEST_COMPLETE(&ompi); }

    [[nodiscard]] Pattern pattern() const { return make_pattern(comm(), peer, tag); }
    static Pattern make_pattern(ompi_communicator_t* comm, int source, int tag) {
        static_assert(Tag{MPI_ANY_TAG} == any_tag);
        return {context_of(comm),
                source == MPI_ANY_SOURCE ? any_source : world_rank_of(comm, source), Tag{tag}};
    }

    void set_buffer(const Buffer& replacement);
    void fill_status(const RequestState& state);
};

// Of a message that has been sent or found.
ompi_status_public_t status_of(const Envelope& envelope);

// For a matched probe. It holds no reference to `comm`.
ompi_message_t* make_message(ompi_communicator_t* comm, int source, ByteCount bytes);
void release_message(ompi_message_t* message);

inline bool is_active(const ompi_request_t* handle) {
    return handle->req_state != OMPI_REQUEST_INACTIVE;
}

inline bool is_pending(const ompi_request_t* handle) {
    return is_active(handle) && !REQUEST_COMPLETE(handle);
}

// Holds a reference to each request's communicator and datatype, as the application may free them.
class RequestPool {
public:
    // Inactive, and with no callbacks.
    Request& create(RequestId id, Request::Kind kind, const Buffer& buffer, int peer, int tag,
                    ompi_communicator_t* comm);
    void recycle(Request& request);

    // Null for those that the rank model has made for itself.
    [[nodiscard]] Request* find(RequestId id) const {
        return index_of(id) < by_id_.size() ? by_id_[index_of(id)] : nullptr;
    }
    // With some nulls.
    [[nodiscard]] std::span<Request* const> all() const { return by_id_; }

private:
    std::deque<Request> requests_;
    std::vector<Request*> by_id_;
    std::vector<Request*> free_;
};

} // namespace vtime
