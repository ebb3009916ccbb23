// What each group of flows puts on each link, kept up to date without a visit to any flow.
//
// A *cohort* is the flows that have the same route. It runs at the level of one of its links, its
// bottleneck, and the cohorts of one bottleneck are a *group*. All of a group that crosses one
// other link is a *crossing*, so a new level costs a step for each crossing.
//
// Most links are far from full, and need not know. Such a *slack* link counts each group at a
// ceiling somewhat above its level, which seldom changes. A *tight* link counts the level itself.
#pragma once

#include "timewarp/network/service_clocks.hpp"

#include <boost/intrusive/list.hpp>
#include <tsl/robin_map.h>

namespace vtime {

class GroupLoads {
public:
    // A ceiling is at most this many times its level.
    static constexpr double headroom = 1.32;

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
    };
    struct Crossing {
        boost::intrusive::list<Hop> hops;
        std::uint32_t place_at_bottleneck = 0;
        std::uint32_t place_at_link = 0;
    };
    // A crossing as either of its two links lists it. Both have the shares, so that walking a list
    // waits for no other memory.
    struct End {
        Link* other = nullptr;
        double shares = 0;
        Crossing* crossing = nullptr;
    };
    struct Link {
        // Of the groups that cross it. The highest may have fallen since the last recount().
        double others_load = 0;
        double others_highest = 0;
        bool is_tight = false; // always, if it has a group
        bool is_unsettled = false;
        ClockId clock{};
        double capacity = 0;
        // Of its own group.
        double level = 0;
        double ceiling = 0;
        double shares = 0;
        std::size_t cohorts = 0;
        // At least half of what gain_of() would give.
        double gain = 0;
        double shares_in_gains = 0; // the most that the gains of `crossed_by` may have assumed

        std::vector<End> crossed_by;
        std::vector<End> tight_crossed;
        std::vector<End> slack_crossed;
    };

    // A cohort has a bottleneck, which must be tight, from attach() until detach().
    void attach(Cohort& cohort, Link& bottleneck);
    void detach(Cohort& cohort);
    void add_flows(Cohort& cohort, int flows);

    void set_level(Link& link, double level);
    static void set_tight(Link& link, bool is_tight);
    static void recount(Link& link);

    // An error in a group's level changes what it leaves to the group of a link that it crosses.
    // This is the most that it is magnified so, on any link but `except`.
    static double gain_of(const Link& link, const Link* except = nullptr);
    // For after the link's own shares have changed.
    void update_gains(Link& link);

    // Calls `settle` for each link that is tight and has changed, or is slack and seems overloaded,
    // until there is none. What a call does to its own link does not count.
    template <class Settle> void settle_all(Settle settle) {
        // NOLINTNEXTLINE(modernize-loop-convert): the list grows as it is walked
        for (std::size_t next = 0; next < unsettled_.size(); ++next) {
            Link& link = *unsettled_[next];
            settle(link);
            link.is_unsettled = false;
        }
        unsettled_.clear();
    }

private:
    Crossing& crossing_of(Link& bottleneck, Link& link);
    void drop(Crossing& crossing, Link& bottleneck, Link& link);
    void add_shares(const Hop& hop, Link& bottleneck, double flows);
    void unsettle(Link& link);
    void add_load(Link& link, double load, double rate);

    std::deque<Crossing> crossings_;
    std::vector<Crossing*> unused_;
    tsl::robin_map<std::uint64_t, Crossing*, IdHash> by_links_;
    std::vector<Link*> unsettled_;
};

} // namespace vtime
