// The requests that a recording follows, whichever component has made them.
#pragma once

#include "mca_component/compat/ompi.hpp"
#include "support/pool.hpp"
#include "traces/record/background_recorder.hpp"

namespace vtime {

// The peers of a communicator. UCX's requests do not keep that alive, and it may be freed first.
using Peers = std::shared_ptr<ompi_group_t>;
Peers peers_of(ompi_communicator_t* comm);

struct RecordedRequest {
    ompi_request_t* handle = nullptr;
    // The handle's own functions, which ours replace.
    ompi_request_free_fn_t free = nullptr;
    ompi_request_start_fn_t start = nullptr;
    ompi_request_cancel_fn_t cancel = nullptr;
    // What a persistent one does at each start.
    std::variant<std::monostate, event::Send, event::Receive> operation{};
    Peers peers{}; // of a receive with a wildcard

    std::optional<Slot> slot{}; // while the application has it started
    BackgroundRecorder::BackgroundOp* background_op = nullptr; // or a state machine
    Slot background_slot{};
    bool is_in_wait = false; // which will record it, if it is freed meanwhile

    // Of a receive.
    struct Posting {
        std::uint64_t number;
        format::RankWriter::Block block;
        Peers peers{};
    };
    std::optional<Posting> posting{};
};

class RecordedRequests {
public:
    enum class Id : std::uint32_t {};

    // Both must outlive this.
    RecordedRequests(Recorder& recorder, format::RankWriter& writer)
        : recorder_{recorder}, writer_{writer} {}

    // References last until the next follow(). A handle that is complete at once may be one that a
    // real component gives to all, and is then replaced.
    RecordedRequest& follow(ompi_request_t** handle, bool may_be_shared);
    // After the handle's own start function, which may have replaced it.
    void follow_again(Id id, ompi_request_t* handle);
    [[nodiscard]] std::optional<Id> find(const ompi_request_t* handle) const {
        const auto id =
            id_at<Id>(reinterpret_cast<std::uintptr_t>(handle->req_complete_cb_data) - 1);
        return index_of(id) < count_ && requests_[id].handle == handle ? std::optional{id}
                                                                       : std::nullopt;
    }
    RecordedRequest& operator[](Id id) { return requests_[id]; }
    // Gives the handle its own functions back.
    void let_go(Id id);
    void forget(Id id) {
        requests_[id] = {};
        requests_.remove(id);
    }

    Slot take_slot() { return slots_.add({}); }
    void give_back(Slot slot) { slots_.remove(slot); }

    RecordedRequest::Posting add(const event::Receive& receive);
    // Once the handle is complete.
    void note_outcome(RecordedRequest& request);
    void note_all_outcomes();
    // The application has freed a pending receive, which is now complete.
    void keep_orphan(const RecordedRequest& request) {
        orphans_[request.handle] = *request.posting;
    }
    void note_outcome_of_orphan(ompi_request_t* handle);

    // MPI_Isendrecv's, which its state machine has freed.
    std::vector<Slot> consumed;
    // By the application's handles.
    std::unordered_map<const ompi_request_t*, BackgroundId> collectives;
    std::unordered_map<const ompi_message_t*, event::Receive> claims;

private:
    void note_outcome(const ompi_request_t& handle, const RecordedRequest::Posting& posting);

    Recorder& recorder_;
    format::RankWriter& writer_;
    Pool<Id, RecordedRequest> requests_;
    std::size_t count_ = 0; // of the ids that were ever used
    Pool<Slot, std::monostate> slots_;
    std::uint64_t receives_ = 0;
    std::unordered_map<const ompi_request_t*, RecordedRequest::Posting> orphans_;
};

// MPI_Start, for followed requests and others.
int start_recorded(std::size_t count, ompi_request_t** handles);

} // namespace vtime
