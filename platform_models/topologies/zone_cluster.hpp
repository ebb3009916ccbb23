// A zone whose links and routes follow from a few numbers, as those of SimGrid's <cluster> do.
#pragma once

#include "platform_models/topologies/sizing.hpp"

#include <functional>

namespace vtime {

class ZoneCluster {
public:
    // Equal cables, `width` times as fast as the cluster's link.
    struct Cables {
        std::size_t count;
        std::size_t width = 1;
    };
    // Told of each cable on a route, and of each node or switch. Both count from 0 in the cluster.
    struct Walker {
        std::function<void(std::size_t cable, bool backwards)> cross;
        std::function<void(std::size_t vertex)> pass;
    };

    // "torus", "fat_tree" or "dragonfly", with SimGrid's topo_parameters. Throws InputError, with a
    // text that goes on from those.
    ZoneCluster(std::string_view shape, std::string_view parameters);

    [[nodiscard]] std::size_t nodes() const { return nodes_; }
    [[nodiscard]] std::size_t vertices() const { return vertices_; }
    [[nodiscard]] const std::vector<Cables>& cables() const { return cables_; }
    [[nodiscard]] const std::vector<Sizes>& parameters() const { return lists_; }

    void walk(std::size_t from, std::size_t to, const Walker& walker) const {
        (this->*walk_)(from, to, walker);
    }

private:
    struct Level {
        std::size_t first_vertex;
        std::size_t first_cable; // of those that lead up
        std::size_t copies;      // switches above the same nodes
        std::size_t span;        // nodes below each
    };

    void lay_out_tree();
    void lay_out_dragonfly();
    void walk_torus(std::size_t from, std::size_t to, const Walker& walker) const;
    void walk_tree(std::size_t from, std::size_t to, const Walker& walker) const;
    void walk_dragonfly(std::size_t from, std::size_t to, const Walker& walker) const;

    std::vector<Sizes> lists_;
    std::size_t nodes_ = 0;
    std::size_t vertices_ = 0;
    std::vector<Cables> cables_;
    std::vector<Level> levels_; // of a fat tree, from the nodes up
    decltype(&ZoneCluster::walk_torus) walk_ = nullptr;
};

} // namespace vtime
