#include "timewarp/network/flows.hpp"

#include "timewarp/network/grouped_sharing.hpp"

#include <algorithm>

namespace vtime {

Flows::Flows(const Platform& platform, const Fabric& fabric, std::vector<TransferEvent>& events)
    : fabric_{fabric}, router_{platform, fabric}, events_{events},
      send_buffer_{static_cast<double>(platform.mpi.send_buffer)}, sharing_{fabric.capacities()} {}

Flows::~Flows() = default;

void Flows::advance(Instant now) {
    if (is_heavy_) [[unlikely]] {
        queue_due_alarms(now);
    }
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
            if (is_heavy_) [[unlikely]] {
                queue_due_alarms(now);
            }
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
    if (is_heavy_) [[unlikely]] {
        update_grouped(now);
        return;
    }
    if (sharing_.is_settled() && continued_.empty()) {
        return;
    }
    const std::span<const FlowId> changed = sharing_.reshare();
    if (listener_ != nullptr && changed.size() > 1) {
        for (const FlowId id : changed) {
            listener_->expect(flows_[id].transfer.message);
        }
    }
    for (const FlowId id : changed) {
        catch_up(id, now);
        flows_[id].rate = sharing_.rate(id);
        schedule(id, now);
    }
    for (const FlowId id : continued_) {
        schedule(id, now);
    }
    continued_.clear();
    if (sharing_.is_overworked()) [[unlikely]] {
        start_grouping(now);
    }
}

[[gnu::always_inline]] inline void Flows::catch_up(FlowId id, Instant now) {
    Flow& flow = flows_[id];
    if (flow.since != now) {
        const double moved = std::min(flow.bytes_left_then, flow.rate.bytes_in(now - flow.since));
        if (listener_ != nullptr) {
            report(id, now, moved);
        }
        flow.bytes_left_then -= moved;
        flow.since = now;
    }
}

FlowId Flows::start_flow(const Transfer& transfer, Instant now) {
    const FlowId id = flows_.add_made([&] { return Flow{now, transfer.bytes, {}, {}, transfer}; });
    event_queue_.make_room_for(id);
    if (transfer.reports_buffered) {
        backlog_of(flows_[id]);
    }
    const auto [links, cap] = router_.open(transfer.ends());
    if (is_heavy_) [[unlikely]] {
        add_grouped(id, links, cap, now);
    } else {
        sharing_.add(id, links, cap);
    }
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
        report(id, now, flow.bytes_left_then - (is_heavy_ ? take_reported_bytes(id) : 0));
    }
    events_.emplace_back(now, flow.transfer, TransferEvent::Kind::ended);
    event_queue_.set(id, never);
    if (flow.backlog && flow.backlog->ends.size() > 1) {
        flow.backlog->ends.pop_front();
        flow.transfer = flow.backlog->ends.front().transfer;
        flow.since = now;
        flow.bytes_left_then = flow.transfer.bytes;
        continued_.push_back(id);
        if (is_heavy_) [[unlikely]] {
            restart_grouped(id);
        }
        return;
    }
    flow.backlog.reset();
    busy_queues_.erase(flow.transfer.queue_id());
    if (is_heavy_) [[unlikely]] {
        remove_grouped(id);
    } else {
        router_.close(flow.transfer.ends(), sharing_.route(id));
        sharing_.remove(id);
    }
    flows_.remove(id);
}

void Flows::report(FlowId id, Instant now, double bytes) {
    if (bytes > 0) {
        const Flow& flow = flows_[id];
        listener_->transferred(flow.transfer,
                               {flow.transfer.source, flow.transfer.destination, flow.since, now,
                                bytes, is_heavy_ ? grouped_->route(id) : sharing_.route(id),
                                is_heavy_ ? grouped_->uncontended(id) : sharing_.uncontended(id)});
    }
}

// A flow's next event is its send queue's first mark or, failing that, its end.
void Flows::schedule(FlowId id, Instant now) {
    const Flow& flow = flows_[id];
    double bytes = flow.bytes_left_then;
    if (const Backlog* const queue = flow.backlog.get();
        queue != nullptr && !queue->marks.empty()) {
        bytes -= std::clamp(queue->ends.front().offset - queue->marks.front().offset, 0.0, bytes);
    }
    if (is_heavy_) [[unlikely]] {
        set_alarm(id, bytes);
    } else if (flow.rate != Bandwidth{}) { // or it has just started, and update_rates() comes next
        event_queue_.set(id, std::max(now, after(flow.since, flow.rate.time_for(bytes))));
    }
}

[[gnu::noinline]] void Flows::start_grouping(Instant now) {
    if (!grouped_) {
        grouped_ = std::make_unique<GroupedSharing>(fabric_.capacities());
    }
    for (const auto& [queue, id] : busy_queues_) {
        catch_up(id, now);
        add_grouped(id, sharing_.route(id), sharing_.uncontended(id), now);
        sharing_.remove(id);
    }
    sharing_.reshare();
    is_heavy_ = true;
    update_grouped(now);
}

[[gnu::noinline]] void Flows::add_grouped(FlowId id, std::span<const LinkShare> route,
                                          Bandwidth cap, Instant now) {
    grouped_->clocks().advance(now);
    grouped_->add(id, route, cap);
    continued_.push_back(id);
    if (listener_ != nullptr && listener_->follows_rates()) {
        reported_bytes_[id] = 0;
        ++unreported_changes_;
    }
}

[[gnu::noinline]] void Flows::restart_grouped(FlowId id) {
    grouped_->clocks().restart(id);
}

[[gnu::noinline]] void Flows::remove_grouped(FlowId id) {
    router_.close(flows_[id].transfer.ends(), grouped_->route(id));
    grouped_->remove(id);
    unreported_changes_ += reported_bytes_.erase(id);
}

[[gnu::noinline]] void Flows::set_alarm(FlowId id, double bytes) {
    event_queue_.set(id, never);
    grouped_->clocks().set_alarm(id, bytes);
}

// Through the event queue, so that flows which end together keep their order.
[[gnu::noinline]] void Flows::queue_due_alarms(Instant now) {
    grouped_->clocks().advance(now);
    while (const std::optional<FlowId> id = grouped_->clocks().take_due()) {
        event_queue_.set(*id, now);
    }
}

[[gnu::noinline]] void Flows::update_grouped(Instant now) {
    constexpr std::size_t reports_per_turnover = 32;
    grouped_->clocks().advance(now);
    for (const FlowId id : continued_) {
        schedule(id, now);
    }
    continued_.clear();
    grouped_->reshare();
    next_alarm_ = grouped_->clocks().next_alarm();
    if (unreported_changes_ * reports_per_turnover >= reported_bytes_.size()) {
        report_progress(now);
    }
    is_heavy_ = !busy_queues_.empty();
}

void Flows::report_progress(Instant now) {
    for (auto& [id, reported] : reported_bytes_) {
        Flow& flow = flows_[id];
        if (flow.since != now) {
            const double moved =
                std::clamp(grouped_->clocks().moved(id), reported, flow.bytes_left_then);
            report(id, now, moved - reported);
            reported = moved;
            flow.since = now;
        }
    }
    unreported_changes_ = 0;
}

[[gnu::noinline]] double Flows::take_reported_bytes(FlowId id) {
    const auto entry = reported_bytes_.find(id);
    return entry == reported_bytes_.end() ? 0 : std::exchange(entry->second, 0);
}

} // namespace vtime
