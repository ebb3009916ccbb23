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
        if (packet.hop < packet.lane->route.size()) {
            cross_link(packet);
        } else {
            deliver(packet);
        }
    }
}

void LinkQueues::admit(const Transfer& transfer, Instant now) {
    const auto [entry, was_idle] = busy_lanes_.try_emplace(transfer.lane_id());
    BusyLane& lane = entry->second;
    if (was_idle) {
        fabric_.find_route(transfer.source, transfer.destination, lane.route);
        if (nic_.ack_share > 0) {
            fabric_.find_route(transfer.destination, transfer.source, lane.route_back);
        }
        if (nic_.flow_bandwidth) {
            lane.cap = Link{*nic_.flow_bandwidth};
        }
    }
    const bool was_all_cut = was_idle || lane.cutting == lane.ends.end();
    lane.add(transfer, send_buffer_);
    // An empty transfer ends with the one before it, if there is one.
    if (was_idle || (was_all_cut && lane.ends.back().transfer.bytes > 0)) {
        lane.cutting = std::prev(lane.ends.end());
    }
    report_marks(lane, now);
    fill_queue(lane, now);
}

void LinkQueues::fill_queue(BusyLane& lane, Instant now) {
    const auto window = static_cast<double>(*nic_.queue);
    while (lane.cutting != lane.ends.end() && lane.queued_until - lane.delivered_until < window) {
        const double place =
            std::min(lane.cutting->place, lane.queued_until + static_cast<double>(nic_.packet));
        Packet packet{.at = now,
                      .earliest_end = now,
                      .lane = &lane,
                      .bytes = place - lane.queued_until,
                      .place = place};
        lane.queued_until = place;
        while (lane.cutting != lane.ends.end() && lane.cutting->place <= place) {
            ++lane.cutting;
        }
        if (lane.cap) {
            packet.at = lane.cap->serve(packet.bytes, now);
            packet.earliest_end = lane.cap->paid_until;
        }
        packet.turn = turns_++;
        packets_.push(packet);
    }
}

void LinkQueues::cross_link(Packet packet) {
    Link& link = links_[index_of(packet.lane->route[packet.hop++])];
    packet.at = link.serve(packet.bytes, packet.at);
    packet.earliest_end = std::max({packet.earliest_end, link.paid_until, packet.at});
    if (packet.hop == packet.lane->route.size()) {
        packet.at = packet.earliest_end;
    }
    packet.turn = turns_++;
    packets_.push(packet);
}

void LinkQueues::deliver(const Packet& packet) {
    BusyLane& lane = *packet.lane;
    lane.delivered_until = packet.place;
    for (const LinkId link : lane.route_back) {
        links_[index_of(link)].serve(nic_.ack_share * packet.bytes, packet.at);
    }
    report_marks(lane, packet.at);
    while (!lane.ends.empty() && lane.ends.front().place <= packet.place) {
        events_.emplace_back(packet.at, lane.ends.front().transfer, TransferEvent::Kind::ended);
        lane.ends.pop_front();
    }
    if (lane.ends.empty()) {
        busy_lanes_.erase(events_.back().transfer.lane_id());
    } else {
        fill_queue(lane, packet.at);
    }
}

void LinkQueues::report_marks(BusyLane& lane, Instant now) {
    while (!lane.marks.empty() && lane.marks.front().place <= lane.delivered_until) {
        events_.emplace_back(now, lane.marks.front().transfer, TransferEvent::Kind::buffered);
        lane.marks.pop_front();
    }
}

} // namespace vtime
