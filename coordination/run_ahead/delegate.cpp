#include "coordination/run_ahead/delegate.hpp"

#include "rank_model/algorithms/run_steps.hpp"

namespace vtime {

void Delegate::start(Instant at) {
    const Delegation delegation = segment_.slot(model_.rank()).delegations.take(steps_);
    timeline_.wait_until(at);
    timeline_.set_next_sequence(delegation.first_sequence);
    timeline_.set_working_set(delegation.working_set);
    task_ = run_steps(model_, delegation.context, all_ranks_, PackedSteps{steps_});
    task_.await_resume();
}

void Delegate::resume() {
    model_.resume();
    task_.await_resume();
}

} // namespace vtime
