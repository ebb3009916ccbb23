// Barriers that the engine times as a whole: those of windows, and in-network collectives.
#pragma once

#include "rank_model/rank_model.hpp"

namespace vtime {

// The members of a communicator, as one of them names it to the engine (post::Barrier).
struct BarrierGroup {
    ContextId context{};
    Rank first_member{};
    std::uint32_t place = 0;
    std::uint32_t members = 0;
};

// Completes for all members at one instant.
Task barrier(RankModel& model, BarrierGroup group);

// The same, and afterwards no member waits for virtual time before it has made a real, collective
// call. If a member has background operations under way, that costs one more least latency.
Task barrier_before_real_call(RankModel& model, BarrierGroup group);

// Whether the switches carry out a barrier, or an allreduce of this size, among several nodes.
inline bool is_offloaded(const MpiSpec& mpi, ByteCount bytes) {
    return mpi.offload_limit && bytes <= *mpi.offload_limit;
}

// The switches combine `bytes` from each member. If there are any, a real call follows.
Task reduce_in_network(RankModel& model, BarrierGroup group, ByteCount bytes);

} // namespace vtime
