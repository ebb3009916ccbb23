#include "timewarp/network.hpp"

#include <algorithm>

namespace vtime {

Network::Network(const Fabric& fabric) : fabric_{fabric}, sharing_{fabric.capacities()} {}

std::span<const MessageId> Network::step() {
    const Instant now = next_event();
    ended_.clear();
    while (flow_ends_.earliest() == now) {
        end_flow(flow_ends_.first(), now);
    }
    while (!submitted_.empty() && submitted_.top().ready == now) {
        admit(submitted_.top(), now);
        submitted_.pop();
    }
    update_rates(now);
    return ended_;
}

Network::LaneId Network::lane_of(const Transfer& transfer) {
    return id_at<LaneId>(index_of(transfer.source) << 33U | index_of(transfer.destination) << 2U |
                         index_of(transfer.lane));
}

void Network::admit(const Transfer& transfer, Instant now) {
    const auto [lane, was_idle] = busy_lanes_.try_emplace(lane_of(transfer));
    if (was_idle) {
        start_flow(transfer, now);
    } else {
        lane->second.push_back(transfer);
    }
}

void Network::start_flow(const Transfer& transfer, Instant now) {
    const FlowId id = flows_.add({.lane = lane_of(transfer),
                                  .message = transfer.message,
                                  .since = now,
                                  .bytes_left_then = static_cast<double>(transfer.bytes),
                                  .rate = {}});
    fabric_.find_route(transfer.source, transfer.destination, route_);
    sharing_.add(id, route_);
}

void Network::end_flow(FlowId id, Instant now) {
    const auto lane = busy_lanes_.find(flows_[id].lane);
    ended_.push_back(flows_[id].message);
    flow_ends_.set(id, never);
    sharing_.remove(id);
    flows_.remove(id);
    if (lane->second.empty()) {
        busy_lanes_.erase(lane);
    } else {
        start_flow(lane->second.front(), now);
        lane->second.pop_front();
    }
}

void Network::update_rates(Instant now) {
    for (const FlowId id : sharing_.reshare()) {
        Flow& flow = flows_[id];
        flow.bytes_left_then =
            std::max(0.0, flow.bytes_left_then - flow.rate.bytes_in(now - flow.since));
        flow.since = now;
        flow.rate = sharing_.rate(id);
        flow_ends_.set(id, after(now, flow.rate.time_for(flow.bytes_left_then)));
    }
}

} // namespace vtime
