// Max-min fair sharing among many flows, at a cost that hardly grows with their number.
//
// Links have levels, and are settled until none changes, as in bandwidth_sharing.hpp. But flows are
// handled in groups (group_loads.hpp), each with a service clock (service_clocks.hpp). A link
// gives its own group what the other groups leave. If one of those is then faster than its own, or
// they overload it, the fastest crossings join its group. No other rule moves a cohort.
//
// That alone is exact. But where many full links cross each other, every change would reach them
// all, if only faintly. So a link puts a correction off while it is small for the steps that it
// would take (`tolerance` in the source). Such errors do not add up, as a link always knows its
// true load. But a few flows that live on what many leave would feel them many times over, and
// there the tolerance is that much smaller.
#pragma once

#include "support/link_share.hpp"
#include "timewarp/network/fair_level.hpp"
#include "timewarp/network/group_loads.hpp"

namespace vtime {

class GroupedSharing {
public:
    // `capacities` is indexed by LinkId.
    explicit GroupedSharing(std::vector<Bandwidth> capacities);

    // It has each flow from add() until remove(), and is kept at their rates. Advance it first.
    [[nodiscard]] ServiceClocks& clocks() { return clocks_; }

    // As in BandwidthSharing. A flow that is removed must have no alarm.
    void add(FlowId flow, std::span<const LinkShare> route, Bandwidth cap);
    void remove(FlowId flow);
    void reshare();
    [[nodiscard]] std::span<const LinkShare> route(FlowId flow) const {
        return cohorts_[index_of(clocks_.cohort_of(flow))].route;
    }
    [[nodiscard]] Bandwidth uncontended(FlowId flow) const {
        return cohorts_[index_of(clocks_.cohort_of(flow))].uncontended;
    }

private:
    using Link = GroupLoads::Link;
    struct Cohort : GroupLoads::Cohort {
        std::vector<LinkShare> route;
        Bandwidth uncontended;
        std::uint64_t hash = 0;
        // A cap acts as one more link, which has room for each of the cohort's flows at that rate.
        Link* cap = nullptr;
    };

    Link& new_link();
    Link& link_at(LinkId id);
    Cohort& cohort_for(std::span<const LinkShare> route, Bandwidth cap);
    Cohort& new_cohort();
    void place(Cohort& cohort);
    void add_flows(Cohort& cohort, int flows);
    void set_level(Link& link, double level);
    void settle_bottleneck(Link& link);
    void settle_other(Link& link);
    void regroup(Link& link);

    std::vector<Bandwidth> capacities_;
    std::vector<Link*> link_by_id_; // made when first crossed
    std::deque<Link> links_;        // by ClockId
    std::deque<Cohort> cohorts_;    // by CohortId
    std::vector<Cohort*> unused_;
    // Only to find a cohort to join, so a collision does no harm.
    tsl::robin_map<std::uint64_t, Cohort*> by_hash_;
    GroupLoads loads_;
    ServiceClocks clocks_;
    // Kept for their memory.
    std::vector<Claim> claims_;
    std::vector<GroupLoads::Cohort*> joining_;
};

} // namespace vtime
