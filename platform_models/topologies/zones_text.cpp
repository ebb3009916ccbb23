// Reads network.zones. docs/topologies.md has the statements.
#include "platform_models/topologies/zones.hpp"
#include "support/input_error.hpp"
#include "support/spelling.hpp"
#include "support/text_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace vtime {
namespace {

using Text = std::string_view;

// The words of one line. Those like "latency=2us" are its options.
class Statement {
public:
    explicit Statement(Text line) {
        for (const Text word : pieces_of(line, " \t")) {
            const std::size_t equals = word.find('=');
            if (equals == Text::npos) {
                words_.push_back(word);
            } else if (!options_.emplace(word.substr(0, equals), word.substr(equals + 1)).second) {
                throw InputError{fmt::format("{} is repeated", word.substr(0, equals + 1))};
            }
        }
    }

    [[nodiscard]] bool has_more() const { return taken_ < words_.size(); }

    Text next(Text what) {
        if (!has_more()) {
            throw InputError{fmt::format("it lacks {}", what)};
        }
        return words_[taken_++];
    }

    std::optional<Text> option(Text name) {
        const auto found = options_.extract(name);
        return found ? std::optional{found.mapped()} : std::nullopt;
    }

    void finish() const {
        if (has_more() || !options_.empty()) {
            throw InputError{
                fmt::format("{} does not belong there",
                            in_quotes(has_more() ? words_[taken_] : options_.begin()->first))};
        }
    }

private:
    std::vector<Text> words_;
    std::size_t taken_ = 0;
    std::map<Text, Text> options_;
};

class ZonesReader {
public:
    ZonesReader() {
        all_.points.emplace_back();
        all_.zones[open_];
    }

    void read(Statement statement) {
        const Text verb = statement.next("a first word");
        if (verb == "link") {
            read_link(statement);
        } else if (verb == "zone") {
            open_zone(statement);
        } else if (verb == "end") {
            close_zone();
        } else if (verb == "nodes") {
            read_nodes(statement);
        } else if (verb == "router") {
            add_named_point(statement);
        } else if (verb == "route" || verb == "oneway" || verb == "bypass") {
            read_route(statement, verb);
        } else {
            throw InputError{
                "a line starts with link, zone, end, nodes, router, route, oneway or bypass"};
        }
        statement.finish();
    }

    GraphSpec finish(std::string text) {
        if (open_ != PointId{} || all_.nodes.empty()) {
            throw InputError{all_.nodes.empty() ? "has no nodes" : "has a zone without its end"};
        }
        graph_.text = std::move(text);
        graph_.nodes = static_cast<std::uint32_t>(all_.nodes.size());
        graph_.zones = std::make_shared<Zones>(std::move(all_));
        return std::move(graph_);
    }

private:
    using PointId = Zones::PointId;
    using Kind = Zones::Kind;
    using Links = Zones::Links;

    template <class Value>
    static const Value& named(const std::unordered_map<Text, Value>& known, Text name, Text what) {
        const auto found = known.find(name);
        if (found == known.end()) {
            throw InputError{fmt::format("no {} {} comes before it", what, in_quotes(name))};
        }
        return found->second;
    }

    Zones::Zone& zone() { return all_.zones.at(open_); }

    Links add_cables(Links links) {
        links.first_cable = std::exchange(all_.cables, bounded(all_.cables + links.count));
        return all_.links.emplace_back(std::move(links));
    }

    void read_link(Statement& statement) {
        const Text name = statement.next("a name");
        Links link{.name = std::string{name}, .figures = graph_.links.size()};
        if (statement.has_more()) {
            const Text sharing = statement.next("");
            if (sharing != "shared" && sharing != "fatpipe") {
                throw InputError{fmt::format("{} is not shared or fatpipe", in_quotes(sharing))};
            }
            link.sharing = sharing == "shared" ? Zones::Sharing::shared : Zones::Sharing::fat_pipe;
        }
        GraphSpec::Link& figures = graph_.links.emplace_back();
        if (const auto bandwidth = statement.option("bandwidth")) {
            figures.bandwidth = parse_bandwidth(*bandwidth);
        }
        if (const auto latency = statement.option("latency")) {
            figures.latency = parse_duration(*latency, Zero::allowed);
        }
        if (!links_.emplace(name, add_cables(std::move(link))).second) {
            throw InputError{"an earlier link has that name"};
        }
    }

    PointId add_point(bool is_node, std::optional<Text> position) {
        const auto point = id_at<PointId>(bounded(all_.points.size()));
        const auto depth = static_cast<std::uint8_t>(all_[open_].depth + 1);
        all_.points.push_back({open_, zone().members++, depth, is_node});
        if (!position) {
            return point;
        }
        const std::vector<Text> numbers = pieces_of(*position, ",");
        std::array<double, 3>& coordinates = all_.coordinates[point];
        for (std::size_t axis = 0; axis < coordinates.size(); ++axis) {
            const auto number = numbers.size() == coordinates.size()
                                    ? number_in<double>(numbers[axis])
                                    : std::nullopt;
            if (!number || !std::isfinite(*number) || zone().kind != Kind::vivaldi) {
                throw InputError{"at=X,Y,HEIGHT is three numbers, for a member of a vivaldi zone"};
            }
            coordinates.at(axis) = *number;
        }
        return point;
    }

    PointId add_named_point(Statement& statement) {
        const Text name = statement.next("a name");
        if (zone().kind == Kind::shaped) {
            throw InputError{"a torus, fat_tree or dragonfly holds only nodes"};
        }
        const PointId point = add_point(false, statement.option("at"));
        if (node_number(name) || !points_.emplace(name, point).second) {
            throw InputError{"a node, or an earlier router or zone, has that name"};
        }
        return point;
    }

    void read_nodes(Statement& statement) {
        const Text range = statement.next("numbers, like 0-15");
        const auto first = plain_number(range.substr(0, range.find('-')));
        const auto last = plain_number(range.substr(range.find('-') + 1));
        if (first != all_.nodes.size() || last < first) {
            throw InputError{fmt::format("the next nodes are {0}, or a range from {0}", //
                                         all_.nodes.size())};
        }
        const auto position = statement.option("at");
        for (const std::size_t end = bounded(std::size_t{*last} + 1); all_.nodes.size() < end;) {
            all_.nodes.push_back(add_point(true, position));
        }
    }

    void open_zone(Statement& statement) {
        constexpr std::size_t deepest = 32;
        static const std::map<Text, Kind> kinds{
            {"full", Kind::full},       {"shortest", Kind::shortest}, {"star", Kind::star},
            {"vivaldi", Kind::vivaldi}, {"flat", Kind::flat},         {"torus", Kind::shaped},
            {"fat_tree", Kind::shaped}, {"dragonfly", Kind::shaped}};
        if (zone().kind == Kind::flat || all_[open_].depth == deepest) {
            throw InputError{fmt::format("zones nest at most {} deep, and not in a flat one", //
                                         deepest)};
        }
        open_ = add_named_point(statement);
        const Text kind = statement.next("the zone's kind");
        if (!kinds.contains(kind)) {
            throw InputError{
                "a zone is full, shortest, star, vivaldi, flat, torus, fat_tree or dragonfly"};
        }
        Zones::Zone& zone = all_.zones[open_];
        zone.kind = kinds.at(kind);
        const auto link_in = [&](Text option) {
            const auto name = statement.option(option);
            return name ? std::optional{named(links_, *name, "link")} : std::nullopt;
        };
        if (zone.kind >= Kind::vivaldi && !(zone.links = link_in("link"))) {
            throw InputError{"it lacks link=NAME"};
        }
        if (zone.kind >= Kind::flat) {
            zone.limiters = link_in("limiter");
        }
        if (zone.kind == Kind::flat) {
            zone.backbone = link_in("backbone");
        } else if (zone.kind == Kind::shaped) {
            zone.shape.emplace(kind, statement.next("the zone's sizes"));
        }
    }

    // So far a cluster has only the patterns of its links.
    void close_zone() {
        if (open_ == PointId{}) {
            throw InputError{"no zone is open"};
        }
        Zones::Zone& closed = zone();
        const std::optional<ZoneCluster>& shape = closed.shape;
        if (shape && shape->nodes() != closed.members) {
            throw InputError{fmt::format("the zone's sizes call for {} nodes, and it has {}",
                                         shape->nodes(), closed.members)};
        }
        if (closed.kind >= Kind::flat) {
            Links pattern = *closed.links;
            closed.links->first_cable = all_.cables;
            for (const auto& [count, width] :
                 shape ? shape->cables() : std::vector{ZoneCluster::Cables{closed.members}}) {
                pattern.count = count;
                pattern.width = width;
                add_cables(pattern);
                pattern.name += '+';
            }
        }
        if (closed.limiters) {
            closed.limiters->count = shape ? shape->vertices() : closed.members;
            closed.limiters = add_cables(*closed.limiters);
        }
        open_ = all_[open_].zone;
    }

    [[nodiscard]] PointId point_named(Text name) const {
        const auto node = node_number(name);
        return node && *node < all_.nodes.size() ? all_.nodes[*node]
                                                 : named(points_, name, "node, router or zone");
    }

    // A node or router at any depth in the open zone stands for the member that holds it.
    [[nodiscard]] std::pair<Zones::Place, PointId> end_named(Text name) const {
        if (name == "*") {
            return {Zones::anywhere, {}};
        }
        const PointId end = point_named(name);
        PointId member = end;
        while (member != PointId{} && all_[member].zone != open_) {
            member = all_[member].zone;
        }
        if (member == PointId{} || all_.zones.contains(end)) {
            throw InputError{fmt::format("{} is no node or router within this zone", name)};
        }
        return {all_[member].place, end};
    }

    void read_route(Statement& statement, Text verb) {
        const auto [start, from] = end_named(statement.next("its two ends"));
        const auto [goal, to] = end_named(statement.next("its second end"));
        const Kind kind = zone().kind;
        const bool has_hub = kind == Kind::star || kind == Kind::vivaldi;
        if (kind >= Kind::flat || start == goal ||
            (has_hub && verb != "bypass") != (std::max(start, goal) == Zones::anywhere)) {
            throw InputError{"a route joins two members of a full or shortest zone, or one member "
                             "of a star or vivaldi zone and *"};
        }
        Route out;
        Route back;
        while (statement.has_more()) {
            const Text word = statement.next("");
            const bool backwards = word.starts_with('~');
            const Links& link = named(links_, word.substr(backwards ? 1 : 0), "link");
            out.push_back(link.link(0, backwards));
            back.push_back(link.link(0, !backwards));
        }
        std::ranges::reverse(back);
        Zones::Segments& segments = verb == "bypass" ? zone().bypasses : zone().segments;
        if (!segments.try_emplace({start, goal}, Zones::Segment{from, to, out}).second ||
            (verb == "route" &&
             !segments.try_emplace({goal, start}, Zones::Segment{to, from, back}).second)) {
            throw InputError{"there is a route between those already"};
        }
    }

    GraphSpec graph_;
    Zones all_;
    PointId open_{};
    std::unordered_map<Text, Links> links_;
    std::unordered_map<Text, PointId> points_;
};

} // namespace

GraphSpec parse_zones(std::string_view text) {
    ZonesReader reader;
    std::string tidy;
    for (const Line& line : lines_of(text)) {
        try {
            reader.read(Statement{line.text});
        } catch (const InputError& error) {
            throw InputError{
                fmt::format("has a mistake in {}: {}", in_quotes(line.text), error.what())};
        }
        tidy.append(line.text).push_back('\n');
    }
    return reader.finish(std::move(tidy));
}

} // namespace vtime
