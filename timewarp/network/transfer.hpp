// What the network is given to carry, and what it reports.
#pragma once

#include "timewarp/traffic_observer.hpp"

#include <limits>
#include <list>
#include <tuple>
#include <variant>

namespace vtime {

// Ids follow the order in which the host happened to run the ranks, so they never break a tie.
enum class MessageId : std::uint32_t {};
inline constexpr MessageId no_message{std::numeric_limits<std::uint32_t>::max()};
enum class ControlId : std::uint32_t {};
// A message's payload, or a control message that queues with payloads.
using Cargo = std::variant<MessageId, ControlId>;

// From one rank to one peer, each of these carries one transfer at a time. With
// mpi.control_queues, `stream` carries all that crosses the network.
enum class SendQueue : std::uint8_t { eager, rendezvous, writes, answers, stream };
inline constexpr std::size_t send_queue_count = 5;

enum class SendQueueId : std::uint64_t {}; // a source, a destination and a SendQueue

struct Transfer {
    Instant ready;
    Rank source{};
    Rank destination{};
    std::uint64_t sequence = 0;
    double bytes = 0; // on the links
    Cargo cargo;
    SendQueue queue{};
    bool crosses_network = false;
    bool reports_buffered = false;
    bool passed_rate_limit = false;
    bool shares_packet = false; // with the transfer before it
    bool is_answer = false;     // the destination posted what caused it
    std::uint64_t post_sequence = sequence;

    [[nodiscard]] Carriage carriage(Instant start, Instant end, double part) const {
        return {
            is_answer ? destination : source, post_sequence, source, destination, start, end, part};
    }

    [[nodiscard]] SendQueueId queue_id() const {
        return id_at<SendQueueId>(index_of(source) << 34U | index_of(destination) << 3U |
                                  index_of(queue));
    }

    bool operator>(const Transfer& other) const {
        return ready != other.ready
                   ? ready > other.ready
                   : std::tie(source, sequence, destination, queue) >
                         std::tie(other.source, other.sequence, other.destination, other.queue);
    }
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
        if (!ends.empty() && std::holds_alternative<ControlId>(transfer.cargo)) {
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
