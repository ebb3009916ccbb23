#include "timewarp/network/bandwidth_sharing.hpp"

#include <algorithm>
#include <utility>

namespace vtime {

BandwidthSharing::BandwidthSharing(std::span<const Bandwidth> capacities)
    : links_(capacities.size()) {
    // More than a float rounds away.
    constexpr double margin = 1 + 1e-6;
    for (std::size_t index = 0; index < links_.size(); ++index) {
        Link& link = links_[index];
        link.level = unlimited_rate;
        link.capacity = capacities[index].bytes_per_second;
        link.load_per_rate =
            link.capacity > 0 ? static_cast<float>(margin * whole_load / link.capacity) : 0;
    }
}

void BandwidthSharing::add(FlowId flow, std::span<const LinkShare> route, Bandwidth cap) {
    if (index_of(flow) >= flows_.size()) {
        flows_.resize(index_of(flow) + 1);
    }
    Flow& state = flows_[index_of(flow)];
    double rate = unlimited_rate;
    state.uncontended = cap.bytes_per_second;
    for (const auto [crossed, share] : route) {
        const Link& link = links_[index_of(crossed)];
        rate = std::min(rate, link.level);
        state.uncontended = std::min(state.uncontended, link.capacity / share);
    }
    state.rate = rate = std::min(rate, state.uncontended);
    state.reported_rate = 0;
    state.route.resize(route.size(), boost::container::default_init);
    state.places.resize(route.size(), boost::container::default_init);
    LinkShare* hop = state.route.data();
    std::uint32_t* place = state.places.data();
    for (const auto [crossed, share] : route) {
        Link& link = links_[index_of(crossed)];
        *hop++ = {crossed, share};
        *place++ = static_cast<std::uint32_t>(link.flows.size());
        link.flows.push_back(flow);
        link.load += link.load_of(rate * share);
        unsettle_if_affected(crossed);
    }
    touched_.push_back(flow);
    ++flow_count_;
    visits_left_ += visits_per_flow;
}

void BandwidthSharing::remove(FlowId flow) {
    Flow& state = flows_[index_of(flow)];
    const std::uint32_t* places = state.places.data();
    for (const LinkShare hop : state.route) {
        const std::uint32_t place = *places++;
        Link& link = links_[index_of(hop.link)];
        link.load -= link.load_of(state.rate * hop.share);
        if (const FlowId last = link.flows.back(); last != flow) {
            Flow& moved = flows_[index_of(last)];
            const auto its_hop = std::find_if(moved.route.begin(), moved.route.end(),
                                              [&](LinkShare its) { return its.link == hop.link; });
            moved.places[its_hop - moved.route.begin()] = place;
            link.flows[place] = last;
        }
        link.flows.pop_back();
        unsettle_if_affected(hop.link);
    }
    state.reported_rate = state.rate;
    if (--flow_count_ == 0) {
        visits_left_ = spare_visits;
    }
}

std::span<const FlowId> BandwidthSharing::reshare() {
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows as it is walked
    for (std::size_t next = 0; next < unsettled_.size(); ++next) {
        const LinkId id = unsettled_[next];
        settle(id);
        links_[index_of(id)].is_unsettled = false;
    }
    unsettled_.clear();
    changed_.clear();
    for (const FlowId id : touched_) {
        Flow& flow = flows_[index_of(id)];
        if (std::exchange(flow.reported_rate, flow.rate) != flow.rate) {
            changed_.push_back(id);
        }
    }
    touched_.clear();
    return changed_;
}

[[gnu::always_inline]] inline void BandwidthSharing::unsettle_if_affected(LinkId id) {
    Link& link = links_[index_of(id)];
    const bool may_be_shared_out =
        link.level < unlimited_rate || (link.load >= whole_load && link.flows.size() > 1);
    if (may_be_shared_out && !std::exchange(link.is_unsettled, true)) {
        unsettled_.push_back(id);
    }
}

[[gnu::noinline]] void BandwidthSharing::settle(LinkId id) {
    Link& link = links_[index_of(id)];
    const std::size_t count = link.flows.size();
    visits_left_ = std::min(visits_left_, spare_visits + visits_per_flow * flow_count_) -
                   std::ssize(link.flows);
    if (claims_.size() < count) {
        claims_.resize(count);
    }
    for (std::size_t place = 0; place < count; ++place) {
        claims_[place] = claim_of(flows_[index_of(link.flows[place])], id);
    }
    const double level =
        count > 1 ? fair_level(link.capacity, {claims_.data(), count}) : unlimited_rate;
    if (std::exchange(link.level, level) == level) {
        return;
    }
    for (std::size_t place = 0; place < count; ++place) {
        set_rate(link.flows[place], std::min(level, claims_[place].limit));
    }
}

inline Claim BandwidthSharing::claim_of(const Flow& flow, LinkId on) const {
    // Held down elsewhere, so its rate is its limit.
    if (flow.rate < links_[index_of(on)].level) {
        const LinkShare* hop = flow.route.data();
        while (hop->link != on) {
            ++hop;
        }
        return {flow.rate, hop->share};
    }
    Claim claim{flow.uncontended, 1};
    for (const auto [crossed, share] : flow.route) {
        if (crossed == on) {
            claim.share = share;
        } else {
            claim.limit = std::min(claim.limit, links_[index_of(crossed)].level);
        }
    }
    return claim;
}

inline void BandwidthSharing::set_rate(FlowId id, double rate) {
    Flow& flow = flows_[index_of(id)];
    const double before = std::exchange(flow.rate, rate);
    if (before == rate) {
        return;
    }
    if (before == flow.reported_rate) {
        touched_.push_back(id);
    }
    for (const auto [crossed, share] : flow.route) {
        Link& link = links_[index_of(crossed)];
        link.load += link.load_of(rate * share) - link.load_of(before * share);
        unsettle_if_affected(crossed);
    }
}

} // namespace vtime
