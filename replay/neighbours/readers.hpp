// The events of the ranks beside the predicted job.
#pragma once

#include "platform_models/routing/fabric.hpp"
#include "traces/trace.hpp"

namespace vtime::replaying {

// For a job whose rank 0 is `first` on the machine.
std::unique_ptr<RankReader> shifted(std::unique_ptr<RankReader> reader, Rank first);

// It finishes at once.
std::unique_ptr<RankReader> idle_rank();

struct BackgroundTraffic {
    const Fabric& fabric;
    Rank first{};
    std::size_t ranks = 0;
    Bandwidth link;
    double load = 0; // the share of the link that a rank uses if nothing is in its way
    std::uint64_t seed = 0;
    bool is_over = false;
};

// It writes to ranks on other nodes, drawn at random, with random pauses, until `traffic` is over.
// Writes need no receiver, so no rank sets the pace of another. `traffic` must outlive it.
std::unique_ptr<RankReader> background_rank(const BackgroundTraffic& traffic, Rank rank);

} // namespace vtime::replaying
