// The routes are those that SimGrid 3.32 takes, also where the wiring allows better ones.
#include "platform_models/topologies/zone_cluster.hpp"

#include "support/input_error.hpp"
#include "support/text_file.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace vtime {

ZoneCluster::ZoneCluster(std::string_view shape, std::string_view parameters) {
    constexpr std::size_t longest_list = 32;
    Sizes lengths;
    bool is_positive = true;
    for (const std::string_view list : pieces_of(parameters, ";")) {
        Sizes& numbers = lists_.emplace_back();
        for (const std::string_view number : pieces_of(list, ",")) {
            is_positive &= numbers.emplace_back(plain_number(number).value_or(0)) > 0;
        }
        is_positive &= !numbers.empty() && numbers.size() <= longest_list;
        lengths.push_back(numbers.size());
    }
    const auto require = [&](bool has_form, std::string_view form) {
        if (!has_form || !is_positive) {
            throw InputError{fmt::format("is not {}, in positive numbers, at most {} in a list",
                                         form, longest_list)};
        }
    };
    if (shape == "torus") {
        require(lengths.size() == 1, "X,Y,...");
        vertices_ = nodes_ = product_of(lists_[0]);
        cables_ = {{bounded(nodes_ * lengths[0])}};
        walk_ = &ZoneCluster::walk_torus;
    } else if (shape == "fat_tree") {
        const std::size_t levels = is_positive && !lists_.empty() ? lists_[0][0] : 0;
        require(lengths == Sizes{1, levels, levels, levels},
                "LEVELS;CHILDREN,...;PARENTS,...;PARALLEL,...");
        lay_out_tree();
    } else {
        require(lengths == Sizes{2, 2, 2, 1}, "GROUPS,LINKS;CHASSIS,LINKS;ROUTERS,LINKS;NODES");
        lay_out_dragonfly();
    }
}

// Each node has a cable to its upper neighbour in each dimension. A tie goes the way that does not
// wrap round, except from above the middle.
void ZoneCluster::walk_torus(std::size_t from, std::size_t to, const Walker& walker) const {
    const Sizes& sizes = lists_[0];
    std::size_t here = from;
    for (std::size_t axis = 0, stride = 1; axis < sizes.size(); stride *= sizes[axis++]) {
        const std::size_t size = sizes[axis];
        const std::size_t start = from / stride % size;
        const std::size_t goal = to / stride % size;
        const bool goes_up = (goal > start && goal <= start + size / 2) ||
                             (start > size / 2 && (start + size / 2) % size >= goal);
        for (std::size_t at = start; at != goal;) {
            const std::size_t row = here - at * stride;
            at = (at + (goes_up ? 1 : size - 1)) % size;
            const std::size_t next = row + at * stride;
            walker.pass(here);
            walker.cross((goes_up ? here : next) * sizes.size() + axis, !goes_up);
            here = next;
        }
    }
    walker.pass(to);
}

void ZoneCluster::lay_out_tree() {
    nodes_ = product_of(lists_[1]);
    Level level{0, 0, 1, 1};
    for (std::size_t height = 0; height < lists_[1].size(); ++height) {
        levels_.push_back(level);
        const std::size_t members = bounded(level.copies * (nodes_ / level.span));
        const std::size_t uplinks = bounded(bounded(lists_[2][height]) * lists_[3][height]);
        level = {level.first_vertex + members, bounded(level.first_cable + members * uplinks),
                 bounded(level.copies * lists_[2][height]), level.span * lists_[1][height]};
    }
    levels_.push_back(level);
    vertices_ = bounded(level.first_vertex + level.copies);
    cables_ = {{level.first_cable}};
    walk_ = &ZoneCluster::walk_tree;
}

// D-mod-k upwards. Downwards, the source's number selects among parallel links.
void ZoneCluster::walk_tree(std::size_t from, std::size_t to, const Walker& walker) const {
    const Sizes& children = lists_[1];
    const Sizes& parents = lists_[2];
    const Sizes& parallel = lists_[3];
    std::size_t height = 0;
    std::size_t copy = 0;
    const auto above = [&](std::size_t node) {
        return copy + levels_[height].copies * (node / levels_[height].span);
    };
    const auto cross = [&](std::size_t node, std::size_t uplink, bool backwards) {
        walker.cross(levels_[height].first_cable +
                         above(node) * parents[height] * parallel[height] + uplink,
                     backwards);
    };
    for (; above(from) != above(to); ++height) {
        const std::size_t uplink =
            to / levels_[height].copies % (parents[height] * parallel[height]);
        walker.pass(levels_[height].first_vertex + above(from));
        cross(from, uplink, false);
        copy += levels_[height].copies * (uplink % parents[height]);
    }
    // SimGrid's search for a port goes on in the next switch from where it stopped in the last.
    for (std::optional<std::size_t> port; height > 0;) {
        walker.pass(levels_[height].first_vertex + above(to));
        --height;
        const std::size_t child = to / levels_[height].span % children[height];
        const std::size_t next =
            port && *port >= child ? (*port - child) / children[height] + 1 : 0;
        const std::size_t link = port && next < parallel[height] ? next : from % parallel[height];
        port = child + link * children[height];
        const std::size_t parent = copy / levels_[height].copies;
        copy %= levels_[height].copies;
        cross(to, parent + link * parents[height], true);
    }
    walker.pass(to);
}

// After the nodes' cables come squares of them: in each chassis, across the chassis of each group,
// and between the groups. Only the half of a square above its diagonal is used.
void ZoneCluster::lay_out_dragonfly() {
    const std::size_t groups = lists_[0][0];
    const std::size_t chassis = lists_[1][0];
    const std::size_t blades = lists_[2][0];
    if (groups > blades) {
        throw InputError{"has more groups than a chassis has routers, which SimGrid cannot route"};
    }
    const std::size_t routers = product_of(Sizes{groups, chassis, blades});
    nodes_ = bounded(routers * lists_[3][0]);
    vertices_ = nodes_ + routers;
    cables_ = {{nodes_},
               {bounded(routers * blades), lists_[2][1]},
               {bounded(routers * chassis), lists_[1][1]},
               {groups * groups, lists_[0][1]}};
    walk_ = &ZoneCluster::walk_dragonfly;
}

// Router g of a group's first chassis has the cable to group g.
void ZoneCluster::walk_dragonfly(std::size_t from, std::size_t to, const Walker& walker) const {
    struct Place {
        std::size_t group, chassis, blade;
    };
    const std::size_t chassis = lists_[1][0];
    const std::size_t blades = lists_[2][0];
    const auto place_of = [&](std::size_t node) {
        const std::size_t router = node / lists_[3][0];
        return Place{router / blades / chassis, router / blades % chassis, router % blades};
    };
    Place here = place_of(from);
    const Place goal = place_of(to);
    const auto pass = [&](Place at) {
        walker.pass(nodes_ + (at.group * chassis + at.chassis) * blades + at.blade);
    };
    const auto hop = [&](std::size_t first, std::size_t side, std::size_t& at, std::size_t next) {
        if (at != next) {
            pass(here);
            walker.cross(first + std::min(at, next) * side + std::max(at, next), at > next);
            at = next;
        }
    };
    const auto to_blade = [&](std::size_t blade) {
        hop(nodes_ + (here.group * chassis + here.chassis) * blades * blades, blades, here.blade,
            blade);
    };
    const auto to_chassis = [&](std::size_t next) {
        hop(nodes_ + cables_[1].count + (here.group * blades + here.blade) * chassis * chassis,
            chassis, here.chassis, next);
    };
    walker.pass(from);
    walker.cross(from, false);
    if (const std::size_t left = here.group; left != goal.group) {
        to_blade(goal.group);
        to_chassis(0);
        hop(nodes_ + cables_[1].count + cables_[2].count, lists_[0][0], here.group, goal.group);
        here.blade = left;
    }
    if (here.blade != goal.blade) {
        to_blade(goal.blade);
        here.chassis = 0; // as in SimGrid, wherever the route really is
    }
    to_chassis(goal.chassis);
    pass(goal);
    walker.cross(to, true);
    walker.pass(to);
}

} // namespace vtime
