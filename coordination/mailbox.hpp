// The envelopes of a rank's eager messages, straight from their senders on this host. With them the
// rank can tell, without the engine, which message a receive from a named source will get.
//
// An envelope is written on its parcel, and the parcels are chained, so a mailbox is never full. A
// message that is not in an outbox is *unseen*: its receiver learns only how many there have been.
#pragma once

#include "coordination/segment.hpp"

#include <map>
#include <memory_resource>

namespace vtime {

class Mailbox {
public:
    // `segment` must outlive the mailbox, and hold all ranks.
    Mailbox(const Segment& segment, Rank rank);

    // For every message, in an outbox or not, before the engine hears of it.
    void send(const Envelope& envelope, Rank destination);
    // For every message that a receive has got, before its parcel is given back.
    void remove(const Envelope& envelope);

    // The message that the oldest receive with this pattern gets, if receives that are older still
    // get `spoken_for`. Null if it is not there, or an unseen one might come first.
    [[nodiscard]] const Envelope* find(const Pattern& pattern,
                                       std::span<const Envelope> spoken_for);

    // The engine then drops what was sent on the context before, as far as it has arrived.
    void open_context(ContextId context);

private:
    // On a parcel.
    struct Label {
        ParcelAddress next;
        ContextId context;
        std::int32_t source_in_context;
        Tag tag;
        std::uint32_t bytes;
        std::uint64_t sequence;
        std::uint64_t unseen_before; // from this sender to this receiver
    };
    static_assert(sizeof(Label) <= Outbox::label_size);

    struct Letter {
        Envelope envelope;
        std::uint64_t unseen_before;
    };

    struct Peer {
        std::uint64_t unseen_sent = 0;
        std::uint64_t unseen_received = 0;
        std::uint64_t latest_unseen = 0; // the highest sequence among those received
    };

    void collect();
    [[nodiscard]] Label& label_at(ParcelAddress address) const;

    const Segment& segment_;
    Rank rank_;
    std::vector<Peer> peers_;
    std::pmr::unsynchronized_pool_resource pool_;
    std::pmr::map<std::pair<Rank, std::uint64_t>, Letter> letters_{
        &pool_}; // by source and sequence
    bool has_stale_letters_ = false;
};

} // namespace vtime
