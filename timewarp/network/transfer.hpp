// What the network is given to carry, and what it reports.
#pragma once

#include "platform_models/routing/router.hpp"
#include "timewarp/message_observer.hpp"

#include <list>
#include <tuple>

namespace vtime {

// From one rank to one peer, each of these carries one transfer at a time. With
// mpi.control_queues, `stream` carries all that crosses the network.
enum class SendQueue : std::uint8_t { eager, rendezvous, writes, answers, stream };
inline constexpr std::size_t send_queue_count = 5;

enum class SendQueueId : std::uint64_t {}; // a source, a destination, a SendQueue and a route

struct Transfer {
    Instant ready;
    Rank source{};
    Rank destination{};
    std::uint64_t sequence = 0;
    double bytes = 0; // on the links
    MessageId message{};
    MessagePhase phase{}; // `payload`, or that of a control message in a stream
    SendQueue queue{};
    bool crosses_network = false;
    bool is_cached = false; // only within a node
    bool reports_buffered = false;
    bool passed_rate_limit = false;
    bool shares_packet = false; // with the transfer before it

    [[nodiscard]] SendQueueId queue_id() const {
        return id_at<SendQueueId>(index_of(source) << 34U | index_of(destination) << 4U |
                                  (is_cached ? 8U : 0U) | index_of(queue));
    }

    [[nodiscard]] FlowEnds ends() const {
        return {source, destination, /*is_striped=*/queue == SendQueue::rendezvous, is_cached};
    }

    bool operator>(const Transfer& other) const {
        return ready != other.ready
                   ? ready > other.ready
                   : std::tie(source, sequence, destination, queue) >
                         std::tie(other.source, other.sequence, other.destination, other.queue);
    }
};

// Only if the engine is observed.
class FlowListener {
public:
    virtual ~FlowListener() = default;
    // A transfer of this message will soon be told, so its memory can be prefetched.
    virtual void expect(MessageId message) const = 0;
    // See MessageObserver.
    [[nodiscard]] virtual bool follows_rates() const = 0;
    virtual void transferred(const Transfer& transfer, const FlowInterval& interval) = 0;
};

struct TransferEvent {
    enum class Kind : std::uint8_t {
        buffered, // no more than mpi.send_buffer is left of it and of all ahead of it
        ended,
    };

    TransferEvent(Instant when, const Transfer& of, Kind what)
        : at{when}, transfer{of}, kind{what} {}

    Instant at;
    Transfer transfer;
    Kind kind;
};

// What a send queue has been given since it was last idle. An offset counts its bytes up to some
// point.
struct Backlog {
    struct Entry {
        double offset;
        Transfer transfer;
    };

    void add(Transfer transfer, double send_buffer) {
        // A control message that has to wait shares the last packet of what it waits for.
        if (!ends.empty() && transfer.phase != MessagePhase::payload) {
            transfer.bytes = 0;
            transfer.shares_packet = true;
        }
        ends.push_back({(ends.empty() ? 0 : ends.back().offset) + transfer.bytes, transfer});
        if (transfer.reports_buffered) {
            marks.push_back({ends.back().offset - send_buffer, transfer});
        }
    }

    std::list<Entry> ends;
    std::list<Entry> marks; // where the queue must have got to, for a send to be buffered
};

} // namespace vtime
