#include "replay/neighbours/neighbours.hpp"

#include "platform_models/placement.hpp"
#include "support/seeded.hpp"
#include "support/spelling.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace vtime {
namespace {

struct JobNodes {
    std::size_t ranks = 0;
    std::size_t ranks_on_each = 1;
    NodeOrder order{};
    std::vector<std::uint32_t> numbers{}; // on the machine

    [[nodiscard]] std::size_t count() const { return (ranks + ranks_on_each - 1) / ranks_on_each; }
};

// Merges the jobs' nodes into one row, and gives them the numbers that are not `taken`.
void number_nodes(std::span<JobNodes> jobs, std::span<const std::uint32_t> taken,
                  std::uint64_t seed) {
    std::vector<std::pair<double, std::size_t>> row; // how far along, and whose
    for (std::size_t job = 0; job < jobs.size(); ++job) {
        const std::size_t count = jobs[job].count();
        for (std::size_t node = 0; node < count; ++node) {
            const double even = (static_cast<double>(node) + 0.5) / static_cast<double>(count);
            const double drawn =
                0x1p-64 * static_cast<double>(scrambled(scrambled(seed) + row.size()));
            row.emplace_back(
                std::array{even, drawn, static_cast<double>(1 + job)}.at(index_of(jobs[job].order)),
                job);
        }
    }
    std::ranges::sort(row);
    std::uint32_t next = 0;
    for (const auto& [place, job] : row) {
        while (std::ranges::binary_search(taken, next)) {
            ++next;
        }
        jobs[job].numbers.push_back(next++);
    }
}

} // namespace

SharedMachine share_machine(const Platform& platform, std::size_t ranks,
                            const Neighbours& neighbours) {
    SharedMachine machine{platform, {0, ranks}};
    if (!neighbours.any()) {
        return machine;
    }
    const Placement own{platform, ranks};
    const std::size_t own_nodes = own.machine_nodes().size();
    std::vector<JobNodes> jobs{{own_nodes}};
    std::size_t nodes = own_nodes;
    for (const Neighbour& each : neighbours.jobs) {
        refuse_threads(each.trace->info(), "use as a neighbour");
        nodes +=
            jobs.emplace_back(JobNodes{each.trace->info().ranks, platform.node.ranks, each.order})
                .count();
    }
    if (neighbours.background > 0) {
        const std::size_t left =
            std::max<std::size_t>(platform.network.nodes.value_or(0), nodes) - nodes;
        const std::size_t count =
            std::max<std::size_t>(platform.network.nodes ? left : own_nodes, 2);
        const std::size_t on_each = std::min(platform.node.nics.value_or(1), platform.node.ranks);
        nodes += jobs.emplace_back(JobNodes{count * on_each, on_each, NodeOrder::random}).count();
    }
    if (nodes > platform.network.nodes.value_or(nodes)) {
        throw InputError{
            fmt::format("the job and its neighbours need {} nodes, but platform {} has "
                        "network.nodes = {}",
                        nodes, in_quotes(platform.name), *platform.network.nodes)};
    }
    const std::string policy = platform.placement.chosen_policy();
    const std::uint64_t seed = platform.placement.seed.value_or(1);
    if (policy == "map" || (policy == "random" && platform.network.nodes)) {
        jobs.front().numbers.assign(own.machine_nodes().begin(), own.machine_nodes().end());
        number_nodes(std::span{jobs}.subspan(1), own.machine_nodes(), seed);
    } else {
        number_nodes(jobs, {}, seed);
    }
    PlacementSpec& placement = machine.platform.placement;
    placement = {.policy = "map", .seed = {}, .map_file = placement.map_file, .map = {}};
    for (std::size_t rank = 0; rank < ranks; ++rank) {
        placement.map.push_back(jobs.front().numbers[index_of(own.node_of(id_at<Rank>(rank)))]);
    }
    for (const JobNodes& job : std::span{jobs}.subspan(1)) {
        for (std::size_t rank = 0; rank < job.ranks; ++rank) {
            placement.map.push_back(job.numbers[rank / job.ranks_on_each]);
        }
        machine.starts.push_back(placement.map.size());
    }
    return machine;
}

} // namespace vtime
