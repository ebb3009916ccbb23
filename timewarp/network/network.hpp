// All that moves between different ranks: through the NICs, and then as flows or packets.
#pragma once

#include "timewarp/kernel/queues.hpp"
#include "timewarp/network/flows.hpp"
#include "timewarp/network/link_queues.hpp"

namespace vtime {

class Network {
public:
    // `fabric` must outlive the network.
    Network(const Platform& platform, const Fabric& fabric);
    Network(const Network&) = delete;
    Network& operator=(const Network&) = delete;

    void observe(FlowListener& listener) {
        flows_.observe(listener);
        queues_.observe(listener);
    }

    // The transfer's `ready` must be later than every step taken.
    template <class Make> void submit_made(Make make) {
        next_event_ = std::min(next_event_, submitted_.push_made(make).ready);
    }

    [[nodiscard]] Instant next_event() const { return next_event_; }

    // Does all that happens at next_event(), in an order that the host cannot influence. The
    // result lasts until the next call, and nothing in it is earlier than that instant.
    std::span<const TransferEvent> step();

private:
    // nic.message_rate: by NicId, when a NIC lets its next message through.
    using RateLimiters = std::vector<Instant>;

    [[nodiscard]] bool is_rate_limited(const Transfer& transfer) const {
        return transfer.crosses_network && message_gap_ > Duration{};
    }
    Instant next_slot(RateLimiters& limiters, NicId nic, Instant now) const;
    void limit_ejection(Instant now);
    void admit(Transfer transfer, Instant now);
    void start_shuffled(Instant now);

    const Fabric& fabric_;
    bool has_queues_;
    Duration message_gap_;
    RateLimiters injection_;
    RateLimiters ejection_;
    SortedQueue<Transfer> submitted_;
    std::vector<Transfer> starting_; // with adaptive routing, at this instant
    Instant next_event_ = never;
    std::vector<TransferEvent> events_;
    Flows flows_;
    LinkQueues queues_;
};

} // namespace vtime
