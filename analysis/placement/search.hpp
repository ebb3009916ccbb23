// Looks for a better placement of a trace's ranks, on the nodes that it has now.
#pragma once

#include "replay/replay.hpp"

namespace vtime {

struct TriedPlacement {
    std::string name;
    std::vector<std::uint32_t> nodes; // of each rank
    Instant predicted;
};

struct PlacementSearch {
    std::vector<TriedPlacement> tried; // the platform's own first
    std::vector<std::string> caveats;

    // The first of the fastest.
    [[nodiscard]] const TriedPlacement& best() const;
};

// Each is replayed. Throws InputError.
PlacementSearch search_placements(const Trace& trace, const ReplayPlan& plan,
                                  const std::function<void(double)>& progress);

// For placement.map_file, and for mpirun --rankfile. Without `names`, that counts the nodes of an
// allocation. Throws InputError if there are too few.
std::string map_text(const TriedPlacement& placement);
std::string rankfile_text(const TriedPlacement& placement, std::uint32_t cores_per_rank,
                          std::span<const std::string> names);

} // namespace vtime
