#include "platform_models/placement.hpp"

#include "platform_models/topologies/sizing.hpp"
#include "support/input_error.hpp"
#include "support/seeded.hpp"
#include "support/spelling.hpp"
#include "support/text_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace vtime {
namespace {

using Numbers = std::vector<std::uint32_t>;

// `count` different numbers below `limit`, in random order.
Numbers drawn(std::size_t count, std::size_t limit, std::uint64_t seed) {
    Numbers numbers(bounded(limit));
    std::iota(numbers.begin(), numbers.end(), 0);
    for (std::size_t i = 0; i < count; ++i) {
        std::swap(numbers[i], numbers[i + scrambled(scrambled(seed) + i) % (limit - i)]);
    }
    numbers.resize(count);
    return numbers;
}

Numbers mapped_nodes(const Platform& platform, std::size_t ranks) {
    const Numbers& map = platform.placement.map;
    const std::string file = platform.placement.map_file.value_or("");
    if (map.size() < ranks) {
        throw InputError{fmt::format("the job has {} ranks, but the map file {} places {}", ranks,
                                     in_quotes(file), map.size())};
    }
    Numbers nodes{map.begin(), map.begin() + static_cast<std::ptrdiff_t>(ranks)};
    std::map<std::uint32_t, std::uint32_t> counts;
    for (const std::uint32_t node : nodes) {
        if (++counts[node] > platform.node.ranks) {
            throw InputError{fmt::format("{}: more ranks on node {} than node.ranks = {}", file,
                                         node, platform.node.ranks)};
        }
    }
    return nodes;
}

Numbers nodes_of_ranks(const Platform& platform, std::size_t ranks) {
    const std::size_t per_node = platform.node.ranks;
    const std::size_t needed = divided_up(bounded(ranks), per_node);
    const std::size_t available = platform.network.nodes.value_or(needed);
    if (needed > available) {
        throw InputError{fmt::format("the job has {} ranks, but platform {} holds {} "
                                     "(network.nodes = {}, node.ranks = {})",
                                     ranks, in_quotes(platform.name), available * per_node,
                                     available, per_node)};
    }
    const std::string policy = platform.placement.chosen_policy();
    if (policy == "map") {
        return mapped_nodes(platform, ranks);
    }
    Numbers nodes(ranks);
    if (policy == "random") {
        const std::uint64_t seed = platform.placement.seed.value_or(1);
        const Numbers allocation = drawn(needed, available, 2 * seed);
        std::ranges::transform(drawn(ranks, ranks, 2 * seed + 1), nodes.begin(),
                               [&](std::uint32_t turn) { return allocation[turn / per_node]; });
        return nodes;
    }
    const bool is_cyclic = policy == "cyclic";
    for (std::size_t rank = 0; rank < ranks; ++rank) {
        nodes[rank] = static_cast<std::uint32_t>(is_cyclic ? rank % needed : rank / per_node);
    }
    return nodes;
}

struct MapEntry {
    std::uint32_t rank;
    std::uint32_t node;
    std::size_t line;
};

std::vector<MapEntry> entries_of(std::string_view text, const std::string& origin) {
    std::vector<MapEntry> entries;
    std::size_t columns = 0;
    for (const Line& line : lines_of(text)) {
        const std::vector<std::string_view> words = pieces_of(line.text, " \t,;\"");
        if (words.empty()) {
            continue;
        }
        columns = entries.empty() ? words.size() : columns;
        const auto node = node_number(words.back());
        const auto rank = columns == 1 ? std::optional{static_cast<std::uint32_t>(entries.size())}
                                       : plain_number(words.front());
        const bool has_empty_cell =
            words.size() == 1 && line.text.find_first_of(",;") != line.text.npos;
        if (!node || !rank || has_empty_cell || words.size() != columns || columns > 2) {
            throw InputError{fmt::format("{}:{}: cannot read {}. A map is text in UTF-8 with NODE "
                                         "on every line, or RANK NODE on every line, as whole "
                                         "numbers from 0; a heading starts with #",
                                         origin, line.number, in_quotes(line.text))};
        }
        entries.push_back({*rank, *node, line.number});
    }
    return entries;
}

} // namespace

Placement::Placement(const Platform& platform, std::size_t ranks) {
    const Numbers nodes = nodes_of_ranks(platform, ranks);
    machine_nodes_ = nodes;
    std::ranges::sort(machine_nodes_);
    machine_nodes_.erase(std::unique(machine_nodes_.begin(), machine_nodes_.end()),
                         machine_nodes_.end());
    counts_.resize(machine_nodes_.size());
    spots_.reserve(ranks);
    for (const std::uint32_t node : nodes) {
        const auto dense = static_cast<std::size_t>(
            std::lower_bound(machine_nodes_.begin(), machine_nodes_.end(), node) -
            machine_nodes_.begin());
        spots_.push_back({id_at<NodeId>(dense), counts_[dense]++});
    }
}

Numbers parse_map(std::string_view text, const std::string& origin) {
    std::vector<MapEntry> entries = entries_of(text, origin);
    if (entries.empty()) {
        throw InputError{fmt::format("{}: the map places no rank", origin)};
    }
    std::ranges::stable_sort(entries, {}, &MapEntry::rank);
    Numbers nodes;
    for (const MapEntry& entry : entries) {
        if (entry.rank < nodes.size()) {
            throw InputError{fmt::format("{}:{}: rank {} is placed twice (the columns are RANK "
                                         "NODE)",
                                         origin, entry.line, entry.rank)};
        }
        if (entry.rank > nodes.size()) {
            throw InputError{fmt::format("{}: rank {} is missing", origin, nodes.size())};
        }
        nodes.push_back(entry.node);
    }
    return nodes;
}

} // namespace vtime
