#include "platform_models/import/simgrid_cluster.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace vtime {
namespace {

void note_other_routes(std::string_view difference, ImportedPlatform& result) {
    result.note(
        fmt::format("{} Import with --simgrid-routes to keep SimGrid's routes.", difference));
}

// Returns what it adds to each link's latency.
Duration convert_backbone(const SimgridElement& cluster, ImportedPlatform& result) {
    const Duration latency = cluster.time("bb_lat");
    if (!cluster.any_bandwidth("bb_bw") && latency == Duration{}) {
        return {};
    }
    const Bandwidth backbone = cluster.bandwidth("bb_bw");
    const std::string_view policy = cluster.text("bb_sharing_policy");
    if (policy.empty() || policy == "SHARED") {
        result.set("network.backbone_bandwidth", written(backbone));
        result.set("network.backbone_latency", written(latency));
        return {};
    }
    if (policy != "FATPIPE") {
        cluster.refuse("bb_sharing_policy", "is not SHARED or FATPIPE");
    }
    // Such a backbone is never shared. It delays each flow, and caps it.
    result.note("Half of the FATPIPE backbone's latency is added to each link's.");
    if (backbone.bytes_per_second < cluster.bandwidth("bw").bytes_per_second) {
        result.set("nic.flow_bandwidth", written(backbone));
    }
    return latency / 2;
}

void convert_torus(const Sizes& sizes, ImportedPlatform& result) {
    result.set("network.dimensions", written_sizes(sizes));
    if (std::ranges::any_of(sizes, [](std::size_t size) { return size > 2 && size % 2 == 0; })) {
        note_other_routes(
            "To a node halfway round a ring, vtime may go the other way than SimGrid, "
            "which can halve or double the time of such traffic.",
            result);
    }
}

void convert_fat_tree(const std::vector<Sizes>& lists, ImportedPlatform& result) {
    result.set("network.children", written_sizes(lists[1]));
    result.set("network.parents", written_sizes(lists[2]));
    result.set("network.parallel_links", written_sizes(lists[3]));
    if (product_of(lists[3]) > 1) {
        note_other_routes(
            "Among parallel links downwards, vtime chooses by the destination and "
            "SimGrid by the source, which can halve or double the time of some traffic.",
            result);
    }
}

void convert_dragonfly(const std::vector<Sizes>& lists, Bandwidth link, ImportedPlatform& result) {
    const Sizes& groups = lists[0];
    const Sizes& chassis = lists[1];
    const Sizes& routers = lists[2];
    result.set("network.groups", std::to_string(groups[0]));
    result.set("network.group", written_sizes(Sizes{routers[0], chassis[0]}));
    result.set("network.widths", written_sizes(Sizes{routers[1], chassis[1]}));
    result.set("network.nics_per_switch", std::to_string(lists[3][0]));
    result.set("network.links_between_groups", "1");
    if (groups[1] > 1) {
        result.set("network.global_bandwidth",
                   written(Bandwidth{link.bytes_per_second * static_cast<double>(groups[1])}));
    }
    if (chassis[0] > 1) {
        note_other_routes(
            "Within a group, SimGrid goes on from the first chassis after it changes router, so "
            "some of its routes are a hop longer or shorter than the wiring gives.",
            result);
    }
}

void convert_nodes(const SimgridElement& cluster, ImportedPlatform& result) {
    result.set("node.ranks", written(cluster.cores()));
    if (const auto loopback = cluster.any_bandwidth("loopback_bw")) {
        result.set("node.bandwidth", written(*loopback));
    }
    if (const Duration loopback = cluster.time("loopback_lat"); loopback > Duration{}) {
        result.set("node.latency", written(loopback));
    }
    if (cluster.cores() > 1) {
        result.note("Ranks fill each node's cores in turn. Within a node, a rank's flows share "
                    "loopback_bw, where SimGrid gives it to each.");
    }
    if (cluster.has("speed") || cluster.has("power")) {
        result.set("node.flops", written(cluster.speed()));
        result.note(fmt::format("speed={} prices the flops of SimGrid's traces. A program's own "
                                "compute is measured on the host, and scaled by node.cpu_speedup.",
                                written(cluster.speed())));
    }
}

} // namespace

bool is_plain_cluster(const SimgridElement& cluster) {
    const std::string_view policy = cluster.text("sharing_policy");
    return (policy.empty() || policy == "SPLITDUPLEX" || policy == "FULLDUPLEX") &&
           !cluster.any_bandwidth("limiter_link") && cluster.time("lat") > Duration{} &&
           (cluster.cores() == 1 ||
            (cluster.any_bandwidth("loopback_bw") && cluster.time("loopback_lat") > Duration{}));
}

void convert_plain_cluster(const SimgridElement& cluster, ImportedPlatform& result) {
    const Bandwidth bandwidth = cluster.bandwidth("bw");
    Duration latency = cluster.time("lat");
    const std::string topology = cluster.topology();
    const std::optional<ZoneCluster> shape = cluster.shape();
    result.set("name", std::string{cluster.text("id")});
    result.set("network.topology", shape ? topology : "star");
    if (!shape) {
        latency += convert_backbone(cluster, result);
    } else if (topology == "torus") {
        convert_torus(shape->parameters()[0], result);
    } else if (topology == "fat_tree") {
        convert_fat_tree(shape->parameters(), result);
    } else {
        convert_dragonfly(shape->parameters(), bandwidth, result);
    }
    result.set("network.nodes", std::to_string(shape ? shape->nodes() : cluster.hosts()));
    result.set("network.bandwidth", written(bandwidth));
    result.set("network.latency", written(latency));
    convert_nodes(cluster, result);
}

} // namespace vtime
