// Routes chosen by load, after UGAL.
//
// A link's load is the sum of its flows' shares over its bandwidth: the time that it needs for one
// byte of each. A flow can go no faster than the load of its two NICs allows, so a route fits it if
// no link there has a higher one. A flow takes its static route if that fits. Otherwise it is cut
// into parts, and each takes the first that fits of a few paths and then of a few detours.
//
// If none fits, a part takes the cheapest. A route costs the sum of its loads' eighth powers. That
// is nearly the highest load alone, but counts every link that is nearly as busy: a detour over two
// busy links wins only if they have 8% less load than the one that it avoids.
#pragma once

#include "platform_models/routing/fabric.hpp"

namespace vtime {

// Turns 0 to paths - 1 give each path once, and the first few are far apart.
constexpr std::uint64_t path_in_turn(std::uint64_t hash, std::size_t turn, std::size_t paths) {
    constexpr std::uint64_t prime = 2'654'435'761;
    return (hash % paths + turn * prime) % paths;
}

class AdaptiveRoutes {
public:
    // `fabric` must outlive it. No connection is faster than `cap`.
    AdaptiveRoutes(const Fabric& fabric, Bandwidth cap);

    // Appends the links for `share` of a flow, some perhaps several times, and loads them.
    void open(const Connection& connection, double share, std::vector<LinkShare>& shares);
    // Together, they undo it.
    void close_ports(const Connection& connection, double share);
    void close_links(std::span<const LinkShare> shares);

private:
    // Parts of a flow. Whole numbers that a float holds, so that sums of shares are exact.
    using Units = std::int64_t;
    static constexpr Units whole_flow = Units{1} << 20U;

    struct Resource {
        Units units = 0;
        double bandwidth = 0;

        // Infinite on a removed link.
        [[nodiscard]] double load_with(Units more) const {
            return static_cast<double>(units + more) / bandwidth;
        }
    };
    struct Part {
        Units units;
        double allowed; // the highest load that fits
    };

    static Units units_of(double share);
    // Zero if it fits.
    [[nodiscard]] double cost_of(const Route& route, Part part) const;
    void improve_route(const Connection& connection, Part part, std::uint64_t chance);
    void take_route(Units units, std::vector<LinkShare>& shares);

    const Topology& topology_;
    Bandwidth cap_;
    std::vector<Resource> links_;
    std::vector<Resource> sending_; // by port, with the bandwidth of all its cables
    std::vector<Resource> receiving_;
    Route best_;
    Route tried_;
};

} // namespace vtime
