#include "analysis/report/network_picture.hpp"

#include "analysis/svg.hpp"
#include "support/input_error.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

namespace vtime {
namespace {

constexpr std::size_t most_vertices = 2048;
constexpr std::size_t most_cables = 10'000;
constexpr std::size_t most_named = 80;
constexpr double width = 1200;
constexpr double margin = 70;

using Point = std::complex<double>;

struct Layout {
    std::vector<Point> points; // by vertex
    double height = 0;
    double spacing = 0; // between neighbouring ports
};

// How many hops each vertex is from the nearest port, removed cables included.
std::vector<std::size_t> levels_in(const Topology& topology) {
    const Outline& outline = topology.outline();
    std::vector<std::size_t> levels(outline.ports, 0);
    levels.resize(outline.vertices(), outline.vertices());
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (std::size_t index = 0; index < outline.cables; ++index) {
            const Cable cable = topology.cable(index);
            std::size_t& first = levels[index_of(cable.first)];
            std::size_t& second = levels[index_of(cable.second)];
            if (std::max(first, second) > std::min(first, second) + 1) {
                (first > second ? first : second) = std::min(first, second) + 1;
                has_changed = true;
            }
        }
    }
    std::ranges::replace(levels, outline.vertices(), std::size_t{1});
    return levels;
}

// Each level on a line of its own or, where cables join switches of one level, on a circle.
Layout layout_by_levels(const Topology& topology) {
    const std::vector<std::size_t> levels = levels_in(topology);
    bool is_round = false;
    for (std::size_t index = 0; index < topology.outline().cables; ++index) {
        const Cable cable = topology.cable(index);
        is_round |= cable.first != cable.second &&
                    levels[index_of(cable.first)] == levels[index_of(cable.second)];
    }
    const auto top = static_cast<double>(std::ranges::max(levels));
    const double span = width - 2 * margin;
    Layout layout{.points = {},
                  .height = is_round ? span : std::min(160 * top, span),
                  .spacing = span * (is_round ? std::numbers::pi : 1) /
                             static_cast<double>(topology.outline().ports)};
    std::map<std::size_t, double> placed;
    for (const std::size_t level : levels) {
        const double along =
            (placed[level]++ + 0.5) / static_cast<double>(std::ranges::count(levels, level));
        const auto up = static_cast<double>(level);
        const double radius = span / 2 * (level == 0 ? 1 : 0.85 * (top + 1 - up) / top);
        layout.points.push_back(is_round ? Point{span / 2, span / 2} +
                                               std::polar(radius, 2 * std::numbers::pi * along)
                                         : Point{span * along, layout.height * (1 - up / top)});
    }
    return layout;
}

// The first dimension runs across and the second down. Further ones repeat that, across and down in
// turn, a little askew so that their cables do not hide each other.
Layout layout_as_grid(const Outline& outline) {
    std::vector<Point> points(outline.ports);
    Point extent{0, 0};
    std::size_t stride = 1;
    for (std::size_t axis = 0; axis < outline.periods.size(); stride = outline.periods[axis++]) {
        const double gap = axis < 2 ? 1 : 2;
        const double skew = axis < 2 ? 0 : 0.3;
        const Point step =
            axis % 2 == 0 ? Point{extent.real() + gap, skew} : Point{skew, extent.imag() + gap};
        for (std::size_t node = 0; node < points.size(); ++node) {
            const std::size_t coordinate = node % outline.periods[axis] / stride;
            points[node] += step * static_cast<double>(coordinate);
        }
        extent = points.back();
    }
    const double scale = (width - 2 * margin) / std::max({extent.real(), extent.imag(), 6.0});
    for (Point& point : points) {
        point *= scale;
    }
    return {points, extent.imag() * scale, scale};
}

Layout layout_of(const Topology& topology) {
    return topology.outline().is_direct ? layout_as_grid(topology.outline())
                                        : layout_by_levels(topology);
}

// `bend` is how far its middle is pulled to one side, for each unit of its length.
void draw_cable(Point from, Point to, double bend, const char* colour, bool stands_out, Svg& svg) {
    const Point pull = (from + to) / 2.0 + (to - from) * Point{0, bend};
    pugi::xml_node path = svg.shape(
        "path", "none", {{"stroke-width", stands_out ? 3 : 1}, {"opacity", stands_out ? 1 : 0.6}});
    path.append_attribute("d") =
        fmt::format("M{:.1f} {:.1f}Q{:.1f} {:.1f} {:.1f} {:.1f}", from.real(), from.imag(),
                    pull.real(), pull.imag(), to.real(), to.imag())
            .c_str();
    path.append_attribute("stroke") = colour;
}

void draw_vertex(Point at, double radius, bool is_switch, const char* colour,
                 const std::string& name, Svg& svg) {
    pugi::xml_node mark = svg.shape("rect", colour,
                                    {{"x", at.real() - radius},
                                     {"y", at.imag() - radius},
                                     {"width", 2 * radius},
                                     {"height", 2 * radius},
                                     {"rx", is_switch ? 0 : radius}});
    mark.append_child("title").text() = name.c_str();
}

void draw_cables(const Topology& topology, const Layout& layout, Bandwidth usual, Svg& svg) {
    std::map<std::pair<Vertex, Vertex>, double> drawn;
    for (std::size_t index = 0; index < topology.outline().cables; ++index) {
        const Cable cable = topology.cable(index);
        const Point from = layout.points[index_of(cable.first)];
        const Point to = layout.points[index_of(cable.second)];
        // Parallel cables fan out, and those that pass other nodes of a grid arch over them.
        const bool arches =
            topology.outline().is_direct && std::abs(to - from) > 1.1 * layout.spacing;
        const double bend = 0.06 * drawn[{cable.first, cable.second}]++ + (arches ? 0.15 : 0);
        const bool is_slow = cable.bandwidth.bytes_per_second < usual.bytes_per_second;
        const char* const working = is_slow ? "#e69f00" : "#778";
        draw_cable(from, to, bend, cable.is_removed() ? "#d01c1c" : working, is_slow, svg);
    }
}

void draw_vertices(const Fabric& fabric, const Layout& layout, Svg& svg) {
    const Topology& topology = fabric.topology();
    const Outline& outline = topology.outline();
    const std::vector<Vertex> in_use = fabric.ports_in_use();
    const double radius = std::clamp(layout.spacing / 3, 1.0, 8.0);
    for (std::size_t index = 0; index < outline.vertices(); ++index) {
        const std::string name = topology.name_of(id_at<Vertex>(index));
        const Point at = layout.points[index];
        if (index >= outline.ports) {
            draw_vertex(at, std::min(radius + 2, 9.0), true, "#222", name, svg);
            if (outline.switches <= most_named / 2) {
                svg.text(at.real(), at.imag() - 14, name, 12, "middle");
            }
            continue;
        }
        const bool is_used = std::ranges::binary_search(in_use, id_at<Vertex>(index));
        draw_vertex(at, radius, false, is_used ? "#0072b2" : "#bbb", name, svg);
        if (outline.ports <= most_named && index % outline.ports_per_node == 0) {
            svg.text(at.real(), at.imag() + 22, std::to_string(index / outline.ports_per_node), 10,
                     "middle");
        }
    }
}

} // namespace

std::vector<Point> points_of(const Topology& topology) {
    return layout_of(topology).points;
}

std::string picture_of(const Platform& platform, const Fabric& fabric) {
    const Outline& outline = fabric.topology().outline();
    if (outline.vertices() > most_vertices || outline.cables > most_cables) {
        throw InputError{fmt::format("a picture has at most {} NICs and switches, and {} links; "
                                     "this network has {} and {}",
                                     most_vertices, most_cables, outline.vertices(),
                                     outline.cables)};
    }
    constexpr double heading = 150;
    Layout layout = layout_of(fabric.topology());
    for (Point& point : layout.points) {
        point += Point{margin, heading};
    }
    Svg svg{width, heading + layout.height + margin};
    svg.text(margin, 36, platform.name, 22, "start");
    svg.text(margin, 60, outline.description, 14, "start");
    svg.text(margin, 80,
             "Blue: the job's nodes. Grey: others. Black: switches. Orange: links below "
             "network.bandwidth. Red: removed links.",
             14, "start");
    draw_cables(fabric.topology(), layout, platform.network.bandwidth, svg);
    draw_vertices(fabric, layout, svg);
    return svg.source();
}

} // namespace vtime
