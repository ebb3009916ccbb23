#include "timewarp/network/flows.hpp"

#include <algorithm>

namespace vtime {

Flows::Flows(const Platform& platform, const Fabric& fabric, std::vector<TransferEvent>& events)
    : router_{platform, fabric}, events_{events},
      send_buffer_{static_cast<double>(platform.mpi.send_buffer)}, sharing_{fabric.capacities()} {}

void Flows::advance(Instant now) {
    while (event_queue_.earliest() == now) {
        const FlowId id = event_queue_.first();
        Backlog* const queue = flows_[id].backlog.get();
        if (queue == nullptr || queue->marks.empty() ||
            queue->marks.front().offset > queue->ends.front().offset) {
            end_transfer(id, now);
        } else {
            events_.emplace_back(now, queue->marks.front().transfer, TransferEvent::Kind::buffered);
            queue->marks.pop_front();
            schedule(id, now);
        }
    }
}

void Flows::admit(const Transfer& transfer, Instant now) {
    const auto [busy, was_idle] = busy_queues_.try_emplace(transfer.queue_id());
    if (was_idle) {
        busy.value() = start_flow(transfer, now);
        return;
    }
    backlog_of(flows_[busy->second]).add(transfer, send_buffer_);
    if (transfer.reports_buffered) {
        schedule(busy->second, now);
    }
}

void Flows::update_rates(Instant now) {
    const std::span<const FlowId> changed = sharing_.reshare();
    if (listener_ != nullptr && changed.size() > 1) {
        for (const FlowId id : changed) {
            listener_->expect(flows_[id].transfer.message);
        }
    }
    for (const FlowId id : changed) {
        Flow& flow = flows_[id];
        if (flow.since != now) {
            const double moved =
                std::min(flow.bytes_left_then, flow.rate.bytes_in(now - flow.since));
            if (listener_ != nullptr) {
                report(id, now, moved);
            }
            flow.bytes_left_then -= moved;
            flow.since = now;
        }
        flow.rate = sharing_.rate(id);
        schedule(id, now);
    }
    for (const FlowId id : continued_) {
        schedule(id, now);
    }
    continued_.clear();
}

FlowId Flows::start_flow(const Transfer& transfer, Instant now) {
    const FlowId id = flows_.add_made([&] { return Flow{now, transfer.bytes, {}, {}, transfer}; });
    event_queue_.make_room_for(id);
    if (transfer.reports_buffered) {
        backlog_of(flows_[id]);
    }
    const auto [links, cap] = router_.open(transfer.ends());
    sharing_.add(id, links, cap);
    return id;
}

Backlog& Flows::backlog_of(Flow& flow) const {
    if (!flow.backlog) {
        flow.backlog = std::make_unique<Backlog>();
        flow.backlog->add(flow.transfer, send_buffer_);
    }
    return *flow.backlog;
}

void Flows::end_transfer(FlowId id, Instant now) {
    Flow& flow = flows_[id];
    if (listener_ != nullptr) {
        report(id, now, flow.bytes_left_then);
    }
    events_.emplace_back(now, flow.transfer, TransferEvent::Kind::ended);
    event_queue_.set(id, never);
    if (flow.backlog && flow.backlog->ends.size() > 1) {
        flow.backlog->ends.pop_front();
        flow.transfer = flow.backlog->ends.front().transfer;
        flow.since = now;
        flow.bytes_left_then = flow.transfer.bytes;
        continued_.push_back(id);
        return;
    }
    flow.backlog.reset();
    busy_queues_.erase(flow.transfer.queue_id());
    router_.close(flow.transfer.ends(), sharing_.route(id));
    sharing_.remove(id);
    flows_.remove(id);
}

void Flows::report(FlowId id, Instant now, double bytes) {
    if (bytes > 0) {
        const Flow& flow = flows_[id];
        listener_->transferred(flow.transfer,
                               {flow.transfer.source, flow.transfer.destination, flow.since, now,
                                bytes, sharing_.route(id), sharing_.uncontended(id)});
    }
}

// A flow's next event is its send queue's first mark or, failing that, its end.
void Flows::schedule(FlowId id, Instant now) {
    const Flow& flow = flows_[id];
    if (flow.rate == Bandwidth{}) {
        return; // it has just started, and update_rates() comes next
    }
    double bytes = flow.bytes_left_then;
    if (const Backlog* const queue = flow.backlog.get();
        queue != nullptr && !queue->marks.empty()) {
        bytes -= std::clamp(queue->ends.front().offset - queue->marks.front().offset, 0.0, bytes);
    }
    event_queue_.set(id, std::max(now, after(flow.since, flow.rate.time_for(bytes))));
}

} // namespace vtime
