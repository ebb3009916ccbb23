// Routes through nested zones. The smallest zone that holds both ends gives the segments between
// their members, and the ways to and from each segment's gateways are found likewise, further in.
//
// A link has no ends here. It is a switch of its own name, with a cable to itself.
#include "platform_models/topologies/zones.hpp"

#include "support/input_error.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace vtime {
namespace {

class ZonedNetwork final : public Topology {
public:
    explicit ZonedNetwork(const NetworkSpec& spec) : all_{spec.links->zones} {
        figures_.reserve(spec.links->links.size());
        for (const GraphSpec::Link& link : spec.links->links) {
            figures_.emplace_back(link.bandwidth.value_or(spec.bandwidth),
                                  link.latency.value_or(spec.latency));
        }
        outline_ = {.description = "graph of zones",
                    .ports = all_->nodes.size(),
                    .switches = all_->cables,
                    .cables = all_->cables,
                    .has_stated_routes = true};
        outline_.least_latency = std::max(least_first_latency(), shortest_time);
    }

    [[nodiscard]] Cable cable(std::size_t index) const override {
        const Zones::Links& links = links_with(index);
        const auto [bandwidth, latency] = figures_[links.figures];
        return {switch_at(index),
                switch_at(index),
                {bandwidth.bytes_per_second * static_cast<double>(links.width)},
                latency,
                links.sharing == Zones::Sharing::fat_pipe};
    }

    [[nodiscard]] std::size_t paths(Vertex from, Vertex to) const override {
        return find(from, to) ? 1 : 0;
    }

    void append_route(Vertex from, Vertex to, Draw /*draw*/, Route& route) const override {
        require_route(from, to);
        route.insert(route.end(), found_.begin(), found_.end());
    }

    [[nodiscard]] Duration latency(Vertex from, Vertex to, Draw /*draw*/) const override {
        require_route(from, to);
        return std::max(latency_of(found_) + distance_time_, shortest_time);
    }

    [[nodiscard]] std::string switch_name(std::size_t index) const override {
        const Zones::Links& links = links_with(index);
        return links.count == 1 ? links.name
                                : fmt::format("{}[{}]", links.name, index - links.first_cable);
    }

private:
    using PointId = Zones::PointId;
    using Place = Zones::Place;
    using Zone = Zones::Zone;
    using Kind = Zones::Kind;
    using Entry = Zones::Segments::value_type;

    // The engine needs some lookahead.
    static constexpr Duration shortest_time = std::chrono::nanoseconds{1};

    [[nodiscard]] const Zones::Links& links_with(std::size_t cable) const {
        return *(std::ranges::upper_bound(all_->links, cable, {}, &Zones::Links::first_cable) - 1);
    }

    [[nodiscard]] Duration latency_of(const Route& route) const {
        Instant end{};
        for (const LinkId link : route) {
            end = after(end, cable(cable_of(link)).latency);
        }
        return end.time_since_epoch();
    }

    // Each route starts with a cluster's link, or with a segment from a node.
    [[nodiscard]] Duration least_first_latency() const {
        Duration least = Duration::max();
        for (const auto& [point, zone] : all_->zones) {
            if (zone.kind >= Kind::flat) {
                least = std::min(least, figures_[zone.links->figures].second);
            }
            for (const Zones::Segments* segments : {&zone.segments, &zone.bypasses}) {
                for (const auto& [places, segment] : *segments) {
                    if ((*all_)[segment.from].is_node) {
                        least = std::min(least, latency_of(segment.links));
                    }
                }
            }
        }
        return least == Duration::max() ? Duration{} : least;
    }

    void require_route(Vertex from, Vertex to) const {
        if (!find(from, to)) {
            throw InputError{fmt::format("network.zones has no route from {} to {}; add one, or "
                                         "choose other nodes with placement.map_file",
                                         name_of(from), name_of(to))};
        }
    }

    // Into found_ and distance_time_.
    [[nodiscard]] bool find(Vertex from, Vertex to) const {
        if (ends_ != std::pair{from, to}) {
            ends_.reset();
            found_.clear();
            distance_time_ = {};
            is_found_ = append(all_->nodes[index_of(from)], all_->nodes[index_of(to)]);
            ends_ = {from, to};
        }
        return is_found_ && !found_.empty();
    }

    // NOLINTBEGIN(misc-no-recursion): no deeper than zones nest
    [[nodiscard]] bool append(PointId from, PointId to) const {
        if (from == to) {
            return true;
        }
        const Zones& all = *all_;
        PointId first = from;
        PointId last = to;
        while (all[first].zone != all[last].zone) {
            PointId& deeper = all[first].depth > all[last].depth ? first : last;
            deeper = all[deeper].zone;
        }
        const Zone& zone = all.zones.at(all[first].zone);
        if (zone.kind >= Kind::flat) {
            append_in_cluster(zone, all[from], all[to]);
            return true;
        }
        const std::vector<const Entry*> way = way_in(zone, first, last);
        PointId here = from;
        std::size_t earlier = 0;
        for (const Entry* const entry : way) {
            const auto& [places, segment] = *entry;
            if (places.first == Zones::anywhere) {
                append_from_hub(segment.links, earlier);
            } else if (append(here, segment.from)) {
                earlier = found_.size();
                found_.insert(found_.end(), segment.links.begin(), segment.links.end());
            } else {
                return false;
            }
            here = segment.to;
        }
        if (zone.kind == Kind::vivaldi && way.size() == 2) {
            if (!all.coordinates.contains(first) || !all.coordinates.contains(last)) {
                return false;
            }
            append_distance(zone, all.coordinates.at(first), all.coordinates.at(last));
        }
        return !way.empty() && append(here, to);
    }
    // NOLINTEND(misc-no-recursion)

    // A link that the way to a star's hub has crossed, such as a backbone, counts once.
    void append_from_hub(const Route& links, std::size_t way_to_hub) const {
        for (const LinkId link : links) {
            if (std::ranges::count(std::span{found_}.subspan(way_to_hub), link) == 0) {
                found_.push_back(link);
            }
        }
    }

    // The zone's link is crossed too, and its latency then replaced.
    void append_distance(const Zone& zone, const std::array<double, 3>& from,
                         const std::array<double, 3>& to) const {
        const double across = from[0] - to[0];
        const double along = from[1] - to[1];
        const double distance =
            std::sqrt(across * across + along * along) + std::abs(from[2]) + std::abs(to[2]);
        const Duration unit = figures_[zone.links->figures].second;
        found_.push_back(zone.links->link(0, false));
        distance_time_ += multiplied_by(unit, distance) - unit;
    }

    void append_in_cluster(const Zone& zone, Zones::Point from, Zones::Point to) const {
        const ZoneCluster::Walker walker{
            .cross = [&](std::size_t cable,
                         bool backwards) { found_.push_back(zone.links->link(cable, backwards)); },
            .pass =
                [&](std::size_t vertex) {
                    if (zone.limiters) {
                        found_.push_back(zone.limiters->link(vertex, false));
                    }
                }};
        if (zone.shape) {
            zone.shape->walk(from.place, to.place, walker);
            return;
        }
        if (from.is_node) {
            walker.pass(from.place);
            walker.cross(from.place, false);
        }
        if (zone.backbone) {
            found_.push_back(zone.backbone->link(0, false));
        }
        if (to.is_node) {
            walker.cross(to.place, true);
            walker.pass(to.place);
        }
    }

    // Empty if there is none.
    [[nodiscard]] std::vector<const Entry*> way_in(const Zone& zone, PointId first,
                                                   PointId last) const {
        const Place start = (*all_)[first].place;
        const Place goal = (*all_)[last].place;
        const auto stated = [&](Place from, Place to) {
            const auto entry = zone.segments.find({from, to});
            return entry == zone.segments.end() ? nullptr : &*entry;
        };
        std::vector<const Entry*> way;
        if (const auto bypass = zone.bypasses.find({start, goal}); bypass != zone.bypasses.end()) {
            way = {&*bypass};
        } else if (zone.kind == Kind::full) {
            way = {stated(start, goal)};
        } else if (zone.kind == Kind::shortest) {
            const std::vector<const Entry*>& last_steps = steps_from(zone, first);
            for (way = {last_steps[goal]};
                 way.back() != nullptr && way.back()->first.first != start;) {
                way.push_back(last_steps[way.back()->first.first]);
            }
            std::ranges::reverse(way);
        } else {
            way = {stated(start, Zones::anywhere), stated(Zones::anywhere, goal)};
        }
        return std::ranges::count(way, nullptr) == 0 ? way : std::vector<const Entry*>{};
    }

    // Dijkstra's algorithm, by the count of links: for each member, the segment that reaches it.
    const std::vector<const Entry*>& steps_from(const Zone& zone, PointId member) const {
        constexpr std::size_t most_remembered = std::size_t{1} << 25U;
        if (const auto known = steps_.find(member); known != steps_.end()) {
            return known->second;
        }
        if (steps_.size() * zone.members > most_remembered) {
            steps_.clear();
        }
        std::vector<const Entry*>& steps = steps_[member] = std::vector<const Entry*>(zone.members);
        std::vector<std::size_t> costs(zone.members, SIZE_MAX);
        const Place start = (*all_)[member].place;
        costs[start] = 0;
        for (std::set<std::pair<std::size_t, Place>> queue{{0, start}}; !queue.empty();) {
            const auto [cost, here] = queue.extract(queue.begin()).value();
            for (auto entry = zone.segments.lower_bound({here, 0});
                 entry != zone.segments.end() && entry->first.first == here; ++entry) {
                const Place next = entry->first.second;
                if (const std::size_t sum = cost + entry->second.links.size(); sum < costs[next]) {
                    costs[next] = sum;
                    steps[next] = &*entry;
                    queue.emplace(sum, next);
                }
            }
        }
        return steps;
    }

    std::shared_ptr<const Zones> all_;
    std::vector<std::pair<Bandwidth, Duration>> figures_;
    mutable std::unordered_map<PointId, std::vector<const Entry*>> steps_;
    // The last route that was asked for.
    mutable std::optional<std::pair<Vertex, Vertex>> ends_;
    mutable bool is_found_ = false;
    mutable Route found_;
    mutable Duration distance_time_{};
};

} // namespace

TopologyPointer make_zones(const NetworkSpec& spec, const Demand& demand) {
    if (demand.ports_per_node() > 1) {
        throw InputError{"node.nics must be 1 with network.zones, whose routes join nodes"};
    }
    return std::make_unique<ZonedNetwork>(spec);
}

} // namespace vtime
