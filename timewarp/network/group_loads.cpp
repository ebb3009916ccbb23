#include "timewarp/network/group_loads.hpp"

#include <utility>

namespace vtime {
namespace {

using Ends = std::vector<GroupLoads::End>;
using Place = std::uint32_t GroupLoads::Crossing::*;

void enlist(Ends& ends, const GroupLoads::End& end, Place place) {
    end.crossing->*place = static_cast<std::uint32_t>(ends.size());
    ends.push_back(end);
}

void delist(Ends& ends, const GroupLoads::Crossing& crossing, Place place) {
    const std::uint32_t gap = crossing.*place;
    ends[gap] = ends.back();
    ends[gap].crossing->*place = gap;
    ends.pop_back();
}

Ends& list_for(GroupLoads::Link& bottleneck, const GroupLoads::Link& link) {
    return link.is_tight ? bottleneck.tight_crossed : bottleneck.slack_crossed;
}

double counted_rate(const GroupLoads::Link& bottleneck, const GroupLoads::Link& link) {
    return link.is_tight ? bottleneck.level : bottleneck.ceiling;
}

double gain_on(const GroupLoads::Link& link, double shares) {
    return link.shares > 0 && shares > link.shares ? shares / link.shares : 1;
}

std::uint64_t crossing_key(const GroupLoads::Link& bottleneck, const GroupLoads::Link& link) {
    return index_of(bottleneck.clock) << 32U | index_of(link.clock);
}

} // namespace

void GroupLoads::attach(Cohort& cohort, Link& bottleneck) {
    cohort.bottleneck = &bottleneck;
    ++bottleneck.cohorts;
    for (Hop& hop : cohort.hops) {
        hop.crossing = hop.link == &bottleneck ? nullptr : &crossing_of(bottleneck, *hop.link);
        if (hop.crossing != nullptr) {
            hop.crossing->hops.push_back(hop);
        }
        add_shares(hop, bottleneck, cohort.flows);
    }
}

void GroupLoads::detach(Cohort& cohort) {
    Link& bottleneck = *cohort.bottleneck;
    for (const Hop& hop : cohort.hops) {
        add_shares(hop, bottleneck, -static_cast<double>(cohort.flows));
        if (hop.crossing != nullptr) {
            hop.crossing->hops.erase(hop.crossing->hops.iterator_to(hop));
            if (hop.crossing->hops.empty()) {
                drop(*hop.crossing, bottleneck, *hop.link);
            }
        }
    }
    if (--bottleneck.cohorts == 0) {
        bottleneck.shares = 0; // whatever rounding has left
    }
}

void GroupLoads::add_flows(Cohort& cohort, int flows) {
    cohort.flows += flows;
    for (const Hop& hop : cohort.hops) {
        add_shares(hop, *cohort.bottleneck, flows);
    }
}

void GroupLoads::set_level(Link& link, double level) {
    const double rise = level - std::exchange(link.level, level);
    for (const End& end : link.tight_crossed) {
        add_load(*end.other, end.shares * rise, level);
    }
    link.gain = gain_of(link);
    if (level > link.ceiling || level * headroom < link.ceiling) {
        const double ceiling = level * std::sqrt(headroom);
        const double lift = ceiling - std::exchange(link.ceiling, ceiling);
        for (const End& end : link.slack_crossed) {
            add_load(*end.other, end.shares * lift, ceiling);
        }
    }
}

void GroupLoads::set_tight(Link& link, bool is_tight) {
    for (const End& end : link.crossed_by) {
        delist(list_for(*end.other, link), *end.crossing, &Crossing::place_at_bottleneck);
    }
    link.is_tight = is_tight;
    for (const End& end : link.crossed_by) {
        enlist(list_for(*end.other, link), {&link, end.shares, end.crossing},
               &Crossing::place_at_bottleneck);
    }
    recount(link);
}

void GroupLoads::recount(Link& link) {
    double load = 0;
    double highest = 0;
    for (const End& end : link.crossed_by) {
        const double rate = counted_rate(*end.other, link);
        load += end.shares * rate;
        highest = std::max(highest, rate);
    }
    link.others_load = load;
    link.others_highest = highest;
}

double GroupLoads::gain_of(const Link& link, const Link* except) {
    double gain = 1;
    for (const End& end : link.tight_crossed) {
        if (end.other != except) {
            gain = std::max(gain, gain_on(*end.other, end.shares));
        }
    }
    return gain;
}

void GroupLoads::update_gains(Link& link) {
    if (link.shares_in_gains > 0 && 2 * link.shares >= link.shares_in_gains) {
        link.shares_in_gains = std::max(link.shares_in_gains, link.shares);
        return;
    }
    link.shares_in_gains = link.shares;
    if (link.cohorts == 0) {
        return;
    }
    for (const End& end : link.crossed_by) {
        if (const double gain = gain_on(link, end.shares); gain > end.other->gain) {
            end.other->gain = gain;
            unsettle(*end.other);
        }
    }
}

GroupLoads::Crossing& GroupLoads::crossing_of(Link& bottleneck, Link& link) {
    Crossing*& crossing = by_links_[crossing_key(bottleneck, link)];
    if (crossing == nullptr) {
        if (unused_.empty()) {
            unused_.push_back(&crossings_.emplace_back());
        }
        crossing = unused_.back();
        unused_.pop_back();
        enlist(link.crossed_by, {&bottleneck, 0, crossing}, &Crossing::place_at_link);
        enlist(list_for(bottleneck, link), {&link, 0, crossing}, &Crossing::place_at_bottleneck);
    }
    return *crossing;
}

void GroupLoads::drop(Crossing& crossing, Link& bottleneck, Link& link) {
    delist(link.crossed_by, crossing, &Crossing::place_at_link);
    delist(list_for(bottleneck, link), crossing, &Crossing::place_at_bottleneck);
    by_links_.erase(crossing_key(bottleneck, link));
    unused_.push_back(&crossing);
    if (link.crossed_by.empty()) {
        recount(link);
    }
}

inline void GroupLoads::add_shares(const Hop& hop, Link& bottleneck, double flows) {
    const double shares = flows * hop.share;
    Link& link = *hop.link;
    if (hop.crossing == nullptr) {
        link.shares += shares;
        unsettle(link);
        return;
    }
    const double total = link.crossed_by[hop.crossing->place_at_link].shares += shares;
    bottleneck.gain = std::max(bottleneck.gain, gain_on(link, total));
    list_for(bottleneck, link)[hop.crossing->place_at_bottleneck].shares += shares;
    const double rate = counted_rate(bottleneck, link);
    add_load(link, shares * rate, rate);
}

inline void GroupLoads::add_load(Link& link, double load, double rate) {
    link.others_load += load;
    link.others_highest = std::max(link.others_highest, rate);
    if (link.is_tight || link.others_load > link.capacity) {
        unsettle(link);
    }
}

inline void GroupLoads::unsettle(Link& link) {
    if (!link.is_unsettled) {
        link.is_unsettled = true;
        unsettled_.push_back(&link);
    }
}

} // namespace vtime
