// Where a rank sits on the modelled machine. Plain data.
#pragma once

#include "support/identifiers.hpp"

#include <array>
#include <string_view>

namespace vtime {

// The parts of a node that ranks may share, widest first.
enum class NodePart : std::uint8_t { package, numa, l3_cache, l2_cache, l1_cache, core, thread };
inline constexpr std::size_t node_part_count = 7;
inline constexpr std::array<std::string_view, node_part_count> node_part_names{
    "package", "numa", "l3_cache", "l2_cache", "l1_cache", "core", "thread"};

// By NodePart: two ranks of one node share that part if these are equal.
using NodeParts = std::array<std::uint32_t, node_part_count>;

struct RankLocation {
    NodeId node{};
    NodeParts parts{};
    double cpu_speedup = 1.0;
    double host_speed = 1.0;         // of the real host that runs the rank
    std::uint32_t machine_node = 0;  // the N of the topology's "nodeN"
    std::uint32_t ranks_on_node = 1; // of the job

    // What on-CPU time is divided by.
    [[nodiscard]] double scale() const { return cpu_speedup / host_speed; }
};

} // namespace vtime
