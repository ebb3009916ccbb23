#include "platform_models/config/layout_keys.hpp"

#include "platform_models/config/platform_keys.hpp"
#include "platform_models/topologies/topology.hpp"
#include "support/input_error.hpp"
#include "support/spelling.hpp"
#include "support/text_file.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>

namespace vtime {
namespace {

using Text = std::string_view;

constexpr auto topologies =
    std::to_array<Text>({"star", "fat_tree", "dragonfly", "torus", "mesh", "hyperx", "graph"});
constexpr auto policies = std::to_array<Text>({"block", "cyclic", "random", "map"});

// "Fat-Tree" is "fat_tree".
std::string plain_spelling(Text text) {
    std::string name{trimmed(text)};
    std::ranges::transform(name, name.begin(), [](unsigned char letter) {
        return letter == '-' || letter == ' ' ? '_' : std::tolower(letter);
    });
    return name;
}

std::string one_of(std::span<const Text> names, Text what, Text text) {
    std::string name = plain_spelling(text);
    if (std::ranges::count(names, name) == 0) {
        throw InputError{
            fmt::format("is not {} that vtime models; it has {}", what, fmt::join(names, ", "))};
    }
    return name;
}

std::string topology_name(Text text) {
    return one_of(topologies, "a topology", text);
}

Routing routing_named(Text text) {
    const auto* const name =
        std::ranges::find(routing_names, one_of(routing_names, "a routing", text));
    return id_at<Routing>(static_cast<std::size_t>(name - routing_names.begin()));
}

std::string policy_name(Text text) {
    return one_of(policies, "a placement", text);
}

NodePart part_named(Text text) {
    // Two ranks never share a thread.
    const auto shared = std::span{node_part_names}.first(index_of(NodePart::thread));
    const auto name = std::ranges::find(shared, one_of(shared, "for a part of a node", text));
    return id_at<NodePart>(static_cast<std::size_t>(name - shared.begin()));
}

template <bool may_be_automatic> Counts counts(Text text) {
    constexpr std::size_t most = 32;
    Counts counts;
    for (const Text piece : pieces_of(text, "xX,; \n")) {
        const bool is_automatic = may_be_automatic && piece == "auto";
        if (!is_automatic && !plain_number(piece)) {
            throw InputError{fmt::format("is not a list of whole numbers, like \"8x4\"{}",
                                         may_be_automatic ? " or \"8 x auto\"" : "")};
        }
        counts.values.push_back(is_automatic ? Counts::automatic : parse_count(piece));
    }
    if (counts.values.empty() || counts.values.size() > most) {
        throw InputError{fmt::format("must have from 1 to {} numbers, like \"8x4\"", most)};
    }
    return counts;
}

std::uint32_t node_named(Text text) {
    const auto node = node_number(text);
    if (!node) {
        throw InputError{"is for no node; name one like node.slowdown.3"};
    }
    return *node;
}

std::string link_named(Text text) {
    const std::vector<Text> parts = pieces_of(text, "-");
    if (parts.size() != 2 && (parts.size() != 3 || !plain_number(parts[2]))) {
        throw InputError{"is for no link; name one by its ends, like node3-switch"};
    }
    return fmt::format("{}", fmt::join(parts, "-"));
}

std::string some_text(Text text) {
    if (trimmed(text).empty()) {
        throw InputError{"is empty"};
    }
    return std::string{trimmed(text)};
}

// When a key has an effect.
struct Condition {
    Text text;
    bool (*holds)(const Platform& platform);
};

bool is_among(const Platform& platform, std::initializer_list<Text> names) {
    return std::ranges::count(names, platform.network.topology) > 0;
}

bool is_among(const Platform& platform, std::initializer_list<Routing> routings) {
    return std::ranges::count(routings, platform.network.routing.value_or(Routing::fixed)) > 0;
}

constexpr Condition on_star{"a star", [](const Platform& p) { return is_among(p, {"star"}); }};
constexpr Condition on_backbone{"a star with network.backbone_bandwidth", [](const Platform& p) {
                                    return on_star.holds(p) && p.network.backbone_bandwidth;
                                }};
constexpr Condition on_switches{"a fat_tree, dragonfly or hyperx", [](const Platform& p) {
                                    return is_among(p, {"fat_tree", "dragonfly", "hyperx"});
                                }};
constexpr Condition on_tree{"a fat_tree",
                            [](const Platform& p) { return is_among(p, {"fat_tree"}); }};
constexpr Condition on_radix{"a fat_tree without network.children", [](const Platform& p) {
                                 return on_tree.holds(p) && !p.network.children;
                             }};
constexpr Condition on_children{"a fat_tree with network.children", [](const Platform& p) {
                                    return on_tree.holds(p) && p.network.children;
                                }};
constexpr Condition on_parents{
    "a fat_tree with network.children and network.parents",
    [](const Platform& p) { return on_children.holds(p) && p.network.parents; }};
constexpr Condition on_grid{"a torus, mesh or hyperx", [](const Platform& p) {
                                return is_among(p, {"torus", "mesh", "hyperx"});
                            }};
constexpr Condition on_switch_grid{"a dragonfly or hyperx", [](const Platform& p) {
                                       return is_among(p, {"dragonfly", "hyperx"});
                                   }};
constexpr Condition on_dragonfly{"a dragonfly",
                                 [](const Platform& p) { return is_among(p, {"dragonfly"}); }};
constexpr Condition on_open_pairs{
    "a dragonfly without network.links_between_groups",
    [](const Platform& p) { return on_dragonfly.holds(p) && !p.network.links_between_groups; }};
constexpr Condition on_open_groups{"a dragonfly without network.groups", [](const Platform& p) {
                                       return on_dragonfly.holds(p) && !p.network.groups;
                                   }};
constexpr Condition on_own_topology{
    "a dragonfly, if it is minimal or valiant", [](const Platform& p) {
        return on_dragonfly.holds(p) || !is_among(p, {Routing::minimal, Routing::valiant});
    }};
constexpr Condition on_chance{
    "network.routing = ecmp, adaptive or valiant", [](const Platform& p) {
        return is_among(p, {Routing::ecmp, Routing::adaptive, Routing::valiant});
    }};
constexpr Condition on_graph{"a graph", [](const Platform& p) { return is_among(p, {"graph"}); }};
constexpr Condition on_random{"placement.policy = random", [](const Platform& p) {
                                  return p.placement.chosen_policy() == "random";
                              }};
constexpr Condition on_map{"placement.policy = map",
                           [](const Platform& p) { return p.placement.chosen_policy() == "map"; }};
constexpr Condition on_no_xml{"a node without node.hwloc_file",
                              [](const Platform& p) { return !p.node.hwloc_file; }};

struct ConditionalKey {
    Key key;
    Condition condition;
    void (*unset)(Platform& platform);
};

template <auto parse, auto... path>
constexpr ConditionalKey key_if(Text name, Condition condition) {
    return {value_key<parse, path...>(name), condition,
            [](Platform& platform) { (platform.*....*path).reset(); }};
}

template <auto parse, auto member>
constexpr ConditionalKey network_key(Text name, Condition condition) {
    return key_if<parse, &Platform::network, member>(name, condition);
}

template <auto parse, auto member>
constexpr ConditionalKey network_list(Text name, Condition condition) {
    ConditionalKey list = network_key<parse, member>(name, condition);
    list.key.is_list = true;
    return list;
}

// network.links and network.zones are two ways to give the one graph.
template <bool has_zones> constexpr ConditionalKey graph_key(Text name) {
    return {{name,
             [](Platform& platform, Text, Text value) {
                 std::optional<GraphSpec>& graph = platform.network.links;
                 if (graph && (graph->zones != nullptr) != has_zones) {
                     throw InputError{"is refused: a graph has network.links or network.zones"};
                 }
                 graph = has_zones ? parse_zones(value) : parse_graph(value);
             },
             [](const Platform& platform, Text stem, std::vector<Setting>& settings) {
                 const std::optional<GraphSpec>& graph = platform.network.links;
                 if (graph && (graph->zones != nullptr) == has_zones) {
                     list_value(stem, *graph, settings);
                 }
             },
             true},
            on_graph,
            [](Platform& platform) { platform.network.links.reset(); }};
}

using Net = NetworkSpec;

constexpr auto conditional_keys = std::to_array<ConditionalKey>({
    network_key<parse_bandwidth, &Net::backbone_bandwidth>("network.backbone_bandwidth", on_star),
    network_key<any_time, &Net::backbone_latency>("network.backbone_latency", on_backbone),
    network_key<parse_bandwidth, &Net::switch_bandwidth>("network.switch_bandwidth", on_switches),
    network_key<positive_time, &Net::switch_latency>("network.switch_latency", on_switches),
    network_key<parse_count, &Net::radix>("network.radix", on_radix),
    network_key<parse_factor, &Net::taper>("network.taper", on_radix),
    network_list<counts<false>, &Net::children>("network.children", on_tree),
    network_list<counts<false>, &Net::parents>("network.parents", on_children),
    network_list<counts<false>, &Net::parallel_links>("network.parallel_links", on_parents),
    network_list<counts<true>, &Net::dimensions>("network.dimensions", on_grid),
    network_key<parse_count, &Net::nics_per_switch>("network.nics_per_switch", on_switch_grid),
    network_list<counts<false>, &Net::group>("network.group", on_dragonfly),
    network_list<counts<false>, &Net::widths>("network.widths", on_switch_grid),
    network_key<parse_count, &Net::groups>("network.groups", on_dragonfly),
    network_key<parse_count, &Net::min_groups>("network.min_groups", on_open_groups),
    network_key<parse_count, &Net::global_links>("network.global_links", on_open_pairs),
    network_key<parse_count, &Net::links_between_groups>("network.links_between_groups",
                                                         on_dragonfly),
    network_key<parse_bandwidth, &Net::global_bandwidth>("network.global_bandwidth", on_dragonfly),
    network_key<positive_time, &Net::global_latency>("network.global_latency", on_dragonfly),
    network_key<routing_named, &Net::routing>("network.routing", on_own_topology),
    network_key<parse_index, &Net::seed>("network.seed", on_chance),
    graph_key<false>("network.links"),
    graph_key<true>("network.zones"),
    key_if<parse_index, &Platform::placement, &PlacementSpec::seed>("placement.seed", on_random),
    key_if<some_text, &Platform::placement, &PlacementSpec::map_file>("placement.map_file", on_map),
    key_if<some_text, &Platform::node, &NodeSpec::hwloc>("node.hwloc", on_no_xml),
});

constexpr auto plain_keys = std::to_array<Key>({
    value_key<topology_name, &Platform::network, &Net::topology>("network.topology"),
    entries_key<link_named, parse_bandwidth, &Platform::link, &LinkChanges::bandwidths>(
        "link.bandwidth.LINK"),
    entries_key<link_named, positive_time, &Platform::link, &LinkChanges::latencies>(
        "link.latency.LINK"),
    entries_key<link_named, parse_switch, &Platform::link, &LinkChanges::removed>(
        "link.removed.LINK"),
    value_key<policy_name, &Platform::placement, &PlacementSpec::policy>("placement.policy"),
    value_key<parse_count, &Platform::node, &NodeSpec::nics>("node.nics"),
    value_key<parse_count, &Platform::mpi, &MpiSpec::rails>("mpi.rails"),
    value_key<any_time, &Platform::node, &NodeSpec::nic_latency>("node.nic_latency"),
    value_key<some_text, &Platform::node, &NodeSpec::hwloc_file>("node.hwloc_file"),
    entries_key<part_named, positive_time, &Platform::node, &NodeSpec::latency_within>(
        "node.latency_within.PART"),
    entries_key<part_named, parse_bandwidth, &Platform::node, &NodeSpec::bandwidth_within>(
        "node.bandwidth_within.PART"),
    entries_key<node_named, parse_factor, &Platform::node, &NodeSpec::slowdowns>(
        "node.slowdown.NODE"),
});

} // namespace

std::span<const Key> layout_keys() {
    static const std::vector<Key> keys = [] {
        std::vector<Key> all{plain_keys.begin(), plain_keys.end()};
        std::ranges::transform(conditional_keys, std::back_inserter(all), &ConditionalKey::key);
        return all;
    }();
    return keys;
}

void settle_idle_keys(Platform& platform, std::span<const std::string> asked) {
    // The packet model has one route for each connection.
    if (std::ranges::count(asked, "nic.queue") > 0 &&
        std::ranges::count(asked, "network.routing") == 0 &&
        (platform.network.routing == Routing::spray ||
         platform.network.routing == Routing::adaptive)) {
        platform.network.routing.reset();
        platform.sources.erase("network.routing");
    }
    for (const auto& [key, condition, unset] : conditional_keys) {
        if (condition.holds(platform)) {
            continue;
        }
        if (std::ranges::count(asked, key.name) > 0) {
            throw InputError{fmt::format(
                "{} would have no effect: it is for {}{}", key.name, condition.text,
                key.name.starts_with("network.")
                    ? fmt::format(" (network.topology is {})", platform.network.topology)
                    : "")};
        }
        unset(platform);
        forget_source(platform, key.name);
    }
}

std::string written(const Counts& counts) {
    std::vector<std::string> words;
    for (const std::uint32_t count : counts.values) {
        words.push_back(count == Counts::automatic ? "auto" : std::to_string(count));
    }
    const bool has_words = std::ranges::count(counts.values, Counts::automatic) > 0;
    return fmt::format("{}", fmt::join(words, has_words ? " x " : "x"));
}

std::string written(const GraphSpec& graph) {
    return graph.text;
}

std::string written(Routing routing) {
    return std::string{routing_names.at(index_of(routing))};
}

std::string written(NodePart part) {
    return std::string{node_part_names.at(index_of(part))};
}

} // namespace vtime
