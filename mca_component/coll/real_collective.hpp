// The result of a hierarchical allreduce or allgather: Open MPI's own algorithm computes it,
// untimed.
//
// That needs all members at once, and none of them may wait for the engine meanwhile. The first to
// end its steps has heard from all, so all are in the collective. It calls its neighbours in a
// binary tree, and they call theirs. Each breaks off its wait for the engine, joins the real
// collective, and goes on waiting. The engine sees none of this, so no time changes.
#pragma once

#include "mca_component/coll/side_call.hpp"
#include "mca_component/live_rank.hpp"

namespace vtime {

// Inside an Entry, on all members at once. `really` calls the module below ours.
int run_untimed(LiveRank& live, const std::function<int()>& really);

class RealCollective final : public StepData {
public:
    // All must outlive this.
    RealCollective(LiveRank& live, ompi_communicator_t* comm, const std::function<int()>& really);

    [[nodiscard]] bool is_needed() const override;
    void serve() override;
    int finish() override;

private:
    // One empty message goes each way.
    struct Neighbour {
        Rank rank{};
        ompi_request_t* heard = nullptr;
        ompi_request_t* told = nullptr;
    };

    void run();

    LiveRank& live_;
    const std::function<int()>& really_;
    ContextId context_;
    std::optional<SideCall> side_call_;
    std::vector<Neighbour> neighbours_; // until they have been met
    int error_ = OMPI_SUCCESS;
};

} // namespace vtime
