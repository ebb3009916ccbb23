#include "timewarp/network/network.hpp"

#include "support/seeded.hpp"

namespace vtime {

Network::Network(const Platform& platform, const Fabric& fabric)
    : fabric_{fabric}, has_queues_{platform.nic.queue.has_value()},
      message_gap_{platform.nic.message_rate
                       ? from_picoseconds(std::pico::den / platform.nic.message_rate->hertz)
                       : Duration{}},
      injection_(fabric.nics_in_use()),
      ejection_(fabric.nics_in_use()), flows_{platform, fabric, events_}, queues_{platform, fabric,
                                                                                  events_} {}

std::span<const TransferEvent> Network::step() {
    const Instant now = next_event_;
    events_.clear();
    if (flows_.next_event() == now) {
        flows_.advance(now);
    }
    if (queues_.next_event() == now) {
        queues_.advance(now);
    }
    while (!submitted_.empty() && submitted_.top().ready == now) {
        const Transfer transfer = submitted_.top();
        submitted_.pop();
        admit(transfer, now);
    }
    if (!starting_.empty()) {
        start_shuffled(now);
    }
    flows_.update_rates(now);
    if (message_gap_ > Duration{}) {
        limit_ejection(now);
    }
    next_event_ = std::min(submitted_.empty() ? never : submitted_.top().ready,
                           std::min(flows_.next_event(), queues_.next_event()));
    return events_;
}

void Network::limit_ejection(Instant now) {
    for (TransferEvent& event : events_) {
        const Transfer& transfer = event.transfer;
        if (event.kind == TransferEvent::Kind::ended && is_rate_limited(transfer)) {
            const NicId nic = fabric_.nic(transfer.destination, transfer.source);
            event.at = transfer.shares_packet ? ejection_[index_of(nic)] - message_gap_
                                              : next_slot(ejection_, nic, now);
        }
    }
}

Instant Network::next_slot(RateLimiters& limiters, NicId nic, Instant now) const {
    const Instant slot = std::max(now, limiters[index_of(nic)]);
    limiters[index_of(nic)] = after(slot, message_gap_);
    return slot;
}

void Network::admit(Transfer transfer, Instant now) {
    if (is_rate_limited(transfer) && !std::exchange(transfer.passed_rate_limit, true)) {
        transfer.ready =
            next_slot(injection_, fabric_.nic(transfer.source, transfer.destination), now);
    }
    if (transfer.ready > now) {
        submit_made([&] { return transfer; });
    } else if (transfer.crosses_network && has_queues_) {
        queues_.admit(transfer, now);
    } else if (transfer.crosses_network && fabric_.routing() == Routing::adaptive) {
        starting_.push_back(transfer);
    } else {
        flows_.admit(transfer, now);
    }
}

// A flow is routed by the load of those before it. In rank order, one corner of the machine would
// choose all its routes before it had seen any other's.
void Network::start_shuffled(Instant now) {
    std::ranges::stable_sort(starting_, {}, [](const Transfer& transfer) {
        return scrambled(static_cast<std::uint64_t>(transfer.queue_id()));
    });
    for (const Transfer& transfer : starting_) {
        flows_.admit(transfer, now);
    }
    starting_.clear();
}

} // namespace vtime
