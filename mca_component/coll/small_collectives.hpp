// Barriers and small allreduces on a host that is short of cores. Open MPI's algorithms would need
// a core for every rank after each of their messages.
//
// So the progress engine times those messages (coordination/run_ahead/delegation.hpp), and the
// result goes through shared memory. The last member to enter combines all operands, in the order
// of Open MPI's algorithm. It does so before its own steps, which every other member's wait for.
#pragma once

#include "mca_component/coll/hierarchical.hpp"
#include "rank_model/algorithms/reduction_order.hpp"

namespace vtime {

// One communicator's.
class SmallCollectives {
public:
    // All members agree on both. The first is cheap, and needs no object.
    static bool may_take(const LiveRank& live, const ompi_communicator_t* comm,
                         const Operands& operands);
    [[nodiscard]] bool takes(const CollectiveCall& call);

    // `hierarchy` must outlive this.
    SmallCollectives(ompi_communicator_t* comm, const Hierarchy& hierarchy)
        : comm_{comm}, hierarchy_{hierarchy} {}

    // After takes().
    void run(const Operands& operands);

private:
    struct Plan {
        CollectiveCall call;
        bool is_taken = true;
        std::vector<Combination> order{};
        std::vector<CollectiveStep> steps{};
        std::vector<CollectiveStep> steps_by_rank{}; // with ranks for their peers
    };

    [[nodiscard]] Plan plan_for(const CollectiveCall& call) const;
    [[nodiscard]] bool is_last_to_enter(const Segment& segment, CollectiveKey key);
    void combine(const Operands& operands) const;
    void take_steps(LiveRank& live, const std::function<bool()>& has_result) const;

    ompi_communicator_t* comm_;
    const Hierarchy& hierarchy_;
    std::vector<Plan> plans_;         // the present call's is last
    std::vector<OperandSlot*> slots_; // the members', once all have entered
    std::uint64_t calls_ = 0;
};

} // namespace vtime
