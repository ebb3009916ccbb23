#include "timewarp/network/grouped_sharing.hpp"

#include "support/seeded.hpp"

#include <bit>

namespace vtime {
namespace {

// The relative error of a rate that is not worth so many steps, if others would feel it `gain`
// times over. A step is a look at one crossing.
double tolerance(std::size_t steps, double gain = 1) {
    constexpr double rounding = 1e-10;
    constexpr std::size_t free_steps = 8;
    constexpr double most = 1e-3;
    return rounding + (steps <= free_steps ? 0 : most / gain);
}

// Whether the cohorts of `end` are so much faster than `link` allows that they must join its group.
bool must_join(const GroupLoads::End& end, const GroupLoads::Link& link, double level) {
    const GroupLoads::Link& from = *end.other;
    if (from.level <= level) {
        return false;
    }
    const double excess = from.level / level - 1;
    const std::size_t cohorts = end.crossing->hops.size();
    const std::size_t steps = cohorts * link.crossed_by.size(); // as others may follow
    // Those that stay behind would get what these give up.
    const double gain = from.cohorts > cohorts ? end.shares / (from.shares - end.shares) : 1;
    return excess > tolerance(steps, std::max(gain, 1.0)) ||
           (excess > tolerance(steps, from.gain) &&
            excess > tolerance(steps, GroupLoads::gain_of(from, &link)));
}

bool is_off(const GroupLoads::Link& link, double fair) {
    return std::abs(fair - link.level) > tolerance(link.tight_crossed.size(), link.gain) * fair;
}

} // namespace

GroupedSharing::GroupedSharing(std::vector<Bandwidth> capacities)
    : capacities_{std::move(capacities)}, link_by_id_(capacities_.size()) {}

void GroupedSharing::add(FlowId flow, std::span<const LinkShare> route, Bandwidth cap) {
    Cohort& cohort = cohort_for(route, cap);
    add_flows(cohort, 1);
    clocks_.join(flow, cohort.id);
}

void GroupedSharing::remove(FlowId flow) {
    Cohort& cohort = cohorts_[index_of(clocks_.cohort_of(flow))];
    add_flows(cohort, -1);
    if (cohort.flows == 0) {
        loads_.detach(cohort);
        clocks_.close(cohort.id);
        by_hash_.erase(cohort.hash);
        unused_.push_back(&cohort);
    }
}

void GroupedSharing::reshare() {
    loads_.settle_all([this](Link& link) {
        if (link.cohorts > 0) {
            settle_bottleneck(link);
        } else {
            settle_other(link);
        }
        loads_.update_gains(link);
    });
}

GroupedSharing::Link& GroupedSharing::new_link() {
    Link& link = links_.emplace_back();
    link.clock = id_at<ClockId>(links_.size() - 1);
    return link;
}

GroupedSharing::Link& GroupedSharing::link_at(LinkId id) {
    Link*& link = link_by_id_[index_of(id)];
    if (link == nullptr) {
        link = &new_link();
        link->capacity = capacities_[index_of(id)].bytes_per_second;
    }
    return *link;
}

GroupedSharing::Cohort& GroupedSharing::cohort_for(std::span<const LinkShare> route,
                                                   Bandwidth cap) {
    double links_allow = unlimited_rate;
    std::uint64_t hash = 0;
    for (const LinkShare hop : route) {
        links_allow =
            std::min(links_allow, capacities_[index_of(hop.link)].bytes_per_second / hop.share);
        hash = scrambled(hash ^ std::bit_cast<std::uint64_t>(hop));
    }
    const Bandwidth uncontended{std::min(links_allow, cap.bytes_per_second)};
    Cohort*& known = by_hash_[hash];
    if (known != nullptr && known->uncontended == uncontended &&
        std::ranges::equal(known->route, route)) {
        return *known;
    }
    Cohort& cohort = new_cohort();
    known = &cohort;
    cohort.route.assign(route.begin(), route.end());
    cohort.uncontended = uncontended;
    cohort.hash = hash;
    const bool is_capped = cap.bytes_per_second < links_allow;
    cohort.hops.clear();
    cohort.hops.reserve(route.size() + (is_capped ? 1 : 0));
    for (const auto [link, share] : route) {
        cohort.hops.push_back({{}, &cohort, &link_at(link), share});
    }
    if (is_capped) {
        if (cohort.cap == nullptr) {
            cohort.cap = &new_link();
        }
        cohort.cap->capacity = cap.bytes_per_second;
        cohort.hops.push_back({{}, &cohort, cohort.cap, 1});
    }
    place(cohort);
    return cohort;
}

GroupedSharing::Cohort& GroupedSharing::new_cohort() {
    if (unused_.empty()) {
        Cohort& cohort = cohorts_.emplace_back();
        cohort.id = id_at<CohortId>(cohorts_.size() - 1);
        return cohort;
    }
    Cohort& cohort = *unused_.back();
    unused_.pop_back();
    return cohort;
}

// Any link would do, but the likeliest bottleneck saves a move.
void GroupedSharing::place(Cohort& cohort) {
    const auto offer = [](const GroupLoads::Hop& hop) {
        const Link& link = *hop.link;
        return link.cohorts > 0
                   ? link.level
                   : std::max(link.others_highest, (link.capacity - link.others_load) / hop.share);
    };
    const GroupLoads::Hop& lowest = *std::ranges::min_element(cohort.hops, {}, offer);
    Link& link = *lowest.link;
    if (link.cohorts == 0) {
        set_level(link, offer(lowest));
    }
    if (!link.is_tight) {
        GroupLoads::set_tight(link, true);
    }
    loads_.attach(cohort, link);
    clocks_.open(cohort.id, link.clock);
}

void GroupedSharing::add_flows(Cohort& cohort, int flows) {
    if (cohort.cap != nullptr) {
        cohort.cap->capacity = (cohort.flows + flows) * cohort.uncontended.bytes_per_second;
    }
    loads_.add_flows(cohort, flows);
}

void GroupedSharing::set_level(Link& link, double level) {
    loads_.set_level(link, level);
    clocks_.set_rate(link.clock, {level});
}

void GroupedSharing::settle_bottleneck(Link& link) {
    // The fair level is this, or else between this and the highest of the others.
    const double left = (link.capacity - link.others_load) / link.shares;
    if (link.others_highest <= left) {
        if (is_off(link, left)) {
            set_level(link, left);
        }
    } else if (std::max(link.others_highest - link.level, link.level - left) >
               tolerance(link.crossed_by.size(), link.gain) * link.level) {
        regroup(link);
    }
}

void GroupedSharing::settle_other(Link& link) {
    // With room to spare, so that it does not go back and forth.
    constexpr double slack_below = 0.95 / GroupLoads::headroom;
    // A rate so far above the capacity has cost the sum its precision.
    constexpr double absurd = 1e6;
    if (!link.is_tight) {
        GroupLoads::set_tight(link, true);
    } else if (link.others_highest > absurd * link.capacity) {
        GroupLoads::recount(link);
    }
    if (link.others_load <= slack_below * link.capacity) {
        GroupLoads::set_tight(link, false);
        return;
    }
    // One flow, or one crossing, might have to give up all of the overload.
    const std::size_t crossings = link.crossed_by.size();
    const double least_load =
        std::min(link.others_highest, link.capacity / static_cast<double>(crossings));
    if (link.others_load - link.capacity > tolerance(crossings) * least_load) {
        regroup(link);
    }
}

void GroupedSharing::regroup(Link& link) {
    claims_.clear();
    for (const GroupLoads::End& end : link.crossed_by) {
        claims_.push_back({end.other->level, end.shares});
    }
    if (link.cohorts > 0) {
        // Nothing holds its own group back. Any limit that it cannot reach says so.
        claims_.push_back({2 * link.capacity / link.shares, link.shares});
    }
    const double level = fair_level(link.capacity, claims_);
    joining_.clear();
    for (const GroupLoads::End& end : link.crossed_by) {
        if (must_join(end, link, level)) {
            for (const GroupLoads::Hop& hop : end.crossing->hops) {
                joining_.push_back(hop.cohort);
            }
        }
    }
    if (!joining_.empty() || (link.cohorts > 0 && is_off(link, level))) {
        set_level(link, level);
    }
    for (GroupLoads::Cohort* const cohort : joining_) {
        loads_.detach(*cohort);
        loads_.attach(*cohort, link);
        clocks_.move(cohort->id, link.clock);
    }
    GroupLoads::recount(link);
}

} // namespace vtime
