// Max-min fair sharing of links among flows, exactly and flow by flow.
//
// Rates are max-min fair when none can rise without lowering one that is no higher. Give each link
// a level, which no flow on it may exceed, and let each flow run at the lowest level on its route.
// Seen from one link, a flow has a limit: the lowest level elsewhere. The link is settled if its
// level is the least at which its flows, each held to its limit, fill it; or infinite, if they
// cannot. When all are settled, every flow is among the fastest on some full link, and that is
// max-min fairness.
//
// A level depends only on the limits below it, and those are its flows' rates. So a settled link
// stays settled until one of its flows comes, goes or changes its rate, and a change is followed
// only as far as rates change.
//
// Settling links in any order comes to an end. A limit can only raise a level above an even split,
// so once every link has been settled, none is below the least even split, and the link that has
// that one keeps it. Its flows' rates are then fixed, and the same holds for what they leave.
#pragma once

#include "support/link_share.hpp"
#include "support/quantity.hpp"
#include "timewarp/network/fair_level.hpp"

#include <boost/container/small_vector.hpp>

#include <span>
#include <vector>

namespace vtime {

class BandwidthSharing {
public:
    static constexpr Bandwidth no_cap{unlimited_rate};

    // `capacities` is indexed by LinkId.
    explicit BandwidthSharing(std::span<const Bandwidth> capacities);

    // The caller numbers the flows, densely. A route has at least one link, and none twice.
    void add(FlowId flow, std::span<const LinkShare> route, Bandwidth cap = no_cap);
    void remove(FlowId flow);

    // Whether reshare() has nothing to do.
    [[nodiscard]] bool is_settled() const { return touched_.empty() && unsettled_.empty(); }
    // Brings the rates up to date. Returns the flows whose rate changed, until the next call.
    std::span<const FlowId> reshare();

    [[nodiscard]] Bandwidth rate(FlowId flow) const { return {flows_[index_of(flow)].rate}; }
    [[nodiscard]] std::span<const LinkShare> route(FlowId flow) const {
        const auto& route = flows_[index_of(flow)].route;
        return {route.data(), route.size()};
    }
    // The rate that the flow would have alone on its links.
    [[nodiscard]] Bandwidth uncontended(FlowId flow) const {
        return {flows_[index_of(flow)].uncontended};
    }

    // Whether changes have lately visited so many flows that GroupedSharing would be quicker.
    [[nodiscard]] bool is_overworked() const { return visits_left_ < 0; }

private:
    // Each new flow earns some visits. The spare ones see a few hundred flows through.
    static constexpr std::int64_t visits_per_flow = 256;
    static constexpr std::int64_t spare_visits = 200'000;

    // Parts of a link's capacity. Whole numbers, so that a running sum does not drift.
    using Load = std::int64_t;
    static constexpr Load whole_load = Load{1} << 32U;

    struct alignas(64) Link {
        double capacity = 0;
        double level = 0;
        Load load = 0; // at least that of its flows: with room to spare, they need no look
        float load_per_rate = 0;
        bool is_unsettled = false;
        boost::container::small_vector<FlowId, 2> flows; // so that a link fills one cache line

        [[nodiscard]] Load load_of(double rate) const {
            return static_cast<Load>(rate * load_per_rate) + 1;
        }
    };
    // NOLINTNEXTLINE(bugprone-exception-escape): moving a small_vector never allocates
    struct Flow {
        double rate = 0;
        double reported_rate = 0;
        double uncontended = 0;
        boost::container::small_vector<LinkShare, 6> route;
        boost::container::small_vector<std::uint32_t, 6> places; // among each link's flows
    };

    void unsettle_if_affected(LinkId id);
    void settle(LinkId id);
    [[nodiscard]] Claim claim_of(const Flow& flow, LinkId on) const;
    void set_rate(FlowId id, double rate);

    std::vector<Link> links_;
    std::vector<Flow> flows_;
    std::vector<LinkId> unsettled_;
    std::vector<Claim> claims_; // of one link's flows
    std::vector<FlowId> touched_;
    std::vector<FlowId> changed_;
    std::int64_t flow_count_ = 0;
    std::int64_t visits_left_ = spare_visits;
};

} // namespace vtime
