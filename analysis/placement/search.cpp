#include "analysis/placement/search.hpp"

#include "analysis/placement/rank_orders.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace vtime {
namespace {

class TrafficCounter final : public ReplayObserver {
public:
    explicit TrafficCounter(std::size_t ranks) : traffic_(ranks) {}

    [[nodiscard]] bool follows_calls() const override { return false; }
    void sent(const Message& message) override {
        // About what a network moves in the time that any message takes.
        constexpr double bytes_per_message = 8192;
        const auto from = static_cast<std::uint32_t>(message.envelope.source);
        const auto to = static_cast<std::uint32_t>(message.destination);
        if (from != to) {
            const double weight = bytes_per_message + static_cast<double>(message.envelope.bytes);
            traffic_[from][to] += weight;
            traffic_[to][from] += weight;
        }
    }

    [[nodiscard]] const TrafficGraph& traffic() const { return traffic_; }

private:
    TrafficGraph traffic_;
};

std::vector<std::pair<std::string, RankOrder>> orders_to_try(const TrafficGraph& traffic,
                                                             std::size_t per_node) {
    RankOrder block(traffic.size());
    std::iota(block.begin(), block.end(), 0);
    RankOrder cyclic = block;
    const std::size_t nodes = (traffic.size() + per_node - 1) / per_node;
    std::ranges::stable_sort(cyclic, {}, [nodes](std::uint32_t rank) { return rank % nodes; });
    return {{"block", block},
            {"cyclic", cyclic},
            {"block, with swaps", improved_by_swaps(traffic, per_node, block)},
            {"paired by traffic", improved_by_swaps(traffic, per_node, order_by_pairing(traffic))},
            {"grown by traffic",
             improved_by_swaps(traffic, per_node, order_by_growth(traffic, per_node))}};
}

} // namespace

const TriedPlacement& PlacementSearch::best() const {
    return *std::ranges::min_element(tried, {}, &TriedPlacement::predicted);
}

PlacementSearch search_placements(const Trace& trace, const ReplayPlan& plan,
                                  const std::function<void(double)>& progress) {
    const std::size_t ranks = trace.info().ranks;
    const Placement own{plan.platform, ranks};
    TrafficCounter counter{ranks};
    Summary summary = replay(trace, plan, &counter, progress);
    PlacementSearch search{{{"as it is", std::vector<std::uint32_t>(ranks), summary.predicted()}},
                           std::move(summary.caveats)};
    for (std::size_t rank = 0; rank < ranks; ++rank) {
        search.tried[0].nodes[rank] = own.machine_nodes()[index_of(own.node_of(id_at<Rank>(rank)))];
    }
    ReplayPlan changed = plan;
    changed.is_on_recorded_platform = false;
    changed.skips_other_readings = true;
    changed.platform.placement = {.policy = "map",
                                  .seed = {},
                                  .map_file = "a trial",
                                  .map = std::vector<std::uint32_t>(ranks)};
    std::vector<std::uint32_t>& nodes = changed.platform.placement.map;
    const std::size_t per_node = plan.platform.node.ranks;
    for (const auto& [name, order] : orders_to_try(counter.traffic(), per_node)) {
        for (std::size_t place = 0; place < ranks; ++place) {
            nodes[order[place]] = own.machine_nodes()[place / per_node];
        }
        if (std::ranges::find(search.tried, nodes, &TriedPlacement::nodes) == search.tried.end()) {
            search.tried.push_back(
                {name, nodes, replay(trace, changed, nullptr, progress).predicted()});
        }
    }
    return search;
}

std::string map_text(const TriedPlacement& placement) {
    std::string text = "# RANK NODE\n";
    for (std::size_t rank = 0; rank < placement.nodes.size(); ++rank) {
        text += fmt::format("{} {}\n", rank, placement.nodes[rank]);
    }
    return text;
}

std::string rankfile_text(const TriedPlacement& placement, std::uint32_t cores_per_rank,
                          std::span<const std::string> names) {
    struct Host {
        std::string name;
        std::uint32_t next_core = 0;
    };
    std::map<std::uint32_t, Host> hosts;
    for (const std::uint32_t node : placement.nodes) {
        hosts.try_emplace(node);
    }
    if (!names.empty() && names.size() < hosts.size()) {
        throw InputError{
            fmt::format("--hosts names {}, but the ranks need {}", names.size(), hosts.size())};
    }
    for (std::size_t number = 0; auto& [node, host] : hosts) {
        host.name = names.empty() ? fmt::format("+n{}", number) : names[number];
        ++number;
    }
    std::string text;
    for (std::size_t rank = 0; rank < placement.nodes.size(); ++rank) {
        Host& host = hosts[placement.nodes[rank]];
        const std::uint32_t first = std::exchange(host.next_core, host.next_core + cores_per_rank);
        text += fmt::format("rank {}={} slot={}{}\n", rank, host.name, first,
                            cores_per_rank > 1 ? fmt::format("-{}", host.next_core - 1) : "");
    }
    return text;
}

} // namespace vtime
