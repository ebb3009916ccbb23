#include "timewarp/network/grouped_sharing.hpp"

#include "support/seeded.hpp"

#include <bit>

namespace vtime {
namespace {

constexpr double per_step = 5e-5;
constexpr double most = 2e-3;
constexpr double move_steps = 20;
constexpr double headroom = 1.15;

double tolerance(double steps) {
    return std::min(most, 1e-12 + per_step * steps);
}

template <class Item> Item& take_free(std::deque<Item>& all, std::vector<Item*>& free) {
    if (free.empty()) {
        return all.emplace_back();
    }
    Item& item = *free.back();
    free.pop_back();
    return item;
}
template <class Item>
void enlist(std::vector<Item*>& list, Item& item, std::uint32_t Item::*place) {
    item.*place = static_cast<std::uint32_t>(list.size());
    list.push_back(&item);
}
template <class Item>
void delist(std::vector<Item*>& list, Item& item, std::uint32_t Item::*place) {
    list.back()->*place = item.*place;
    list[item.*place] = list.back();
    list.pop_back();
}
std::uint64_t key_of(ClockId a, ClockId b) {
    return scrambled(index_of(a) << 32U | index_of(b));
}

} // namespace

GroupedSharing::GroupedSharing(std::vector<Bandwidth> capacities)
    : capacities_{std::move(capacities)}, link_by_id_(capacities_.size()) {}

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

void GroupedSharing::add(FlowId flow, std::span<const LinkShare> route, Bandwidth cap) {
    double alone = unlimited_rate;
    for (const auto [link, share] : route) {
        alone = std::min(alone, capacities_[index_of(link)].bytes_per_second / share);
    }
    Cohort& cohort =
        cohort_for(route, {std::min(alone, cap.bytes_per_second)}, cap.bytes_per_second < alone);
    ++cohort.flows;
    load(cohort, 1);
    clocks_.join(flow, cohort.id);
}

void GroupedSharing::remove(FlowId flow) {
    Cohort& cohort = cohorts_[index_of(clocks_.cohort_of(flow))];
    --cohort.flows;
    load(cohort, -1);
    if (cohort.flows == 0) {
        detach(cohort);
        clocks_.close(cohort.id);
        cohort_by_key_.erase(cohort.key);
        free_cohorts_.push_back(&cohort);
    }
}

GroupedSharing::Cohort& GroupedSharing::cohort_for(std::span<const LinkShare> route,
                                                   Bandwidth uncontended, bool is_capped) {
    auto key = std::bit_cast<std::uint64_t>(uncontended.bytes_per_second);
    for (const LinkShare hop : route) {
        key = scrambled(key ^ std::bit_cast<std::uint64_t>(hop));
    }
    Cohort*& known = cohort_by_key_[key];
    if (known != nullptr && known->uncontended == uncontended &&
        std::ranges::equal(known->route, route)) {
        return *known;
    }
    const bool is_new = free_cohorts_.empty();
    Cohort& cohort = take_free(cohorts_, free_cohorts_);
    if (is_new)
        cohort.id = id_at<CohortId>(cohorts_.size() - 1);
    known = &cohort;
    cohort.key = key;
    cohort.uncontended = uncontended;
    cohort.route.assign(route.begin(), route.end());
    cohort.hops.clear();
    cohort.hops.reserve(route.size() + is_capped);
    for (const auto [link, share] : route) {
        cohort.hops.push_back({{}, &cohort, &link_at(link), share});
    }
    if (is_capped) {
        if (!cohort.cap)
            cohort.cap = &new_link();
        cohort.cap->capacity = uncontended.bytes_per_second;
        cohort.hops.push_back({{}, &cohort, cohort.cap, 1});
    }
    Link* best = nullptr;
    double lowest = unlimited_rate;
    for (const Hop& hop : cohort.hops) {
        const Link& link = *hop.link;
        const double offer =
            link.cohorts > 0
                ? link.level
                : std::max(link.others_highest, (link.capacity - link.others_load) / hop.share);
        if (offer < lowest || !best) {
            lowest = offer;
            best = hop.link;
        }
    }
    if (best->cohorts == 0) {
        set_tight(*best, true);
        set_level(*best, std::min(lowest, uncontended.bytes_per_second));
    }
    attach(cohort, *best);
    clocks_.open(cohort.id, best->clock);
    return cohort;
}

void GroupedSharing::attach(Cohort& cohort, Link& bottleneck) {
    cohort.bottleneck = &bottleneck;
    ++bottleneck.cohorts;
    for (Hop& hop : cohort.hops) {
        hop.crossing = nullptr;
        if (hop.link == &bottleneck)
            continue;
        Crossing*& crossing = crossing_by_key_[key_of(bottleneck.clock, hop.link->clock)];
        if (crossing == nullptr) {
            crossing = &take_free(crossings_, free_crossings_);
            crossing->bottleneck = &bottleneck;
            crossing->link = hop.link;
            crossing->shares = 0;
            enlist(hop.link->others, *crossing, &Crossing::place_at_link);
            enlist(bottleneck.crossed[hop.link->is_tight], *crossing,
                   &Crossing::place_at_bottleneck);
        }
        hop.crossing = crossing;
        crossing->hops.push_back(hop);
    }
}

void GroupedSharing::detach(Cohort& cohort) {
    Link& bottleneck = *cohort.bottleneck;
    if (--bottleneck.cohorts == 0)
        bottleneck.own_shares = 0;
    for (Hop& hop : cohort.hops) {
        Crossing* const crossing = hop.crossing;
        if (crossing == nullptr)
            continue;
        crossing->hops.erase(crossing->hops.iterator_to(hop));
        if (crossing->hops.empty()) {
            delist(hop.link->others, *crossing, &Crossing::place_at_link);
            delist(bottleneck.crossed[hop.link->is_tight], *crossing,
                   &Crossing::place_at_bottleneck);
            crossing_by_key_.erase(key_of(bottleneck.clock, hop.link->clock));
            free_crossings_.push_back(crossing);
            if (hop.link->others.empty())
                hop.link->others_load = hop.link->others_highest = 0;
        }
    }
}

void GroupedSharing::load(Cohort& cohort, double flows) {
    Link& bottleneck = *cohort.bottleneck;
    if (cohort.cap)
        cohort.cap->capacity = cohort.flows * cohort.uncontended.bytes_per_second;
    for (const Hop& hop : cohort.hops) {
        const double shares = flows * hop.share;
        if (hop.crossing == nullptr) {
            bottleneck.own_shares += shares;
            unsettle(bottleneck);
        } else {
            hop.crossing->shares += shares;
            const double rate = hop.link->is_tight ? bottleneck.level : bottleneck.ceiling;
            add_load(*hop.link, shares * rate, rate);
        }
    }
}

inline void GroupedSharing::add_load(Link& link, double load, double rate) {
    link.others_load += load;
    link.others_highest = std::max(link.others_highest, rate);
    if (link.is_tight || link.others_load > link.capacity)
        unsettle(link);
}

inline void GroupedSharing::unsettle(Link& link) {
    if (!std::exchange(link.is_unsettled, true)) {
        unsettled_.push_back(&link);
    }
}

void GroupedSharing::set_tight(Link& link, bool is_tight) {
    if (link.is_tight == is_tight)
        return;
    link.others_load = link.others_highest = 0;

    for (Crossing* const crossing : link.others) {
        Link& bottleneck = *crossing->bottleneck;
        delist(bottleneck.crossed[link.is_tight], *crossing, &Crossing::place_at_bottleneck);
        enlist(bottleneck.crossed[is_tight], *crossing, &Crossing::place_at_bottleneck);
        const double rate = is_tight ? bottleneck.level : bottleneck.ceiling;
        link.others_load += crossing->shares * rate;
        link.others_highest = std::max(link.others_highest, rate);
    }
    link.is_tight = is_tight;
}

void GroupedSharing::set_level(Link& link, double level) {
    const double rise = level - std::exchange(link.level, level);
    clocks_.set_rate(link.clock, {level});

    for (const Crossing* crossing : link.crossed[1]) {
        add_load(*crossing->link, crossing->shares * rise, level);
    }
    if (level > link.ceiling || level * headroom * headroom < link.ceiling) {
        const double lift = level * headroom - std::exchange(link.ceiling, level * headroom);

        for (const Crossing* crossing : link.crossed[0]) {
            add_load(*crossing->link, crossing->shares * lift, link.ceiling);
        }
    }
}

void GroupedSharing::reshare() {
    for (std::size_t next = 0; next < unsettled_.size(); ++next) {
        Link& link = *unsettled_[next];
        settle(link);
        link.is_unsettled = false;
    }
    unsettled_.clear();
}

void GroupedSharing::settle(Link& link) {

    const double spare = link.capacity - link.others_load;
    if (link.cohorts == 0) {
        if (link.others.empty()) {
            link.is_tight = false;
            return;
        }
        if (!link.is_tight) {
            set_tight(link, true);
            settle(link);
            return;
        }
        if (link.others_load * 1.4 < link.capacity) {
            set_tight(link, false);
            return;
        }
        const auto others = static_cast<double>(link.others.size());
        if (-spare * others > tolerance(others) * link.capacity)
            regroup(link);
        return;
    }
    const double level = spare / link.own_shares;
    const double steps = link.crossed[1].size();
    if (link.others_highest <= level) {
        if (std::abs(level - link.level) > tolerance(steps) * level)
            set_level(link, level);
    } else if (std::max(link.others_highest - link.level, link.level - level) >
               tolerance(steps + link.others.size()) * link.level) {
        regroup(link);
    }
}

void GroupedSharing::regroup(Link& link) {
    claims_.clear();
    link.others_load = 0;

    for (const Crossing* crossing : link.others) {
        claims_.push_back({crossing->bottleneck->level, crossing->shares});
        link.others_load += crossing->shares * crossing->bottleneck->level;
    }
    if (link.cohorts > 0)
        claims_.push_back({2 * link.capacity / link.own_shares, link.own_shares});
    const double level = fair_level(link.capacity, claims_);
    taken_.clear();
    double highest = 0;
    for (std::size_t i = 0; i < link.others.size(); ++i) {
        const double rate = claims_[i].limit;
        if (rate > level &&
            rate > level * (1 + tolerance(move_steps * link.others[i]->hops.size()))) {
            for (const Hop& hop : link.others[i]->hops)
                taken_.push_back(hop.cohort);
        } else {
            highest = std::max(highest, rate);
        }
    }
    if (!taken_.empty() || (link.cohorts > 0 && std::abs(level - link.level) >
                                                    tolerance(link.crossed[1].size()) * level))
        set_level(link, level);
    for (Cohort* const cohort : taken_) {

        load(*cohort, -static_cast<double>(cohort->flows));
        detach(*cohort);
        attach(*cohort, link);
        load(*cohort, cohort->flows);
        clocks_.move(cohort->id, link.clock);
    }
    link.others_highest = highest;
}

} // namespace vtime
