// Barriers that the engine times as a whole. With `in_network`, the switches combine that many
// bytes from each member.
#pragma once

#include "mca_component/live_rank.hpp"

namespace vtime {

// Completes for all members of `comm` at one instant.
void virtual_barrier(LiveRank& live, ompi_communicator_t* comm,
                     std::optional<ByteCount> in_network = {});

// The same, and afterwards no member waits for virtual time before it has made a real, collective
// call. If a member has nonblocking collectives under way, that costs one more least latency.
void meet_for_real_call(LiveRank& live, ompi_communicator_t* comm,
                        std::optional<ByteCount> in_network = {});

} // namespace vtime
