#include "platform_models/import/wiring.hpp"

#include "platform_models/import/names.hpp"
#include "support/input_error.hpp"

namespace vtime {

Wiring::End Wiring::add_node(std::string_view name) {
    if (nodes_.size() == most_nodes) {
        throw InputError{fmt::format("it has more than {} nodes, the limit", most_nodes)};
    }
    nodes_.emplace_back(name);
    return {false, nodes_.size() - 1};
}

Wiring::End Wiring::add_switch(std::string_view name) {
    switches_.emplace_back(name);
    return {true, switches_.size() - 1};
}

void Wiring::add_cable(End first, End second, Bandwidth bandwidth) {
    if (first.is_switch != second.is_switch || first.index != second.index) {
        links_[std::minmax(first, second)] += bandwidth.bytes_per_second;
    }
}

// The switches that no route can cross, which a graph takes for misspelt names.
std::vector<bool> Wiring::dead_ends() const {
    std::vector<std::size_t> links(switches_.size());
    std::vector<std::vector<std::size_t>> neighbours(switches_.size());
    for (const auto& [ends, bandwidth] : links_) {
        for (const auto& [end, other] : {ends, std::pair{ends.second, ends.first}}) {
            if (end.is_switch && other.is_switch) {
                neighbours[end.index].push_back(other.index);
            }
            if (end.is_switch) {
                links[end.index] += other.is_switch ? 1 : 2;
            }
        }
    }
    std::vector<bool> is_dead(switches_.size());
    for (std::size_t first = 0; first < links.size(); ++first) {
        for (std::size_t index = first; links[index] == 1;) {
            is_dead[index] = true;
            links[index] = 0;
            index = *std::ranges::find_if(neighbours[index],
                                          [&](std::size_t other) { return !is_dead[other]; });
            --links[index];
        }
    }
    return is_dead;
}

void Wiring::write(std::optional<Duration> latency, ImportedPlatform& result) const {
    std::map<double, std::size_t> node_links;
    std::size_t nics = 1;
    for (const auto& [ends, bandwidth] : links_) {
        if (!ends.first.is_switch) {
            ++node_links[bandwidth];
            nics = std::max({nics, ends.first.nic + 1, ends.second.nic + 1});
        }
    }
    if (node_links.empty()) {
        throw InputError{"it has no node with a link"};
    }
    const double usual = most_common(node_links);
    UniqueNames unique;
    std::vector<std::string> names(switches_.size());
    std::ranges::transform(switches_, names.begin(),
                           [&](const std::string& name) { return unique.add(name); });
    const auto name_of = [&](End end) {
        if (end.is_switch) {
            return names[end.index];
        }
        return nics == 1 ? fmt::format("node{}", end.index)
                         : fmt::format("node{}_nic{}", end.index, end.nic);
    };
    const std::vector<bool> is_dead = dead_ends();
    const auto leads_nowhere = [&](End end) { return end.is_switch && is_dead[end.index]; };
    std::string text;
    for (const auto& [ends, bandwidth] : links_) {
        const auto [first, second] = ends;
        if (!leads_nowhere(first) && !leads_nowhere(second)) {
            text +=
                fmt::format("{} {}{}{}\n", name_of(first), name_of(second),
                            bandwidth == usual ? "" : " bandwidth=" + written(Bandwidth{bandwidth}),
                            first.is_switch ? "" : " # " + plain_name(nodes_[first.index]));
        }
    }
    result.set("network.topology", "graph");
    result.set("network.nodes", std::to_string(nodes_.size()));
    result.set("network.bandwidth", written(Bandwidth{usual}));
    result.set("network.latency", written(latency.value_or(std::chrono::nanoseconds{500})));
    if (!latency) {
        result.set("source.network.latency", "assumed: the imported file gives none");
        result.note("The file gives no latency. Each link is assumed to have 500 ns; give the real "
                    "one with --latency.");
    }
    if (nics > 1) {
        result.set("node.nics", std::to_string(nics));
    }
    result.set("network.links", std::move(text));
    result.note(
        "Routes are vtime's shortest paths, not the switches' own tables. Each node has one "
        "rank, and MPI has no overheads: see node.ranks and mpi.*.");
}

} // namespace vtime
