// One rank's requests, which all its threads share.
//
// A started request goes through three stages. It is *committed* when the engine has fixed its time
// of completion; when the rank hears of that depends on the host. It is *applied*, and so complete
// for MPI, only at points that do not depend on the host. It is *taken* when a Wait or a Test
// returns it, and a receive then costs its overhead.
#pragma once

#include "support/pool.hpp"
#include "timewarp/posts.hpp"

#include <tuple>

namespace vtime {

struct RequestState {
    enum class Kind : std::uint8_t {
        other,
        receive,
        buffered_send, // holds space in the buffer of MPI_Buffer_attach
    };

    Instant completes_at = never; // until it is committed
    Envelope envelope{};          // of the message that it has sent or found
    // Its neighbours among those that are committed and not applied.
    RequestId earlier = no_request;
    RequestId later = no_request;
    Kind kind{};
    notice::Outcome outcome{};
    bool is_applied = false;
    bool in_background = false; // no Wait of the application's is coming for it
    bool is_orphan = false;     // freed while it was pending
    bool is_awaited = false;    // to be taken as soon as it is applied
    bool owes_overhead = false;

    [[nodiscard]] bool is_committed() const { return completes_at != never; }

    // Timing rule 6: time, then rank, then the rank's own sequence.
    using Order = std::tuple<Instant, Rank, std::uint64_t>;
    [[nodiscard]] Order order() const { return {completes_at, envelope.source, envelope.sequence}; }
};

class RequestTable {
public:
    // An inactive request, which counts as applied. This invalidates references.
    RequestId add() {
        return requests_.add_made([] { return RequestState{.is_applied = true}; });
    }
    void remove(RequestId id) { requests_.remove(id); }
    RequestState& operator[](RequestId id) { return requests_[id]; }
    const RequestState& operator[](RequestId id) const { return requests_[id]; }

    void prefetch() const { requests_.prefetch_first(); }

    // A persistent request is started again and again.
    void start(RequestId id, RequestState::Kind kind) {
        requests_[id] = {.kind = kind};
        ++pending_;
        buffered_sends_ += kind == RequestState::Kind::buffered_send ? 1 : 0;
    }

    void move_to_background(RequestId id) {
        if (RequestState& request = requests_[id]; !request.is_applied) {
            in_background_ += std::exchange(request.in_background, true) ? 0 : 1;
        }
    }

    void commit(RequestId id, Instant at, notice::Outcome outcome) {
        RequestState& request = requests_[id];
        request.completes_at = at;
        request.outcome = outcome;
        request.earlier = newest_due_;
        (newest_due_ == no_request ? oldest_due_ : requests_[newest_due_].later) = id;
        newest_due_ = id;
    }

    const RequestState& apply(RequestId id) {
        RequestState& request = requests_[id];
        (request.earlier == no_request ? oldest_due_ : requests_[request.earlier].later) =
            request.later;
        (request.later == no_request ? newest_due_ : requests_[request.later].earlier) =
            request.earlier;
        request.is_applied = true;
        request.owes_overhead = request.kind == RequestState::Kind::receive &&
                                request.outcome == notice::Outcome::done && !request.is_orphan;
        --pending_;
        in_background_ -= request.in_background ? 1 : 0;
        buffered_sends_ -= request.kind == RequestState::Kind::buffered_send ? 1 : 0;
        return request;
    }

    // Commits and applies one that has just been started, and is no receive.
    void complete(RequestId id, Instant now) {
        requests_[id].completes_at = now;
        requests_[id].is_applied = true;
        --pending_;
    }

    // The first of those that are committed and not applied, in the engine's order.
    [[nodiscard]] RequestId oldest_due() const { return oldest_due_; }

    // Of those that are started and not applied.
    [[nodiscard]] std::size_t pending() const { return pending_; }
    [[nodiscard]] bool has_background_work() const { return in_background_ > 0; }
    [[nodiscard]] bool has_buffered_sends() const { return buffered_sends_ > 0; }

private:
    Pool<RequestId, RequestState> requests_;
    RequestId oldest_due_ = no_request;
    RequestId newest_due_ = no_request;
    std::uint32_t pending_ = 0;
    std::uint32_t in_background_ = 0;
    std::uint32_t buffered_sends_ = 0;
};

} // namespace vtime
