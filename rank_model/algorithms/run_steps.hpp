// Carries out one member's steps of a collective, in virtual time.
#pragma once

#include "rank_model/algorithms/packed_steps.hpp"
#include "rank_model/rank_model.hpp"

namespace vtime {

// Of the steps' messages. Open MPI does not use it.
inline constexpr Tag step_tag{-4};

constexpr Tag tag_of(const CollectiveStep& step) {
    return step.is_flag ? flag_tag : step_tag;
}

class StepListener {
public:
    virtual ~StepListener() = default;
    // `request` is the one that a send or a receive is about to start.
    virtual void before(const CollectiveStep& step, RequestId request) = 0;
    virtual void after(const CollectiveStep& /*step*/) {}
};

// What a member spends on packing blocks, whoever makes up the collective's messages.
Duration packing_time(const MpiSpec& mpi, const AlgorithmChoice& algorithms,
                      const CollectiveCall& call, std::size_t members);

// `members` are the communicator's, as ranks of the world. All must outlive the task.
Task run_steps(RankModel& model, ContextId context, std::span<const Rank> members,
               PackedSteps steps, StepListener* listener = nullptr);

} // namespace vtime
