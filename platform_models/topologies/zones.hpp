// What network.zones says: nested zones, each with routes between its members, as in SimGrid.
#pragma once

#include "platform_models/topologies/topology.hpp"
#include "platform_models/topologies/zone_cluster.hpp"

#include <unordered_map>

namespace vtime {

struct Zones {
    // A point is a node, a router or a zone. Point 0 is the zone that holds all others.
    enum class PointId : std::uint32_t {};
    // A point's number among the members of its zone.
    using Place = std::uint32_t;
    static constexpr Place anywhere = UINT32_MAX;

    struct Point {
        PointId zone{};
        Place place = 0;
        std::uint8_t depth = 0;
        bool is_node = false;
    };

    enum class Sharing : std::uint8_t { duplex, shared, fat_pipe };

    // Consecutive cables that are alike.
    struct Links {
        std::string name;
        std::size_t figures = 0; // into GraphSpec::links, where a sweep scales them
        Sharing sharing = Sharing::duplex;
        std::size_t first_cable = 0;
        std::size_t count = 1;
        std::size_t width = 1;

        [[nodiscard]] LinkId link(std::size_t index, bool backwards) const {
            return link_along(first_cable + index, backwards && sharing == Sharing::duplex);
        }
    };

    // One way between two members. Where a member is a zone, the end is its gateway.
    struct Segment {
        PointId from{};
        PointId to{};
        Route links;
    };
    using Segments = std::map<std::pair<Place, Place>, Segment>;

    enum class Kind : std::uint8_t { full, shortest, star, vivaldi, flat, shaped };

    struct Zone {
        Kind kind = Kind::full;
        Place members = 0;
        Segments segments{};
        Segments bypasses{}; // each is the whole way between its two members
        std::optional<ZoneCluster> shape{};
        // A cluster's own cables. In a Vivaldi zone, `links` gives the latency of a unit distance.
        std::optional<Links> links{};
        std::optional<Links> limiters{};
        std::optional<Links> backbone{};
    };

    std::vector<Point> points;
    std::vector<PointId> nodes;
    std::unordered_map<PointId, Zone> zones;
    std::unordered_map<PointId, std::array<double, 3>> coordinates;
    std::vector<Links> links; // in the order of their cables
    std::size_t cables = 0;

    [[nodiscard]] const Point& operator[](PointId point) const { return points[index_of(point)]; }
};

} // namespace vtime
