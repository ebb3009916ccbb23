// The real side of a hierarchical collective. Its steps only take time; one of these gets the
// application its result meanwhile.
#pragma once

#include "rank_model/algorithms/run_steps.hpp"

namespace vtime {

class StepData : public StepListener {
public:
    void before(const CollectiveStep& /*step*/, RequestId /*request*/) override {}

    // For real bytes that travel with the steps' messages. The first returns the post for the
    // engine.
    virtual post::Send load(const post::Send& send) { return send; }
    virtual void unload(const notice::Matched& /*matched*/) {}

    // Whether other members are waiting on the host for this one to call serve().
    [[nodiscard]] virtual bool is_needed() const { return false; }
    virtual void serve() {}

    // After the last step. Returns MPI's error code.
    virtual int finish() { return 0; }
};

} // namespace vtime
