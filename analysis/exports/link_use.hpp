// How much of each link each category uses, from instant to instant.
#pragma once

#include "analysis/exports/region.hpp"
#include "analysis/exports/spool.hpp"
#include "platform_models/routing/fabric.hpp"
#include "timewarp/traffic_observer.hpp"

#include <cmath>
#include <map>
#include <set>

namespace vtime::exports {

// Some bytes start or stop crossing a route.
struct RateStep {
    Rank from;
    Rank to;
    RegionId category;
    double bytes_per_second; // negative when they stop
};

// Gives each carriage the category that its poster was in at the post. Nothing says when a post's
// last carriage has come, so the two are joined on disk.
class CarriageLog {
public:
    explicit CarriageLog(const std::filesystem::path& folder) : entries_{folder} {}

    void post_in(Rank rank, std::uint64_t sequence, RegionId category) {
        entries_.add({{.poster = rank, .sequence = sequence, .start = {}, .end = {}}, category});
    }
    void add(const Carriage& carriage) {
        if (carriage.bytes > 0) {
            entries_.add({carriage, no_region});
        }
    }

    // Calls take(Instant, RateStep) for each carriage's start and end.
    template <class Take> void drain(Take take, const std::function<void(double)>& progress) {
        Entry last_change{};
        const auto join = [&](const Entry& entry) {
            const Carriage& part = entry.carriage;
            if (part.bytes == 0) {
                last_change = entry;
                return;
            }
            const RegionId category =
                last_change.carriage.poster == part.poster ? last_change.category : no_region;
            // A flow's last crumbs may take no time. They go into the picosecond before.
            const Instant start = std::max(std::min(part.start, part.end - Duration{1}), Instant{});
            const Duration length = std::max(part.end - start, Duration{1});
            const double rate = part.bytes / to_seconds(length);
            take(start, RateStep{part.from, part.to, category, rate});
            take(start + length, RateStep{part.from, part.to, category, -rate});
        };
        entries_.drain(join, progress);
    }

private:
    // Without bytes, a change of category. The sort is stable, so it stays before its carriages.
    struct Entry {
        Carriage carriage;
        RegionId category = no_region;

        [[nodiscard]] std::pair<Rank, std::uint64_t> key() const {
            return {carriage.poster, carriage.sequence};
        }
    };

    Spool<Entry> entries_;
};

// Adds up RateSteps that come in order of time.
class LinkLoads {
public:
    using Key = std::pair<LinkId, RegionId>;

    void apply(const RateStep& step, std::span<const LinkId> route) {
        for (const LinkId link : route) {
            Load& load = loads_[{link, step.category}];
            load.flows += step.bytes_per_second > 0 ? 1 : -1;
            load.rate = load.flows == 0 ? 0 : load.rate + step.bytes_per_second;
            touched_.emplace(link, step.category);
        }
    }

    // Calls show(Key, bytes per second) for what has changed by more than rounding.
    template <class Show> void show_changes(Show show) {
        for (const Key& key : std::exchange(touched_, {})) {
            Load& load = loads_[key];
            if (std::abs(load.rate - load.shown) > 1e-9 * load.shown) {
                load.shown = load.rate;
                show(key, load.rate);
            }
        }
    }

private:
    struct Load {
        int flows = 0;
        double rate = 0;
        double shown = 0;
    };

    std::map<Key, Load> loads_;
    std::set<Key> touched_;
};

// "node3 to switch", or inside a node "rank 3 out". Parallel cables have the same name.
inline std::string link_name(const Fabric& fabric, std::size_t ranks, LinkId link) {
    const Topology& topology = fabric.topology();
    const bool is_along = link == link_along(cable_of(link));
    if (cable_of(link) < topology.outline().cables) {
        const Cable cable = topology.cable(cable_of(link));
        return topology.name_of(is_along ? cable.first : cable.second) + " to " +
               topology.name_of(is_along ? cable.second : cable.first);
    }
    const std::size_t inner = cable_of(link) - topology.outline().cables;
    return "rank " + std::to_string(inner % ranks) + (is_along ? " out" : " in") +
           (inner < ranks ? "" : " tier " + std::to_string(inner / ranks));
}

} // namespace vtime::exports
