// Barriers and allreduces that the switches carry out: mpi.offload_limit.
#pragma once

#include "mca_component/live_rank.hpp"

namespace vtime {

bool switches_can_reduce(MPI_Op operation);

// Whether the switches take a blocking collective of `bytes` from each member. All members agree.
bool is_offloaded(LiveRank& live, ompi_communicator_t* comm, ByteCount bytes);

// Takes the modelled time. Then `really` gets the result, untimed, by Open MPI's own algorithm;
// a barrier needs none.
int run_in_network(ompi_communicator_t* comm, ByteCount bytes, const std::function<int()>& really);

} // namespace vtime
