// Timing rule 3: transfers as flows that share links max-min fairly.
//
// BandwidthSharing keeps a rate for each flow. That is exact, and quickest while a change reaches
// few flows. Once it is overworked, sharing is *heavy*: GroupedSharing takes over all flows, until
// none is left.
#pragma once

#include "platform_models/routing/router.hpp"
#include "support/pool.hpp"
#include "timewarp/kernel/event_queue.hpp"
#include "timewarp/network/bandwidth_sharing.hpp"
#include "timewarp/network/transfer.hpp"

#include <tsl/robin_map.h>

#include <map>

namespace vtime {

class GroupedSharing;

// At each instant: advance(), then admit() what is ready, then update_rates().
class Flows {
public:
    // `fabric` and `events`, which this adds to, must outlive it.
    Flows(const Platform& platform, const Fabric& fabric, std::vector<TransferEvent>& events);
    Flows(const Flows&) = delete;
    Flows& operator=(const Flows&) = delete;
    ~Flows();

    void observe(FlowListener& listener) { listener_ = &listener; }

    [[nodiscard]] Instant next_event() const {
        return std::min(event_queue_.earliest(), next_alarm_);
    }
    void advance(Instant now);
    void admit(const Transfer& transfer, Instant now);
    void update_rates(Instant now);

private:
    // A busy send queue. It keeps its share from one transfer to the next.
    struct Flow {
        Instant since;              // of the bytes that the listener has not been told
        double bytes_left_then = 0; // under heavy sharing: when its clock's count was zero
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
    void catch_up(FlowId id, Instant now);

    // For heavy sharing. None is inlined, to keep the others quick.
    void start_grouping(Instant now);
    void add_grouped(FlowId id, std::span<const LinkShare> route, Bandwidth cap, Instant now);
    void restart_grouped(FlowId id);
    void remove_grouped(FlowId id);
    void set_alarm(FlowId id, double bytes);
    void queue_due_alarms(Instant now);
    void update_grouped(Instant now);
    void report_progress(Instant now);
    double take_reported_bytes(FlowId id);

    const Fabric& fabric_;
    Router router_;
    std::vector<TransferEvent>& events_;
    FlowListener* listener_ = nullptr;
    double send_buffer_;
    BandwidthSharing sharing_;
    tsl::robin_map<SendQueueId, FlowId, IdHash> busy_queues_;
    Pool<FlowId, Flow> flows_;
    EventQueue<FlowId> event_queue_;
    std::vector<FlowId> continued_; // with their next transfer, at this instant

    bool is_heavy_ = false;
    std::unique_ptr<GroupedSharing> grouped_; // from the first time that it is
    Instant next_alarm_ = never;
    // For a listener that follows rates: each flow's bytes that it knows of, and how many flows
    // have come or gone since.
    std::map<FlowId, double> reported_bytes_;
    std::size_t unreported_changes_ = 0;
};

} // namespace vtime
