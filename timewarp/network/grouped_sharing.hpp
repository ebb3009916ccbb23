// Max-min fair sharing, with the flows of each bottleneck as one group.
#pragma once

#include "support/link_share.hpp"
#include "timewarp/network/fair_level.hpp"
#include "timewarp/network/service_clocks.hpp"

#include <boost/intrusive/list.hpp>
#include <tsl/robin_map.h>

#include <array>

namespace vtime {

class GroupedSharing {
public:
    // `capacities` is indexed by LinkId.
    explicit GroupedSharing(std::vector<Bandwidth> capacities);

    // It is kept at the flows' rates.
    [[nodiscard]] ServiceClocks& clocks() { return clocks_; }

    // As in BandwidthSharing.
    void add(FlowId flow, std::span<const LinkShare> route, Bandwidth cap);
    void remove(FlowId flow);
    void reshare();
    [[nodiscard]] std::span<const LinkShare> route(FlowId flow) const {
        return cohort_of(flow).route;
    }
    [[nodiscard]] Bandwidth uncontended(FlowId flow) const { return cohort_of(flow).uncontended; }

private:
    struct Link;
    struct Cohort;
    struct Crossing;

    struct Hop : boost::intrusive::list_base_hook<
                     boost::intrusive::link_mode<boost::intrusive::normal_link>> {
        Cohort* cohort = nullptr;
        Link* link = nullptr;
        double share = 0;
        Crossing* crossing = nullptr; // none at the bottleneck
    };
    struct Cohort {
        CohortId id{};
        std::uint32_t flows = 0;
        Link* bottleneck = nullptr;
        std::vector<Hop> hops;
        std::vector<LinkShare> route;
        Bandwidth uncontended;
        std::uint64_t key = 0;
        Link* cap = nullptr;
    };
    struct Crossing {
        Link* bottleneck = nullptr;
        Link* link = nullptr;
        double shares = 0;
        std::uint32_t place_at_bottleneck = 0;
        std::uint32_t place_at_link = 0;
        boost::intrusive::list<Hop> hops;
    };
    struct Link {
        double capacity = 0;
        double level = 0;
        double own_shares = 0;
        double others_load = 0;
        double others_highest = 0;
        double ceiling = 0;
        std::uint32_t cohorts = 0;
        ClockId clock{};
        bool is_tight = false;
        bool is_unsettled = false;
        std::vector<Crossing*> others;
        std::array<std::vector<Crossing*>, 2> crossed; // by is_tight
    };

    [[nodiscard]] const Cohort& cohort_of(FlowId flow) const {
        return cohorts_[index_of(clocks_.cohort_of(flow))];
    }
    Link& link_at(LinkId id);
    Link& new_link();
    Cohort& cohort_for(std::span<const LinkShare> route, Bandwidth uncontended, bool is_capped);
    void attach(Cohort& cohort, Link& bottleneck);
    void detach(Cohort& cohort);
    void load(Cohort& cohort, double flows);
    void add_load(Link& link, double load, double rate);
    void unsettle(Link& link);
    void set_tight(Link& link, bool is_tight);
    void set_level(Link& link, double level);
    void settle(Link& link);
    void regroup(Link& link);

    std::vector<Bandwidth> capacities_;
    ServiceClocks clocks_;
    std::vector<Link*> link_by_id_;
    std::deque<Link> links_;
    std::deque<Cohort> cohorts_;
    std::vector<Cohort*> free_cohorts_;
    tsl::robin_map<std::uint64_t, Cohort*> cohort_by_key_;
    std::deque<Crossing> crossings_;
    std::vector<Crossing*> free_crossings_;
    tsl::robin_map<std::uint64_t, Crossing*> crossing_by_key_;
    std::vector<Link*> unsettled_;
    std::vector<Claim> claims_;
    std::vector<Cohort*> taken_;
};

} // namespace vtime
