// One member of a communicator, as an algorithm sees it. Its calls are written down as steps.
#pragma once

#include "rank_model/algorithms/algorithms.hpp"

#include <optional>
#include <utility>

namespace vtime::algorithms {

// In the communicator, or counted on from a root.
using Place = std::uint32_t;

enum class StepRequest : std::uint32_t {};

class Member {
public:
    Member(Place own_place, Place all_members, const Choices& choices, const NodeLayout& layout,
           std::vector<CollectiveStep>& steps)
        : place{own_place}, members{all_members}, choices_{choices}, layout_{layout}, steps_{
                                                                                          steps} {}

    const Place place;
    const Place members; // at least two

    // Round the ring, by at most `members`.
    [[nodiscard]] Place ahead(Place distance) const { return wrapped(place + distance); }
    [[nodiscard]] Place behind(Place distance) const { return ahead(members - distance); }
    [[nodiscard]] Place wrapped(Place beyond) const {
        return beyond < members ? beyond : beyond - members;
    }

    // A whole collective, with the algorithm that is chosen for it. Some algorithms use others.
    void run(const CollectiveCall& call);

    // A flat collective among `count` of the members, of which this is number `own`.
    template <class PlaceOf>
    // NOLINTNEXTLINE(misc-no-recursion): it is flat, so it does not come here again
    void run_among(Place own, Place count, PlaceOf place_of, const CollectiveCall& call) {
        if (count == 1) {
            return;
        }
        const std::size_t first = steps_.size();
        const NodeLayout flat;
        Member{own, count, choices_, flat, steps_}.run(call);
        for (CollectiveStep& step : std::span{steps_}.subspan(first)) {
            step.peer = place_of(step.peer);
        }
    }

    // Adds the vector of `peer`, which may be this member, to the one that holds the result so far.
    void combine(Place peer, ByteCount bytes) {
        if (bytes > 0) {
            steps_.push_back({Kind::combine, peer, 0, bytes});
        }
    }

    void add(const CollectiveStep& step) { steps_.push_back(step); }

    void send(Place to, ByteCount bytes) { steps_.push_back({Kind::send, to, 0, bytes}); }
    void ssend(Place to, ByteCount bytes) { steps_.push_back({Kind::send, to, 0, bytes, true}); }
    void receive(Place from, ByteCount bytes) { steps_.push_back({Kind::receive, from, 0, bytes}); }
    StepRequest isend(Place to, ByteCount bytes) { return start(Kind::isend, to, bytes); }
    StepRequest ireceive(Place from, ByteCount bytes) { return start(Kind::ireceive, from, bytes); }

    void wait(StepRequest request) {
        steps_.push_back({Kind::wait, 0, static_cast<std::uint32_t>(request), 0});
        spare_ = request;
        --pending_;
    }

    // Like MPI's wait for a null request, if there is none.
    void wait(std::optional<StepRequest>& request) {
        if (request) {
            wait(*std::exchange(request, std::nullopt));
        }
    }

    void wait_all() {
        if (pending_ > 0) {
            steps_.push_back({Kind::wait_all, 0, 0, 0});
        }
        spare_.reset();
        numbered_ = pending_ = 0;
    }

    void send_and_receive(Place to, ByteCount sent, Place from, ByteCount received) {
        const StepRequest request = ireceive(from, received);
        send(to, sent);
        wait(request);
    }

    void exchange(Place peer, ByteCount sent, ByteCount received) {
        send_and_receive(peer, sent, peer, received);
    }

    void receive_and_combine(Place from, ByteCount bytes) {
        receive(from, bytes);
        combine(from, bytes);
    }

    void exchange_and_combine(Place peer, ByteCount sent, ByteCount received) {
        exchange(peer, sent, received);
        combine(peer, received);
    }

private:
    using Kind = CollectiveStep::Kind;

    StepRequest start(Kind kind, Place peer, ByteCount bytes) {
        const StepRequest request =
            spare_ ? *std::exchange(spare_, std::nullopt) : StepRequest{numbered_++};
        steps_.push_back({kind, peer, static_cast<std::uint32_t>(request), bytes});
        ++pending_;
        return request;
    }

    const Choices& choices_;
    const NodeLayout& layout_;
    std::vector<CollectiveStep>& steps_;
    std::optional<StepRequest> spare_;
    std::uint32_t numbered_ = 0;
    std::uint32_t pending_ = 0;
};

constexpr ByteCount bytes_of(const CollectiveCall& call) {
    return call.count * call.element;
}

} // namespace vtime::algorithms
