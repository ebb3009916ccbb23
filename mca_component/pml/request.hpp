// The requests that the application holds.
//
// A started request goes through three stages. It is *committed* when the engine has fixed its
// time; when the rank hears of that depends on the host. It is *applied*, and so complete for Open
// MPI, only at points that do not. It is *taken* when a Wait or a Test returns it.
#pragma once

#include "mca_component/pml/buffer.hpp"

#include <deque>
#include <optional>
#include <vector>

namespace vtime {

struct Request {
    enum class Kind : std::uint8_t { send, receive, probe, one_sided };

    // What a persistent request forgets when it is started again.
    struct Run {
        std::optional<Instant> committed_at;
        std::uint64_t number = 0; // counts the rank's starts
        bool is_matched = false;
        std::optional<Pattern> foreseeable; // of a receive whose message does not depend on time
        bool is_provisional = false;        // a send that completed while the rank ran ahead
        bool empty = false;
        Envelope envelope; // of the message sent or found
        Rank real_peer{};
        bool bytes_in_flight = false;
        bool background = false; // no Wait of the application's is coming for it
        bool orphan = false;     // freed while it was pending
        bool awaited = false;    // to be taken as soon as it is applied
        bool owes_overhead = false;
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
    void fill_status();
};

// Holds a reference to each request's communicator and datatype, as the application may free them.
class RequestPool {
public:
    // Inactive, and with no callbacks.
    Request& create(Request::Kind kind, const Buffer& buffer, int peer, int tag,
                    ompi_communicator_t* comm);
    void recycle(Request& request);

    Request& operator[](RequestId id) { return requests_[index_of(id)]; }
    auto begin() { return requests_.begin(); }
    auto end() { return requests_.end(); }

private:
    std::deque<Request> requests_;
    std::vector<Request*> free_;
};

} // namespace vtime
