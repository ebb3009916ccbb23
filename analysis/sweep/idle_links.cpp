#include "analysis/sweep/idle_links.hpp"

#include "analysis/diagnosis/wording.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace vtime {
namespace {

bool starts_with_any(std::string_view key, std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts,
                               [key](std::string_view start) { return key.starts_with(start); });
}

bool is_between_nodes(std::string_view key) {
    return starts_with_any(key, {"network.", "link.", "nic.", "node.nic", "mpi.protocol_latency",
                                 "mpi.efficiency", "mpi.rails", "mpi.offload"});
}

bool is_between_switches(std::string_view key) {
    return starts_with_any(key, {"network.switch_", "network.global_", "network.taper",
                                 "network.parents", "network.parallel_links",
                                 "network.links_between_groups", "network.routing"});
}

bool is_within_node(std::string_view key) {
    return starts_with_any(key, {"node.latency", "node.bandwidth", "node.copy_", "node.cached_",
                                 "mpi.local_overhead", "mpi.crowd_overhead"});
}

// Whether points that differ only in that variation have the same time.
bool changes_no_time(const Sweep& sweep, std::size_t variation) {
    std::size_t stride = 1;
    for (const Variation& later : std::span{sweep.variations}.subspan(variation + 1)) {
        stride *= later.values.size();
    }
    const std::size_t values = sweep.variations[variation].values.size();
    for (std::size_t index = 0; index < sweep.points.size(); ++index) {
        const std::size_t first = index - index / stride % values * stride;
        if (sweep.points[index].critical_path.end() != sweep.points[first].critical_path.end()) {
            return false;
        }
    }
    return values > 1;
}

std::string_view why_idle(std::string_view key, std::span<const Contender> contenders) {
    const auto none_uses = [&](bool UsedLinks::*kind) {
        return std::ranges::none_of(contenders,
                                    [kind](const Contender& each) { return each.links.*kind; });
    };
    if (is_between_nodes(key) && none_uses(&UsedLinks::between_nodes)) {
        return "the links between nodes carried nothing";
    }
    if (is_between_switches(key) && none_uses(&UsedLinks::between_switches)) {
        return "no link between two switches carried any bytes";
    }
    if (is_within_node(key) && none_uses(&UsedLinks::within_nodes)) {
        return "no message stayed within a node";
    }
    return "what it changes was not used, or held nothing up";
}

} // namespace

std::string idle_network_sentence(std::size_t nodes) {
    return fmt::format("{}, so the links between nodes carried nothing, and the times say nothing "
                       "about them.",
                       nodes == 1 ? "All ranks are on one node" : "No message leaves its node");
}

std::optional<std::string> idle_network_note(std::span<const Contender> contenders,
                                             std::size_t most_nodes) {
    constexpr std::size_t most_named = 4;
    std::vector<std::string_view> idle;
    for (const Contender& contender : contenders) {
        if (!contender.links.between_nodes) {
            idle.push_back(contender.name);
        }
    }
    if (idle.empty()) {
        return {};
    }
    if (idle.size() == contenders.size()) {
        return idle_network_sentence(most_nodes);
    }
    const std::size_t named = std::min(idle.size(), most_named);
    return fmt::format("No message leaves its node on {}{}, so there the links between nodes "
                       "carried nothing.",
                       fmt::join(std::span{idle}.first(named), "; "),
                       named < idle.size() ? fmt::format(" and {} more", idle.size() - named) : "");
}

std::vector<std::string> idle_link_notes(const Sweep& sweep) {
    const std::vector<Contender>& contenders = sweep.comparison.contenders;
    std::vector<std::string> notes;
    if (sweep.platforms > 1 || !sweep.searches.empty() ||
        std::ranges::any_of(sweep.variations, is_between_nodes, &Variation::key)) {
        const auto largest = std::ranges::max_element(sweep.points, {}, &SweepPoint::nodes);
        if (auto note = idle_network_note(contenders, largest->nodes)) {
            notes.push_back(std::move(*note));
        }
    }
    for (std::size_t index = 0; index < sweep.variations.size(); ++index) {
        if (const std::string& key = sweep.variations[index].key; changes_no_time(sweep, index)) {
            notes.push_back(fmt::format("{} changes no time at all: {}.", legible(key),
                                        why_idle(key, contenders)));
        }
    }
    return notes;
}

} // namespace vtime
