// Timing rule 4: all that is on its way between ranks, and when it arrives.
#pragma once

#include "timewarp/network.hpp"
#include "timewarp/protocol.hpp"

#include <array>
#include <optional>

namespace vtime {

struct Message {
    Envelope envelope;
    Rank destination{};
    RequestId send_request{};
    bool synchronous = false;
    bool rendezvous = false;
    bool payload_arrived = false;
    std::optional<RequestId> receive_request;
};

struct Arrival {
    enum class Kind : std::uint8_t { envelope, payload, send_complete };

    Instant at;
    Rank source{}; // of the message
    Kind kind{};
    std::uint64_t sequence = 0;
    MessageId message{};      // may be gone by the time of send_complete
    RequestId send_request{}; // so that has this

    bool operator>(const Arrival& other) const {
        return std::tie(at, source, sequence, kind) >
               std::tie(other.at, other.source, other.sequence, other.kind);
    }
};

class Transit {
public:
    Transit(const Platform& platform, std::size_t ranks);
    Transit(const Transit&) = delete;
    Transit& operator=(const Transit&) = delete;

    // Returns whether the send is complete already.
    bool send(Rank source, const post::Send& send, Instant now);

    // The message has met its receive: a synchronous or a rendezvous sender hears of it.
    void reply(MessageId id, Instant now);

    // The reference lasts until the next send().
    Message& message(MessageId id) { return messages_[id]; }
    void discard(MessageId id) { messages_.remove(id); }
    [[nodiscard]] std::size_t undelivered_messages() const { return messages_.size(); }

    [[nodiscard]] Instant next_arrival(Rank rank) const {
        const auto& arrivals = inboxes_[index_of(rank)].arrivals;
        return arrivals.empty() ? never : arrivals.top().at;
    }
    Arrival take_arrival(Rank rank);

    [[nodiscard]] Instant next_network_event() const { return network_.next_event(); }
    void step_network();

    // Whether nothing is on its way.
    [[nodiscard]] bool quiet() const { return arrivals_due_ == 0 && next_network_event() == never; }

    // Ranks whose next_arrival() has moved earlier. The caller clears it.
    std::vector<Rank>& hastened() { return hastened_; }

    [[nodiscard]] Duration lookahead() const { return fabric_.lookahead(); }

private:
    struct Inbox {
        std::priority_queue<Arrival, std::vector<Arrival>, std::greater<>> arrivals;
        std::array<Instant, 2> self_copies_end{}; // eager, rendezvous
    };

    void start_payload(MessageId id, Instant ready);
    void end_payload(MessageId id, Instant end);
    void schedule(Arrival::Kind kind, MessageId id, Instant at);

    MpiSpec mpi_;
    Bandwidth self_bandwidth_;
    Fabric fabric_;
    Network network_;
    Pool<MessageId, Message> messages_;
    std::vector<Inbox> inboxes_;
    std::size_t arrivals_due_ = 0;
    std::vector<Rank> hastened_;
};

} // namespace vtime
