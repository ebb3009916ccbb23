#include "timewarp/network/link_queues.hpp"

#include <algorithm>

namespace vtime {

Instant LinkQueues::Link::serve(double bytes, Instant now) {
    const Instant start = std::max(paid_until, now - credit);
    paid_until = after(start, rate.time_for(bytes));
    return std::max(start, now);
}

LinkQueues::LinkQueues(const Platform& platform, const Fabric& fabric,
                       std::vector<TransferEvent>& events)
    : fabric_{fabric}, events_{events}, nic_{platform.nic}, send_buffer_{static_cast<double>(
                                                                platform.mpi.send_buffer)} {
    for (const Bandwidth rate : nic_.queue ? fabric.capacities() : std::vector<Bandwidth>{}) {
        const bool is_removed = rate == Bandwidth{};
        links_.push_back(
            {rate, is_removed ? Duration{} : rate.time_for(static_cast<double>(nic_.burst))});
    }
}

void LinkQueues::advance(Instant now) {
    while (next_event() == now) {
        const Packet packet = packets_.top();
        packets_.pop();
        if (packet.hop < packet.queue->route.size()) {
            cross_link(packet);
        } else {
            deliver(packet);
        }
    }
}

void LinkQueues::admit(const Transfer& transfer, Instant now) {
    const auto [entry, was_idle] = busy_queues_.try_emplace(transfer.queue_id());
    BusyQueue& queue = entry->second;
    if (was_idle) {
        fabric_.find_route(transfer.source, transfer.destination, found_);
        append_shares(found_, 1, queue.route);
        if (nic_.ack_share > 0) {
            fabric_.find_route(transfer.destination, transfer.source, queue.route_back);
        }
        if (nic_.flow_bandwidth) {
            queue.cap = Link{*nic_.flow_bandwidth};
        }
    }
    const bool was_all_segmented = was_idle || queue.segmenting == queue.ends.end();
    queue.add(transfer, send_buffer_);
    // An empty transfer ends with the one before it, if there is one.
    if (was_idle || (was_all_segmented && queue.ends.back().transfer.bytes > 0)) {
        queue.segmenting = std::prev(queue.ends.end());
    }
    report_marks(queue, now);
    fill_queue(queue, now);
}

void LinkQueues::fill_queue(BusyQueue& queue, Instant now) {
    const auto window = static_cast<double>(*nic_.queue);
    while (queue.segmenting != queue.ends.end() &&
           queue.queued_until - queue.delivered_until < window) {
        const double offset = std::min(queue.segmenting->offset,
                                       queue.queued_until + static_cast<double>(nic_.packet));
        Packet packet{.at = now,
                      .earliest_end = now,
                      .queue = &queue,
                      .bytes = offset - queue.queued_until,
                      .offset = offset};
        queue.queued_until = offset;
        while (queue.segmenting != queue.ends.end() && queue.segmenting->offset <= offset) {
            ++queue.segmenting;
        }
        if (queue.cap) {
            packet.at = queue.cap->serve(packet.bytes, now);
            packet.earliest_end = queue.cap->paid_until;
        }
        packet.order = packets_queued_++;
        packets_.push(packet);
    }
}

void LinkQueues::cross_link(Packet packet) {
    Link& link = links_[index_of(packet.queue->route[packet.hop++].link)];
    packet.at = link.serve(packet.bytes, packet.at);
    packet.earliest_end = std::max({packet.earliest_end, link.paid_until, packet.at});
    if (packet.hop == packet.queue->route.size()) {
        packet.at = packet.earliest_end;
    }
    packet.order = packets_queued_++;
    packets_.push(packet);
}

void LinkQueues::deliver(const Packet& packet) {
    BusyQueue& queue = *packet.queue;
    queue.delivered_until = packet.offset;
    for (const LinkId link : queue.route_back) {
        links_[index_of(link)].serve(nic_.ack_share * packet.bytes, packet.at);
    }
    report_marks(queue, packet.at);
    while (!queue.ends.empty() && queue.ends.front().offset <= packet.offset) {
        if (listener_ != nullptr) {
            report(queue, packet.at);
        }
        events_.emplace_back(packet.at, queue.ends.front().transfer, TransferEvent::Kind::ended);
        queue.ends.pop_front();
    }
    if (queue.ends.empty()) {
        busy_queues_.erase(events_.back().transfer.queue_id());
    } else {
        fill_queue(queue, packet.at);
    }
}

void LinkQueues::report(const BusyQueue& queue, Instant now) const {
    double uncontended =
        queue.cap ? queue.cap->rate.bytes_per_second : std::numeric_limits<double>::max();
    for (const LinkShare crossed : queue.route) {
        uncontended = std::min(uncontended, links_[index_of(crossed.link)].rate.bytes_per_second);
    }
    const Transfer& transfer = queue.ends.front().transfer;
    listener_->transferred(transfer, {transfer.source,
                                      transfer.destination,
                                      transfer.ready,
                                      now,
                                      transfer.bytes,
                                      queue.route,
                                      {uncontended},
                                      /*includes_queueing=*/true});
}

void LinkQueues::report_marks(BusyQueue& queue, Instant now) {
    while (!queue.marks.empty() && queue.marks.front().offset <= queue.delivered_until) {
        events_.emplace_back(now, queue.marks.front().transfer, TransferEvent::Kind::buffered);
        queue.marks.pop_front();
    }
}

} // namespace vtime
