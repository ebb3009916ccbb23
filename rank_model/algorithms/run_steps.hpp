// Carries out one member's steps of a collective, in virtual time.
#pragma once

#include "rank_model/algorithms/algorithms.hpp"
#include "rank_model/rank_model.hpp"

namespace vtime {

// Of the steps' messages. Open MPI does not use it.
inline constexpr Tag step_tag{-4};

class StepListener {
public:
    virtual ~StepListener() = default;
    // `request` is the one that a send or a receive is about to start.
    virtual void before(const CollectiveStep& step, RequestId request) = 0;
    virtual void after(const CollectiveStep& /*step*/) {}
};

// `members` are the communicator's, as ranks of the world. All must outlive the task.
Task run_steps(RankModel& model, ContextId context, std::span<const Rank> members,
               std::span<const CollectiveStep> steps, StepListener* listener = nullptr);

} // namespace vtime
