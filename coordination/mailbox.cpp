#include "coordination/mailbox.hpp"

#include <algorithm>

namespace vtime {

Mailbox::Mailbox(const Segment& segment, Rank rank)
    : segment_{segment}, rank_{rank}, peers_(segment.ranks().size()) {}

void Mailbox::send(const Envelope& envelope, Rank destination) {
    Peer& peer = peers_[index_of(destination)];
    if (!is_in_outbox(envelope.parcel)) {
        ++peer.unseen_sent;
        return;
    }
    const ParcelAddress address{rank_, envelope.parcel};
    Label& label = label_at(address) = {{},
                                        envelope.context,
                                        envelope.source_in_context,
                                        envelope.tag,
                                        static_cast<std::uint32_t>(envelope.bytes),
                                        envelope.sequence,
                                        peer.unseen_sent};
    RankSlot& slot = segment_.slot(destination);
    for (ParcelAddress next{}; !slot.newest_mail.compare_exchange_weak(next, address);) {
        label.next = next;
    }
    if (slot.wakes_for_mail.load()) {
        slot.bell.ring();
    }
}

void Mailbox::collect() {
    std::atomic<ParcelAddress>& newest = segment_.slot(rank_).newest_mail;
    const ParcelAddress seen = newest.load();
    if (seen.parcel == Parcel::none) {
        return;
    }
    claim_line(&label_at(seen));
    for (ParcelAddress address = newest.exchange({}); address.parcel != Parcel::none;) {
        const Label& label = label_at(address);
        letters_.emplace(std::pair{address.owner, label.sequence},
                         Letter{{label.context, address.owner, label.source_in_context, label.tag,
                                 label.bytes, label.sequence, address.parcel},
                                label.unseen_before});
        address = label.next;
    }
}

void Mailbox::remove(const Envelope& envelope) {
    if (!is_in_outbox(envelope.parcel)) {
        Peer& peer = peers_[index_of(envelope.source)];
        ++peer.unseen_received;
        peer.latest_unseen = std::max(peer.latest_unseen, envelope.sequence);
    } else if (letters_.erase({envelope.source, envelope.sequence}) == 0) {
        collect();
        letters_.erase({envelope.source, envelope.sequence});
    }
}

const Envelope* Mailbox::find(const Pattern& pattern, std::span<const Envelope> spoken_for) {
    // A long search is left to the engine, which has an index.
    constexpr int most_looks = 128;
    collect();
    auto next = letters_.lower_bound({pattern.source, 0});
    for (int looks = 0; looks < most_looks && !has_stale_letters_ && next != letters_.end() &&
                        next->first.first == pattern.source;
         ++looks, ++next) {
        const Letter& letter = next->second;
        const auto is_this_one = [&letter](const Envelope& other) {
            return other.source == letter.envelope.source &&
                   other.sequence == letter.envelope.sequence;
        };
        if (pattern.accepts(letter.envelope) && std::ranges::none_of(spoken_for, is_this_one)) {
            const Peer& peer = peers_[index_of(pattern.source)];
            const bool is_certain = peer.unseen_received == letter.unseen_before &&
                                    peer.latest_unseen <= letter.envelope.sequence;
            return is_certain ? &letter.envelope : nullptr;
        }
    }
    return nullptr;
}

void Mailbox::open_context(ContextId context) {
    collect();
    has_stale_letters_ |= std::ranges::any_of(
        letters_, [context](const auto& each) { return each.second.envelope.context == context; });
}

Mailbox::Label& Mailbox::label_at(ParcelAddress address) const {
    return *reinterpret_cast<Label*>(Outbox::label(segment_.outbox(address.owner), address.parcel));
}

} // namespace vtime
