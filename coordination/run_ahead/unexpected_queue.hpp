// The envelopes of a rank's eager messages, straight from their senders on this host. With them the
// rank can tell, without the engine, which message a receive from a named source will get.
//
// Each envelope is a header in the sender's eager buffer, and these are chained, so the queue is
// never full. Any other message is *unseen*: its receiver learns only how many there have been.
#pragma once

#include "coordination/shm/segment.hpp"

#include <map>

namespace vtime {

class UnexpectedQueue {
public:
    // `segment` must outlive the queue, and hold all ranks.
    UnexpectedQueue(const Segment& segment, Rank rank);

    // For every message, in an eager buffer or not, before the engine hears of it.
    void send(const Envelope& envelope, Rank destination);
    // For every message that a receive has got, before its payload is given back.
    void remove(const Envelope& envelope);

    // The message that the oldest receive with this pattern gets, if receives that are older still
    // get `spoken_for`. Null if it is not there, or an unseen one might come first.
    [[nodiscard]] const Envelope* find(const Pattern& pattern,
                                       std::span<const Envelope> spoken_for);

    // The engine then drops what was sent on the context before, as far as it has arrived.
    void open_context(ContextId context);

private:
    // Before each payload in an eager buffer.
    struct Header {
        PayloadAddress next;
        ContextId context;
        std::int32_t source_in_context;
        Tag tag;
        std::uint32_t bytes;
        std::uint64_t sequence;
        std::uint64_t unseen_before; // from this sender to this receiver
    };
    static_assert(sizeof(Header) <= EagerBuffer::header_size);

    struct Entry {
        Envelope envelope;
        std::uint64_t unseen_before;
    };

    struct Peer {
        std::uint64_t unseen_sent = 0;
        std::uint64_t unseen_received = 0;
        std::uint64_t latest_unseen = 0; // the highest sequence among those received
    };

    using Entries = std::map<std::pair<Rank, std::uint64_t>, Entry>; // by source and sequence

    void collect();
    void add(const Entry& entry);
    [[nodiscard]] Header& header_at(PayloadAddress address) const;

    const Segment& segment_;
    Rank rank_;
    std::vector<Peer> peers_;
    Entries entries_;
    std::vector<Entries::node_type> spare_; // since allocating would cost more than the rest
    bool has_stale_entries_ = false;
};

} // namespace vtime
