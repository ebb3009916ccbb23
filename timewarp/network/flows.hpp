// Timing rule 3: transfers as flows that share links max-min fairly.
#pragma once

#include "platform_models/routing/router.hpp"
#include "support/pool.hpp"
#include "timewarp/kernel/event_queue.hpp"
#include "timewarp/network/bandwidth_sharing.hpp"
#include "timewarp/network/transfer.hpp"

#include <tsl/robin_map.h>

namespace vtime {

// At each instant: advance(), then admit() what is ready, then update_rates().
class Flows {
public:
    // `fabric` and `events`, which this adds to, must outlive it.
    Flows(const Platform& platform, const Fabric& fabric, std::vector<TransferEvent>& events);

    void observe(FlowListener& listener) { listener_ = &listener; }

    [[nodiscard]] Instant next_event() const { return event_queue_.earliest(); }
    void advance(Instant now);
    void admit(const Transfer& transfer, Instant now);
    void update_rates(Instant now);

private:
    // A busy send queue. It keeps its share from one transfer to the next.
    struct Flow {
        Instant since; // the last change of rate
        double bytes_left_then = 0;
        Bandwidth rate;
        // With `transfer` first. Only once there is a second one, or a mark.
        std::unique_ptr<Backlog> backlog;
        Transfer transfer;
    };

    FlowId start_flow(const Transfer& transfer, Instant now);
    Backlog& backlog_of(Flow& flow) const;
    void end_transfer(FlowId id, Instant now);
    void schedule(FlowId id, Instant now);
    void report(FlowId id, Instant now, double bytes);

    Router router_;
    std::vector<TransferEvent>& events_;
    FlowListener* listener_ = nullptr;
    double send_buffer_;
    BandwidthSharing sharing_;
    tsl::robin_map<SendQueueId, FlowId, IdHash> busy_queues_;
    Pool<FlowId, Flow> flows_;
    EventQueue<FlowId> event_queue_;
    std::vector<FlowId> continued_; // with their next transfer, at this instant
};

} // namespace vtime
