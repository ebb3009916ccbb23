// The timed part of a run: from the end of MPI_Init to MPI_Finalize.
#pragma once

#include "launch/options.hpp"
#include "platform_models/rank_location.hpp"

namespace vtime {

// Collective over the world. Only rank 0's options count, so the platform is read once.
// Returns the level of thread support, which is at most `wanted_level`.
int start_job(const Options& options, std::string_view real_pml, int wanted_level);

// At the top of MPI_Finalize. Collective over the world.
void finish_job();

// After MPI_Finalize's own barrier. Until then another rank may still need its last notices.
void stop_engine();

// From the end of start_job() on, and also after the timed part of the run.
const RankLocation& location_of(Rank rank);

} // namespace vtime
