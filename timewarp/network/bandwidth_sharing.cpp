#include "timewarp/network/bandwidth_sharing.hpp"

#include <algorithm>
#include <utility>

namespace vtime {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();

} // namespace

// Splits what the flows that are held below the level leave, until that holds no further one.
double BandwidthSharing::level_for(double capacity, std::span<const Demand> demands) {
    double level = 0;
    for (std::size_t held_before = demands.size();;) {
        std::size_t held = 0;
        double taken = 0;
        double shares = 0;
        for (const auto [limit, share] : demands) {
            const int is_held = limit < level ? 1 : 0;
            held += is_held;
            taken += is_held * limit * share;
            shares += (1 - is_held) * share;
        }
        if (held == demands.size()) {
            return unlimited;
        }
        if (std::exchange(held_before, held) == held) {
            return level;
        }
        level = std::max(level, (capacity - taken) / shares);
    }
}

BandwidthSharing::BandwidthSharing(std::span<const Bandwidth> capacities)
    : links_(capacities.size()) {
    // More than a float rounds away.
    constexpr double margin = 1 + 1e-6;
    for (std::size_t index = 0; index < links_.size(); ++index) {
        Link& link = links_[index];
        link.level = unlimited;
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
    double rate = unlimited;
    state.uncontended = cap.bytes_per_second;
    for (const auto [crossed, share] : route) {
        const Link& link = links_[index_of(crossed)];
        rate = std::min(rate, link.level);
        state.uncontended = std::min(state.uncontended, link.capacity / share);
    }
    state.rate = rate = std::min(rate, state.uncontended);
    state.reported_rate = 0;
    state.route.clear();
    state.places.clear();
    for (const auto [crossed, share] : route) {
        Link& link = links_[index_of(crossed)];
        state.route.push_back({crossed, share});
        state.places.push_back(static_cast<std::uint32_t>(link.flows.size()));
        link.flows.push_back(flow);
        link.load += link.load_of(rate * share);
        unsettle_if_affected(crossed);
    }
    touched_.push_back(flow);
}

void BandwidthSharing::remove(FlowId flow) {
    Flow& state = flows_[index_of(flow)];
    for (std::size_t hop = 0; hop < state.route.size(); ++hop) {
        const LinkId crossed = state.route[hop].link;
        const float share = state.route[hop].share;
        Link& link = links_[index_of(crossed)];
        link.load -= link.load_of(state.rate * share);
        if (const FlowId last = link.flows.back(); last != flow) {
            Flow& moved = flows_[index_of(last)];
            const auto its_hop = std::find_if(moved.route.begin(), moved.route.end(),
                                              [&](LinkShare its) { return its.link == crossed; });
            moved.places[its_hop - moved.route.begin()] = state.places[hop];
            link.flows[state.places[hop]] = last;
        }
        link.flows.pop_back();
        unsettle_if_affected(crossed);
    }
    state.reported_rate = state.rate;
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
        link.level < unlimited || (link.load >= whole_load && link.flows.size() > 1);
    if (may_be_shared_out && !std::exchange(link.is_unsettled, true)) {
        unsettled_.push_back(id);
    }
}

void BandwidthSharing::settle(LinkId id) {
    Link& link = links_[index_of(id)];
    const std::size_t count = link.flows.size();
    demands_.clear();
    for (const FlowId flow : link.flows) {
        demands_.push_back(demand_of(flows_[index_of(flow)], id));
    }
    const double level = count > 1 ? level_for(link.capacity, demands_) : unlimited;
    if (std::exchange(link.level, level) == level) {
        return;
    }
    for (std::size_t place = 0; place < count; ++place) {
        set_rate(link.flows[place], std::min(level, demands_[place].limit));
    }
}

inline BandwidthSharing::Demand BandwidthSharing::demand_of(const Flow& flow, LinkId on) const {
    Demand demand{flow.uncontended, 1};
    for (const auto [crossed, share] : flow.route) {
        if (crossed == on) {
            demand.share = share;
        } else {
            demand.limit = std::min(demand.limit, links_[index_of(crossed)].level);
        }
    }
    return demand;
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
