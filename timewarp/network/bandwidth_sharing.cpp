#include "timewarp/network/bandwidth_sharing.hpp"

#include <algorithm>
#include <utility>

namespace vtime {
namespace {

// Splits what the flows that are held below the level leave, until that holds no further one.
double level_for(double capacity, std::span<const double> limits) {
    double level = capacity / static_cast<double>(limits.size());
    for (std::size_t held_before = 0;;) {
        std::size_t held = 0;
        double taken = 0;
        for (const double limit : limits) {
            const int is_held = limit < level ? 1 : 0;
            held += is_held;
            taken += is_held * limit;
        }
        if (held == limits.size()) {
            return capacity;
        }
        if (std::exchange(held_before, held) == held) {
            return level;
        }
        level = std::max(level, (capacity - taken) / static_cast<double>(limits.size() - held));
    }
}

} // namespace

BandwidthSharing::BandwidthSharing(std::span<const Bandwidth> capacities)
    : links_(capacities.size()) {
    // More than a float rounds away.
    constexpr double margin = 1 + 1e-6;
    for (std::size_t index = 0; index < links_.size(); ++index) {
        Link& link = links_[index];
        link.level = link.capacity = capacities[index].bytes_per_second;
        link.load_per_rate =
            link.capacity > 0 ? static_cast<float>(margin * whole_load / link.capacity) : 0;
    }
}

void BandwidthSharing::add(FlowId flow, std::span<const LinkId> route, Bandwidth cap) {
    if (index_of(flow) >= flows_.size()) {
        flows_.resize(index_of(flow) + 1);
    }
    Flow& state = flows_[index_of(flow)];
    double rate = cap.bytes_per_second;
    for (const LinkId crossed : route) {
        rate = std::min(rate, links_[index_of(crossed)].level);
    }
    state.rate = rate;
    state.uncontended = state.cap = cap.bytes_per_second;
    state.reported_rate = 0;
    state.route.clear();
    state.places.clear();
    for (const LinkId crossed : route) {
        Link& link = links_[index_of(crossed)];
        state.uncontended = std::min(state.uncontended, link.capacity);
        state.route.push_back(crossed);
        state.places.push_back(static_cast<std::uint32_t>(link.flows.size()));
        link.flows.push_back(flow);
        link.load += link.load_of(rate);
        unsettle_if_affected(crossed);
    }
    touched_.push_back(flow);
}

void BandwidthSharing::remove(FlowId flow) {
    Flow& state = flows_[index_of(flow)];
    for (std::size_t hop = 0; hop < state.route.size(); ++hop) {
        const LinkId crossed = state.route[hop];
        Link& link = links_[index_of(crossed)];
        link.load -= link.load_of(state.rate);
        if (const FlowId last = link.flows.back(); last != flow) {
            Flow& moved = flows_[index_of(last)];
            const auto its_hop = std::find(moved.route.begin(), moved.route.end(), crossed);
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
        link.level < link.capacity || (link.load >= whole_load && link.flows.size() > 1);
    if (may_be_shared_out && !std::exchange(link.is_unsettled, true)) {
        unsettled_.push_back(id);
    }
}

void BandwidthSharing::settle(LinkId id) {
    Link& link = links_[index_of(id)];
    const std::size_t count = link.flows.size();
    if (limits_.size() < count) {
        limits_.resize(count);
    }
    for (std::size_t place = 0; place < count; ++place) {
        const Flow& flow = flows_[index_of(link.flows[place])];
        limits_[place] = flow.rate < link.level ? flow.rate : limit_of(flow, id);
    }
    const double level =
        count > 1 ? level_for(link.capacity, {limits_.data(), count}) : link.capacity;
    if (std::exchange(link.level, level) == level) {
        return;
    }
    for (std::size_t place = 0; place < count; ++place) {
        set_rate(link.flows[place], std::min(level, limits_[place]));
    }
}

// No higher than the capacity, so that it is finite.
inline double BandwidthSharing::limit_of(const Flow& flow, LinkId seen_from) const {
    double limit = flow.cap;
    for (const LinkId crossed : flow.route) {
        const Link& link = links_[index_of(crossed)];
        limit = std::min(limit, *(crossed == seen_from ? &link.capacity : &link.level));
    }
    return limit;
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
    for (const LinkId crossed : flow.route) {
        Link& link = links_[index_of(crossed)];
        link.load += link.load_of(rate) - link.load_of(before);
        unsettle_if_affected(crossed);
    }
}

} // namespace vtime
