#include "analysis/critical_path/connections.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace vtime {
namespace {

// Idle connections are kept, so that their routes are found once, but only so many.
constexpr std::size_t most_kept_connections(std::size_t ranks) {
    return std::max<std::size_t>(6 * ranks, 1U << 15U);
}

constexpr std::size_t most_busy_links = 10;

} // namespace

Connections::Connections(const Platform& platform, const Fabric& fabric, std::size_t ranks)
    : fabric_{fabric}, ranks_{ranks}, flow_bandwidth_{platform.nic.flow_bandwidth},
      capacities_{fabric.capacities()}, link_bytes_(capacities_.size()) {}

ConnectionId Connections::open(Rank from, Rank to) {
    ConnectionId id = connections_.find(from, index_of(to));
    if (id == decltype(connections_)::none) {
        double rate = flow_bandwidth_ && fabric_.node_of(from) != fabric_.node_of(to)
                          ? flow_bandwidth_->bytes_per_second
                          : std::numeric_limits<double>::infinity();
        if (from != to) {
            fabric_.find_route(from, to, route_);
            for (const LinkId link : route_) {
                rate = std::min(rate, capacities_[index_of(link)].bytes_per_second);
            }
        }
        id = connections_.add(from, index_of(to));
        connections_[id] = {.from = from, .to = to, .alone = {rate}};
    }
    ++connections_[id].users;
    return id;
}

void Connections::close(ConnectionId id) {
    if (--connections_[id].users == 0 && connections_.size() > most_kept_connections(ranks_)) {
        book(connections_[id]);
        connections_.remove(id);
    }
}

void Connections::book(Connection& connection) {
    if (connection.bytes > 0) {
        fabric_.find_route(connection.from, connection.to, route_);
        for (const LinkId link : route_) {
            link_bytes_[index_of(link)] += connection.bytes;
        }
        connection.bytes = 0;
    }
}

LinkUse Connections::link_use(Instant end) {
    connections_.for_each([this](Connection& connection) { book(connection); });
    const auto use_of = [&](std::size_t link) {
        return link_bytes_[link] / capacities_[link].bytes_in(end.time_since_epoch());
    };
    LinkUse links{.busiest = {}, .by_link = std::vector<float>(link_bytes_.size())};
    std::vector<std::size_t> used;
    for (std::size_t link = 0; link < link_bytes_.size() && end > Instant{}; ++link) {
        if (link_bytes_[link] > 0) {
            links.by_link[link] = static_cast<float>(use_of(link));
            used.push_back(link);
        }
    }
    std::vector<std::size_t> busiest(std::min(used.size(), most_busy_links));
    std::partial_sort_copy(
        used.begin(), used.end(), busiest.begin(), busiest.end(),
        [&](std::size_t one, std::size_t other) {
            return std::pair{links.by_link[other], one} < std::pair{links.by_link[one], other};
        });
    for (const std::size_t link : busiest) {
        links.busiest.push_back(
            {name_of(id_at<LinkId>(link)), capacities_[link], link_bytes_[link], use_of(link)});
    }
    return links;
}

std::string Connections::name_of(LinkId link) const {
    const Topology& topology = fabric_.topology();
    const bool is_along = link == link_along(cable_of(link));
    if (cable_of(link) >= topology.outline().cables) {
        return fmt::format("{} rank {}, within its node", is_along ? "from" : "to",
                           (cable_of(link) - topology.outline().cables) % ranks_);
    }
    const Cable cable = topology.cable(cable_of(link));
    if (cable.first == cable.second) {
        return "through " + topology.name_of(cable.first);
    }
    return fmt::format("{} to {}", topology.name_of(is_along ? cable.first : cable.second),
                       topology.name_of(is_along ? cable.second : cable.first));
}

} // namespace vtime
