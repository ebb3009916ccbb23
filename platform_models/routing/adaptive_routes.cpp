#include "platform_models/routing/adaptive_routes.hpp"

#include "support/seeded.hpp"

#include <algorithm>
#include <cmath>

namespace vtime {
namespace {

// Of all the flows of a NIC together. Many flows balance the links without being cut.
constexpr std::int64_t parts_for_a_nic = 16;
constexpr std::size_t paths_tried = 8;
constexpr std::size_t detours_tried = 8;

} // namespace

AdaptiveRoutes::AdaptiveRoutes(const Fabric& fabric, Bandwidth cap)
    : topology_{fabric.topology()}, cap_{cap}, sending_(topology_.outline().ports) {
    for (std::size_t index = 0; index < topology_.outline().cables; ++index) {
        const Cable cable = topology_.cable(index);
        links_.insert(links_.end(), 2, {0, cable.bandwidth.bytes_per_second});
        for (const Vertex end : {cable.first, cable.second}) {
            if (index_of(end) < sending_.size() && cable.first != cable.second) {
                sending_[index_of(end)].bandwidth += cable.bandwidth.bytes_per_second;
            }
        }
    }
    receiving_ = sending_;
}

AdaptiveRoutes::Units AdaptiveRoutes::units_of(double share) {
    return std::max<Units>(std::llround(share * whole_flow), 1);
}

void AdaptiveRoutes::open(const Connection& connection, double share,
                          std::vector<LinkShare>& shares) {
    Resource& source = sending_[index_of(connection.from)];
    Resource& destination = receiving_[index_of(connection.to)];
    const Units units = units_of(share);
    source.units += units;
    destination.units += units;
    const double allowed = std::max({source.load_with(0), destination.load_with(0),
                                     static_cast<double>(units) / cap_.bytes_per_second});
    best_.clear();
    topology_.append_route(connection.from, connection.to, {}, best_);
    if (cost_of(best_, {units, allowed}) == 0) {
        return take_route(units, shares);
    }
    const Units at_nic = std::max(source.units, destination.units);
    Units parts = std::min((parts_for_a_nic * units + at_nic - 1) / at_nic, units);
    std::uint64_t chance = connection.hash;
    for (Units left = units; left > 0; --parts) {
        const Part part{left / parts, allowed};
        improve_route(connection, part, chance = scrambled(chance));
        take_route(part.units, shares);
        left -= part.units;
    }
}

void AdaptiveRoutes::close_ports(const Connection& connection, double share) {
    sending_[index_of(connection.from)].units -= units_of(share);
    receiving_[index_of(connection.to)].units -= units_of(share);
}

void AdaptiveRoutes::close_links(std::span<const LinkShare> shares) {
    for (const auto [link, share] : shares) {
        links_[index_of(link)].units -= units_of(share);
    }
}

double AdaptiveRoutes::cost_of(const Route& route, Part part) const {
    double highest = 0;
    double cost = 0;
    for (const LinkId link : route) {
        const double load = links_[index_of(link)].load_with(part.units) / part.allowed;
        const double fourth_power = (load * load) * (load * load);
        highest = std::max(highest, load);
        cost += fourth_power * fourth_power;
    }
    return highest <= 1 ? 0 : cost;
}

// Starts from the last part's route, so that a flow has no more routes than it needs.
void AdaptiveRoutes::improve_route(const Connection& connection, Part part, std::uint64_t chance) {
    const std::size_t paths = topology_.paths(connection.from, connection.to);
    const std::size_t shortest = std::min(paths, paths_tried);
    double least = cost_of(best_, part);
    for (std::size_t turn = 0; least > 0 && turn < shortest + detours_tried; ++turn) {
        tried_.clear();
        if (turn < shortest) {
            topology_.append_route(connection.from, connection.to,
                                   path_in_turn(chance, turn, paths), tried_);
        } else {
            topology_.append_detour(connection.from, connection.to, scrambled(chance + turn),
                                    tried_);
        }
        if (tried_.empty()) {
            return;
        }
        if (const double cost = cost_of(tried_, part); cost < least) {
            least = cost;
            best_.swap(tried_);
        }
    }
}

void AdaptiveRoutes::take_route(Units units, std::vector<LinkShare>& shares) {
    for (const LinkId link : best_) {
        links_[index_of(link)].units += units;
    }
    append_shares(best_, static_cast<double>(units) / whole_flow, shares);
}

} // namespace vtime
