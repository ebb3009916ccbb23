// Other jobs on the same machine. Each has nodes of its own, and shares the network.
#pragma once

#include "platform_models/platform.hpp"
#include "traces/trace.hpp"

namespace vtime {

// Where a neighbour's nodes lie, relative to those of the job that is predicted.
enum class NodeOrder : std::uint8_t { interleaved, random, after };
inline constexpr auto node_order_names =
    std::to_array<std::string_view>({"interleaved", "random", "after"});

struct Neighbour {
    std::string name;
    std::shared_ptr<const Trace> trace;
    NodeOrder order{};
};

struct Neighbours {
    std::vector<Neighbour> jobs{};
    // The share of a link's bandwidth at which further nodes send to each other.
    double background = 0;

    [[nodiscard]] bool any() const { return !jobs.empty() || background > 0; }
};

// All jobs' ranks in a row: the predicted job's, each neighbour's, and the background's.
struct SharedMachine {
    Platform platform;               // its placement has them all
    std::vector<std::size_t> starts; // of each job, and last the end

    [[nodiscard]] std::size_t ranks() const { return starts.back(); }
};

// Throws InputError if the platform has too few nodes.
SharedMachine share_machine(const Platform& platform, std::size_t ranks,
                            const Neighbours& neighbours);

} // namespace vtime
