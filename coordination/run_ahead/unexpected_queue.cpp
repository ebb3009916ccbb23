#include "coordination/run_ahead/unexpected_queue.hpp"

#include <algorithm>

namespace vtime {

UnexpectedQueue::UnexpectedQueue(const Segment& segment, Rank rank)
    : segment_{segment}, rank_{rank}, peers_(segment.ranks().size()) {}

void UnexpectedQueue::send(const Envelope& envelope, Rank destination) {
    Peer& peer = peers_[index_of(destination)];
    if (!is_in_eager_buffer(envelope.payload)) {
        ++peer.unseen_sent;
        return;
    }
    const PayloadAddress address{rank_, envelope.payload};
    Header& header = header_at(address) = {{},
                                           envelope.context,
                                           envelope.source_in_context,
                                           envelope.tag,
                                           static_cast<std::uint32_t>(envelope.bytes),
                                           envelope.sequence,
                                           peer.unseen_sent};
    RankSlot& slot = segment_.slot(destination);
    for (PayloadAddress next{}; !slot.newest_envelope.compare_exchange_weak(next, address);) {
        header.next = next;
    }
    if (slot.wakes_for_envelope.load()) {
        slot.bell.ring();
    }
}

void UnexpectedQueue::collect() {
    std::atomic<PayloadAddress>& newest = segment_.slot(rank_).newest_envelope;
    const PayloadAddress seen = newest.load();
    if (seen.payload == PayloadId::none) {
        return;
    }
    claim_line(&header_at(seen));
    for (PayloadAddress address = newest.exchange({}); address.payload != PayloadId::none;) {
        const Header& header = header_at(address);
        add({{header.context, address.owner, header.source_in_context, header.tag, header.bytes,
              header.sequence, address.payload},
             header.unseen_before});
        address = header.next;
    }
}

void UnexpectedQueue::add(const Entry& entry) {
    const Entries::key_type key{entry.envelope.source, entry.envelope.sequence};
    if (spare_.empty()) {
        entries_.emplace(key, entry);
        return;
    }
    spare_.back().key() = key;
    spare_.back().mapped() = entry;
    entries_.insert(std::move(spare_.back()));
    spare_.pop_back();
}

void UnexpectedQueue::remove(const Envelope& envelope) {
    if (!is_in_eager_buffer(envelope.payload)) {
        Peer& peer = peers_[index_of(envelope.source)];
        ++peer.unseen_received;
        peer.latest_unseen = std::max(peer.latest_unseen, envelope.sequence);
        return;
    }
    const Entries::key_type key{envelope.source, envelope.sequence};
    Entries::node_type node = entries_.extract(key);
    if (!node) {
        collect();
        node = entries_.extract(key);
    }
    if (node) {
        spare_.push_back(std::move(node));
    }
}

const Envelope* UnexpectedQueue::find(const Pattern& pattern,
                                      std::span<const Envelope> spoken_for) {
    // A long search is left to the engine, which has an index.
    constexpr int most_looks = 128;
    collect();
    auto next = entries_.lower_bound({pattern.source, 0});
    for (int looks = 0; looks < most_looks && !has_stale_entries_ && next != entries_.end() &&
                        next->first.first == pattern.source;
         ++looks, ++next) {
        const Entry& entry = next->second;
        const auto is_this_one = [&entry](const Envelope& other) {
            return other.source == entry.envelope.source &&
                   other.sequence == entry.envelope.sequence;
        };
        if (pattern.accepts(entry.envelope) && std::ranges::none_of(spoken_for, is_this_one)) {
            const Peer& peer = peers_[index_of(pattern.source)];
            const bool is_certain = peer.unseen_received == entry.unseen_before &&
                                    peer.latest_unseen <= entry.envelope.sequence;
            return is_certain ? &entry.envelope : nullptr;
        }
    }
    return nullptr;
}

void UnexpectedQueue::open_context(ContextId context) {
    collect();
    has_stale_entries_ |= std::ranges::any_of(
        entries_, [context](const auto& each) { return each.second.envelope.context == context; });
}

UnexpectedQueue::Header& UnexpectedQueue::header_at(PayloadAddress address) const {
    return *reinterpret_cast<Header*>(
        EagerBuffer::header(segment_.eager_buffer(address.owner), address.payload));
}

} // namespace vtime
