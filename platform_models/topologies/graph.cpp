// Switches and links as the platform lists them, with the shortest routes.
#include "platform_models/routing/shortest_paths.hpp"
#include "platform_models/topologies/sizing.hpp"
#include "support/input_error.hpp"
#include "support/spelling.hpp"
#include "support/text_file.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

namespace vtime {
namespace {

using Text = std::string_view;
using End = GraphSpec::End;

// "leaf[0-2]" is leaf0, leaf1 and leaf2.
std::vector<std::string> names_in(Text word) {
    const std::size_t open = word.find('[');
    const std::size_t close = word.find(']', open);
    if (close == Text::npos) {
        return {std::string{word}};
    }
    const Text range = word.substr(open + 1, close - open - 1);
    const auto first = plain_number(range.substr(0, range.find('-')));
    const auto last = plain_number(range.substr(range.find('-') + 1));
    if (!first || !last || *first > *last || (range.starts_with('0') && range.find('-') != 1)) {
        throw InputError{"a range is written like [0-15], with no leading zeros"};
    }
    std::vector<std::string> names(bounded(std::size_t{*last} - *first + 1));
    for (std::size_t i = 0; i < names.size(); ++i) {
        names[i] = fmt::format("{}{}{}", word.substr(0, open), *first + i, word.substr(close + 1));
    }
    return names;
}

// Settings such as "latency=2us", with or without blanks inside.
void read_settings(std::span<const Text> words, GraphSpec::Link& link) {
    const std::string joined = fmt::format("{}", fmt::join(words, ""));
    for (Text rest = joined; !rest.empty();) {
        const Text setting =
            rest.substr(0, std::min(rest.find("bandwidth=", 1), rest.find("latency=", 1)));
        rest.remove_prefix(setting.size());
        const Text value = setting.substr(setting.find('=') + 1);
        try {
            if (setting.starts_with("bandwidth=") && !link.bandwidth) {
                link.bandwidth = parse_bandwidth(value);
            } else if (setting.starts_with("latency=") && !link.latency) {
                link.latency = parse_duration(value, Zero::refused);
            } else {
                throw InputError{"follows the two ends, where only bandwidth= and latency= may, "
                                 "once each"};
            }
        } catch (const InputError& error) {
            throw InputError{fmt::format("{} {}", in_quotes(setting), error.what())};
        }
    }
}

class GraphReader {
public:
    void read_line(Text line) {
        const std::vector<Text> words = pieces_of(line, " \t");
        if (words.size() < 2) {
            throw InputError{"a link is two names with a blank between them"};
        }
        GraphSpec::Link link;
        read_settings(std::span{words}.subspan(2), link);
        const std::vector<std::string> firsts = names_in(words[0]);
        const std::vector<std::string> seconds = names_in(words[1]);
        bounded(graph_.links.size() + firsts.size() * seconds.size());
        // A range with itself joins each pair once.
        const bool is_clique = words[0] == words[1] && firsts.size() > 1;
        for (std::size_t i = 0; i < firsts.size(); ++i) {
            link.first = end_named(firsts[i]);
            for (std::size_t j = is_clique ? i + 1 : 0; j < seconds.size(); ++j) {
                link.second = end_named(seconds[j]);
                if (link.first.is_node == link.second.is_node &&
                    link.first.index == link.second.index) {
                    throw InputError{fmt::format("it joins {} to itself", firsts[i])};
                }
                graph_.links.push_back(link);
            }
        }
    }

    GraphSpec finish(std::string text) {
        if (graph_.nodes == 0) {
            throw InputError{"has no node; nodes are called node0, node1 and so on"};
        }
        graph_.text = std::move(text);
        return std::move(graph_);
    }

private:
    End end_named(const std::string& name) {
        const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
        if (!std::ranges::all_of(name, is_plain) || plain_number(name)) {
            throw InputError{fmt::format("{} is not a name of letters, digits and underscores, "
                                         "such as node0 or leaf_1",
                                         in_quotes(name))};
        }
        if (name.starts_with("node") || name.starts_with("Node") || name.starts_with("NODE")) {
            return node_named(name);
        }
        const auto [known, is_new] = switches_.try_emplace(name, graph_.switches.size());
        if (is_new) {
            graph_.switches.push_back(name);
        }
        return {false, known->second, {}};
    }

    End node_named(Text name) {
        constexpr Text nic_mark = "_nic";
        const std::size_t mark = name.find(nic_mark);
        const auto node = node_number(name.substr(0, mark));
        const auto nic =
            mark == Text::npos ? std::nullopt : plain_number(name.substr(mark + nic_mark.size()));
        if (!node || (mark != Text::npos && !nic)) {
            throw InputError{fmt::format("{} is not a node, like node0, or a NIC, like node0_nic1",
                                         in_quotes(name))};
        }
        graph_.nodes = std::max<std::uint32_t>(graph_.nodes, bounded(std::size_t{*node} + 1));
        return {true, *node, nic};
    }

    GraphSpec graph_;
    std::unordered_map<std::string, std::uint32_t> switches_;
};

class Graph final : public Topology {
public:
    Graph(const NetworkSpec& spec, const Demand& demand) : switches_{spec.links->switches} {
        outline_ = {.description = "graph",
                    .ports = bounded(spec.links->nodes * demand.ports_per_node()),
                    .ports_per_node = demand.ports_per_node(),
                    .switches = switches_.size(),
                    .least_latency = Duration::max()};
        for (const GraphSpec::Link& link : spec.links->links) {
            add_cables(link, spec);
        }
        outline_.cables = cables_.size();
        paths_.emplace(*this);
        require_connected();
        refuse_dead_ends();
    }

    [[nodiscard]] Cable cable(std::size_t index) const override { return cables_[index]; }

    [[nodiscard]] std::size_t paths(Vertex from, Vertex to) const override {
        return paths_->count(from, to);
    }

    void append_route(Vertex from, Vertex to, Draw draw, Route& route) const override {
        paths_->append_route(from, to, draw, route);
    }

    [[nodiscard]] std::string switch_name(std::size_t index) const override {
        return switches_[index];
    }

private:
    [[nodiscard]] Vertex vertex_of(const End& end, std::size_t nic) const {
        const std::size_t nics = outline_.ports_per_node;
        if (end.nic.value_or(0) >= nics) {
            throw InputError{fmt::format("network.links names node{}_nic{}, but node.nics = {}",
                                         end.index, *end.nic, nics)};
        }
        return end.is_node ? id_at<Vertex>(end.index * nics + end.nic.value_or(nic))
                           : switch_at(end.index);
    }

    void add_cables(const GraphSpec::Link& link, const NetworkSpec& spec) {
        const auto is_whole_node = [](const End& end) { return end.is_node && !end.nic; };
        const std::size_t copies =
            is_whole_node(link.first) || is_whole_node(link.second) ? outline_.ports_per_node : 1;
        const Duration latency = link.latency.value_or(spec.latency);
        bounded(cables_.size() + copies);
        for (std::size_t nic = 0; nic < copies; ++nic) {
            cables_.push_back({vertex_of(link.first, nic), vertex_of(link.second, nic),
                               link.bandwidth.value_or(spec.bandwidth), latency});
        }
        // A route is one link between two nodes, or has a link at each end.
        if (link.first.is_node || link.second.is_node) {
            const int crossed = link.first.is_node && link.second.is_node ? 1 : 2;
            outline_.least_latency = std::min(outline_.least_latency, crossed * latency);
        }
    }

    void require_connected() const {
        std::vector<Vertex> ports(outline_.ports);
        for (std::size_t port = 0; port < ports.size(); ++port) {
            ports[port] = id_at<Vertex>(port);
        }
        if (const auto apart = paths_->find_separated(ports)) {
            throw InputError{fmt::format("network.links is disconnected: no route joins {} and {} "
                                         "(nodes count from node0, and only switches pass traffic "
                                         "on)",
                                         name_of(apart->first), name_of(apart->second))};
        }
    }

    // A misspelt name makes one, and the link that was meant is then missing.
    void refuse_dead_ends() const {
        std::vector<std::size_t> links(outline_.vertices());
        for (const Cable& cable : cables_) {
            ++links[index_of(cable.first)];
            ++links[index_of(cable.second)];
        }
        for (std::size_t index = 0; index < switches_.size() && outline_.ports > 1; ++index) {
            if (links[outline_.ports + index] == 1) {
                throw InputError{fmt::format("network.links: the switch {} has only one link, so "
                                             "no route can cross it; is it misspelt?",
                                             switches_[index])};
            }
        }
    }

    std::vector<std::string> switches_;
    std::vector<Cable> cables_;
    std::optional<ShortestPaths> paths_;
};

} // namespace

GraphSpec parse_graph(std::string_view text) {
    GraphReader reader;
    std::string tidy;
    for (const Line& line : lines_of(text)) {
        for (const Text link : pieces_of(line.text, ";")) {
            try {
                reader.read_line(link);
            } catch (const InputError& error) {
                throw InputError{
                    fmt::format("has a mistake in {}: {}", in_quotes(link), error.what())};
            }
            tidy.append(link).push_back('\n');
        }
    }
    return reader.finish(std::move(tidy));
}

TopologyPointer make_graph(const NetworkSpec& spec, const Demand& demand) {
    if (!spec.links) {
        throw InputError{"network.links is missing, which a graph needs"};
    }
    return spec.links->zones ? make_zones(spec, demand) : std::make_unique<Graph>(spec, demand);
}

} // namespace vtime
