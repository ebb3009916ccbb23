// How much of each link each category uses, from instant to instant.
#pragma once

#include "analysis/exports/region.hpp"
#include "analysis/exports/spool.hpp"
#include "platform_models/routing/fabric.hpp"
#include "timewarp/message_observer.hpp"

#include <array>
#include <cmath>
#include <map>

namespace vtime::exports {

// Records on disk have a fixed size, so a longer route takes several. So does one whose links
// have different shares.
class RoutePart {
public:
    RoutePart() = default;
    // Takes links with the first one's share off the front of `route`.
    explicit RoutePart(std::span<const LinkShare>& route) {
        for (const float share = route.front().share;
             size_ < links_.size() && !route.empty() && route.front().share == share;
             route = route.subspan(1)) {
            links_[size_++] = route.front().link;
        }
    }
    [[nodiscard]] std::span<const LinkId> links() const { return {links_.data(), size_}; }

private:
    std::array<LinkId, 6> links_{};
    std::uint32_t size_ = 0;
};

// Some bytes start or stop crossing some links.
struct RateStep {
    RoutePart route;
    RegionId category;
    double bytes_per_second; // negative when they stop
};

// Gives each flow interval the category that its message was posted in. Nothing says when a
// message's last interval has come, so the two are joined on disk.
class FlowLog {
public:
    explicit FlowLog(const std::filesystem::path& folder) : entries_{folder} {}

    void post_in(Rank rank, std::uint64_t sequence, RegionId category) {
        entries_.add({.poster = rank, .sequence = sequence, .category = category});
    }
    // The interval must have some bytes.
    void add(const Envelope& envelope, const FlowInterval& interval) {
        // A flow's last bytes may take no time. They go into the picosecond before.
        const Instant start =
            std::max(std::min(interval.start, interval.end - Duration{1}), Instant{});
        const Duration length = std::max(interval.end - start, Duration{1});
        for (std::span links = interval.links; !links.empty();) {
            const double bytes = links.front().share * interval.bytes;
            entries_.add(
                {envelope.source, RoutePart{links}, envelope.sequence, start, length, bytes});
        }
    }

    // Calls take(Instant, RateStep) for each interval's start and end.
    template <class Take> void drain(Take take, const std::function<void(double)>& progress) {
        Entry last_change{};
        const auto join = [&](const Entry& entry) {
            if (entry.bytes == 0) {
                last_change = entry;
                return;
            }
            const RegionId category =
                last_change.poster == entry.poster ? last_change.category : no_region;
            const double rate = entry.bytes / to_seconds(entry.length);
            take(entry.start, RateStep{entry.route, category, rate});
            take(entry.start + entry.length, RateStep{entry.route, category, -rate});
        };
        entries_.drain(join, progress);
    }

private:
    // Without bytes, a change of category. The sort is stable, so it stays before its intervals.
    struct Entry {
        Rank poster{};
        RoutePart route{};
        std::uint64_t sequence = 0;
        Instant start{};
        Duration length{};
        double bytes = 0;
        RegionId category = no_region;

        [[nodiscard]] std::pair<Rank, std::uint64_t> key() const { return {poster, sequence}; }
    };

    Spool<Entry> entries_;
};

// Adds up RateSteps that come in order of time.
class LinkLoads {
public:
    using Key = std::pair<LinkId, RegionId>;

    void apply(const RateStep& step) {
        for (const LinkId link : step.route.links()) {
            Load& load = loads_[{link, step.category}];
            load.flows += step.bytes_per_second > 0 ? 1 : -1;
            load.rate = load.flows == 0 ? 0 : load.rate + step.bytes_per_second;
            if (!std::exchange(load.is_touched, true)) {
                touched_.emplace_back(Key{link, step.category}, &load);
            }
        }
    }

    // Calls show(Key, bytes per second) for what has changed by more than rounding.
    template <class Show> void show_changes(Show show) {
        std::ranges::sort(touched_);
        for (const auto& [key, load] : touched_) {
            load->is_touched = false;
            if (std::abs(load->rate - load->shown) > 1e-9 * load->shown) {
                load->shown = load->rate;
                show(key, load->rate);
            }
        }
        touched_.clear();
    }

private:
    struct Load {
        int flows = 0;
        bool is_touched = false;
        double rate = 0;
        double shown = 0;
    };

    std::map<Key, Load> loads_;
    std::vector<std::pair<Key, Load*>> touched_;
};

// "node3 to switch", or inside a node "rank 3 out". Parallel cables have the same name.
inline std::string link_name(const Fabric& fabric, std::size_t ranks, LinkId link) {
    const Topology& topology = fabric.topology();
    const bool is_along = link == link_along(cable_of(link));
    if (cable_of(link) < topology.outline().cables) {
        return fabric.name_between_ends(link);
    }
    if (const auto memory = fabric.memory_name(link)) {
        return *memory + (is_along ? " out" : " in");
    }
    const std::size_t inner = cable_of(link) - topology.outline().cables;
    return "rank " + std::to_string(inner % ranks) + (is_along ? " out" : " in") +
           (inner < ranks ? "" : " tier " + std::to_string(inner / ranks));
}

} // namespace vtime::exports
