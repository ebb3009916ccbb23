// The routes that are in use between ranks, and what they have put on each link.
#pragma once

#include "analysis/critical_path/keyed_pool.hpp"
#include "analysis/critical_path/path.hpp"
#include "platform_models/routing/fabric.hpp"

namespace vtime {

enum class ConnectionId : std::uint32_t {};

// From one rank to another.
struct Connection {
    Rank from{};
    Rank to{};
    Bandwidth alone{}; // what a flow gets if there is no other
    double bytes = 0;  // that are not yet booked on its links
    Path latest{};     // up to the last bytes that it carried, which later ones may queue behind
    std::uint32_t users = 0;
};

struct BusyLink {
    std::string name;
    Bandwidth bandwidth;
    double bytes = 0;
    double use = 0; // the share of the run that it needs for them
};

struct LinkUse {
    std::vector<BusyLink> busiest;
    std::vector<float> by_link; // each one's `use`, by LinkId
};

class Connections {
public:
    // `fabric` must outlive it.
    Connections(const Platform& platform, const Fabric& fabric, std::size_t ranks);

    // It is kept until each who has opened it has closed it.
    ConnectionId open(Rank from, Rank to);
    void close(ConnectionId id);
    Connection& operator[](ConnectionId id) { return connections_[id]; }

    // Once, at the end.
    LinkUse link_use(Instant end);

private:
    void book(Connection& connection);
    [[nodiscard]] std::string name_of(LinkId link) const;

    const Fabric& fabric_;
    std::size_t ranks_;
    std::optional<Bandwidth> flow_bandwidth_;
    std::vector<Bandwidth> capacities_;
    std::vector<double> link_bytes_;
    KeyedPool<ConnectionId, Connection> connections_;
    Route route_; // kept for its memory
};

} // namespace vtime
