// A fat tree of any height. Each switch of a level has `children` below it, and each of those has
// `parents` on that level, with `parallel` cables to each.
//
// The vertices of one level that reach the same ports are the roots of one subtree. A subtree has
// roots * parents * parallel cables upwards, and a route to port d takes number d modulo that, both
// out of the source's subtree and into the destination's. Consecutive destinations thus take
// different cables, and a shift meets no contention where a subtree has a cable for each port. A
// drawn path has its draw in place of d, and a subtree's cables upwards are a bundle.
#include "platform_models/topologies/sizing.hpp"
#include "platform_models/topologies/topology.hpp"
#include "support/input_error.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace vtime {
namespace {

constexpr std::uint32_t default_radix = 32;

struct TreeShape {
    Sizes children;
    Sizes parents;
    Sizes parallel;
};

TreeShape shape_by_levels(const NetworkSpec& spec) {
    const Sizes children{spec.children->values.begin(), spec.children->values.end()};
    const auto like_children = [&](const std::optional<Counts>& counts, std::string_view key) {
        return one_for_each(counts, children.size(), key, "network.children");
    };
    TreeShape shape{children, like_children(spec.parents, "network.parents"),
                    like_children(spec.parallel_links, "network.parallel_links")};
    if (!spec.parents) {
        std::copy(children.begin(), children.end() - 1, shape.parents.begin() + 1);
    }
    return shape;
}

// The leaves taper. Above them half of a switch's ports face down, and at the top all may.
TreeShape shape_by_radix(const NetworkSpec& spec, std::size_t ports) {
    const std::size_t radix = spec.radix.value_or(default_radix);
    const double taper = spec.taper.value_or(1);
    auto up = static_cast<std::size_t>(static_cast<double>(radix) / (taper + 1));
    auto down = static_cast<std::size_t>(static_cast<double>(up) * taper);
    if (radix < 4 || taper < 1 || up == 0) {
        throw InputError{fmt::format("network.radix = {} must be at least 4, and network.taper = "
                                     "{} from 1 to one less than the radix",
                                     radix, taper)};
    }
    TreeShape shape{{}, {1}, {1}};
    for (; ports > radix; down = up = radix / 2) {
        shape.children.push_back(down);
        shape.parents.push_back(up);
        shape.parallel.push_back(1);
        ports = divided_up(ports, down);
    }
    shape.children.push_back(ports);
    return shape;
}

// The cables between one level and the next one up.
struct Stage {
    std::size_t children;
    std::size_t parents;
    std::size_t uplinks; // of each lower vertex
    std::size_t ports;   // in a subtree of the lower level
    std::size_t roots;   // of such a subtree
    std::size_t first_cable;
    std::size_t first_lower;
    std::size_t first_upper;
    Bandwidth bandwidth;
    Duration latency;

    // The cables out of one subtree.
    [[nodiscard]] std::size_t width() const { return roots * uplinks; }

    // Out of the subtree that holds `port`.
    [[nodiscard]] std::size_t cable_for(Vertex port, std::uint64_t path) const {
        const std::size_t lower = index_of(port) / ports * roots + path % roots;
        return first_cable + lower * uplinks + path / roots % uplinks;
    }
};

class FatTree final : public Topology {
public:
    FatTree(const NetworkSpec& spec, const TreeShape& shape, const Demand& demand) {
        outline_ = {.description = fmt::format(
                        "fat tree, with {} children and {} parent{}", written_sizes(shape.children),
                        written_sizes(shape.parents), shape.parents == Sizes{1} ? "" : "s"),
                    .ports = product_of(shape.children),
                    .ports_per_node = demand.ports_per_node(),
                    .has_bundles = true,
                    .least_latency = 2 * spec.latency,
                    .most_hops = 2 * shape.children.size()};
        std::size_t ports = 1;
        std::size_t roots = 1;
        for (std::size_t level = 0; level < shape.children.size(); ++level) {
            const bool at_nodes = level == 0;
            const std::size_t lower_count = outline_.ports / ports * roots;
            const Stage stage{
                .children = shape.children[level],
                .parents = shape.parents[level],
                .uplinks = bounded(shape.parents[level] * shape.parallel[level]),
                .ports = ports,
                .roots = roots,
                .first_cable = outline_.cables,
                .first_lower = outline_.vertices() - lower_count,
                .first_upper = outline_.vertices(),
                .bandwidth =
                    at_nodes ? spec.bandwidth : spec.switch_bandwidth.value_or(spec.bandwidth),
                .latency = at_nodes ? spec.latency : spec.switch_latency.value_or(spec.latency)};
            stages_.push_back(stage);
            outline_.cables += bounded(lower_count * stage.uplinks);
            ports *= stage.children;
            roots *= stage.parents;
            outline_.switches += outline_.ports / ports * roots;
        }
    }

    [[nodiscard]] Cable cable(std::size_t index) const override {
        const Stage& stage = stage_of(index);
        const std::size_t lower = (index - stage.first_cable) / stage.uplinks;
        const std::size_t parent = (index - stage.first_cable) % stage.parents;
        const std::size_t subtree = lower / stage.roots / stage.children;
        const std::size_t upper =
            (subtree * stage.parents + parent) * stage.roots + lower % stage.roots;
        return {id_at<Vertex>(stage.first_lower + lower), id_at<Vertex>(stage.first_upper + upper),
                stage.bandwidth, stage.latency};
    }

    [[nodiscard]] Bundle bundle_of(std::size_t cable) const override {
        const Stage& stage = stage_of(cable);
        return {cable - (cable - stage.first_cable) % stage.width(), stage.width()};
    }

    [[nodiscard]] std::size_t paths(Vertex from, Vertex to) const override {
        std::size_t paths = 1;
        for (const Stage& stage : std::span{stages_}.first(height_between(from, to))) {
            paths = std::lcm(paths, stage.width());
        }
        return paths;
    }

    void append_route(Vertex from, Vertex to, Draw draw, Route& route) const override {
        const std::size_t height = height_between(from, to);
        const std::uint64_t path = draw.value_or(index_of(to));
        for (std::size_t level = 0; level < height; ++level) {
            route.push_back(link_along(stages_[level].cable_for(from, path)));
        }
        for (std::size_t level = height; level-- > 0;) {
            route.push_back(link_against(stages_[level].cable_for(to, path)));
        }
    }

    [[nodiscard]] Duration latency(Vertex from, Vertex to, Draw /*draw*/) const override {
        const auto upper_stages = static_cast<Duration::rep>(height_between(from, to) - 1);
        return 2 * (stages_.front().latency + upper_stages * stages_.back().latency);
    }

    [[nodiscard]] std::string switch_name(std::size_t index) const override {
        const std::size_t vertex = outline_.ports + index;
        const auto above = std::ranges::upper_bound(stages_, vertex, {}, &Stage::first_upper);
        return fmt::format("switch{}_{}", above - stages_.begin(),
                           vertex - (above - 1)->first_upper);
    }

private:
    [[nodiscard]] const Stage& stage_of(std::size_t cable) const {
        return *(std::ranges::upper_bound(stages_, cable, {}, &Stage::first_cable) - 1);
    }

    [[nodiscard]] std::size_t height_between(Vertex from, Vertex to) const {
        std::size_t height = 1;
        while (height < stages_.size() &&
               index_of(from) / stages_[height].ports != index_of(to) / stages_[height].ports) {
            ++height;
        }
        return height;
    }

    std::vector<Stage> stages_;
};

} // namespace

TopologyPointer make_fat_tree(const NetworkSpec& spec, const Demand& demand) {
    return std::make_unique<FatTree>(
        spec, spec.children ? shape_by_levels(spec) : shape_by_radix(spec, demand.ports()), demand);
}

} // namespace vtime
