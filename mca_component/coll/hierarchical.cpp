#include "mca_component/coll/hierarchical.hpp"

#include "launch/diagnostics.hpp"
#include "mca_component/bootstrap/job.hpp"
#include "mca_component/coll/real_collective.hpp"

namespace vtime {

namespace {

// Nothing if the component is not there.
template <class Value>
std::optional<Value> coll_parameter(const char* component, const char* name) {
    const Value* value = nullptr;
    const int index = mca_base_var_find("ompi", "coll", component, name);
    return index >= 0 && mca_base_var_get_value(index, &value, nullptr, nullptr) == OPAL_SUCCESS &&
                   value != nullptr
               ? std::optional{*value}
               : std::nullopt;
}

} // namespace

void yield_to_chosen_algorithms(RunPlan& plan) {
    const bool has_fixed_rules =
        coll_parameter<bool>("tuned", "use_dynamic_rules") == false &&
        coll_parameter<int>("tuned", "priority") > coll_parameter<int>("basic", "priority");
    plan.settings.has_usual_algorithms = has_fixed_rules;
    if (plan.platform.mpi.collectives == Collectives::hierarchical && !has_fixed_rules) {
        warn("collectives are flat in this run, and not hierarchical as the platform says, since "
             "Open MPI's parameters choose their algorithms (coll_tuned_use_dynamic_rules, or coll "
             "without tuned)");
        plan.platform.mpi.collectives = plan.settings.mpi.collectives = Collectives::flat;
    }
    if (!has_fixed_rules) {
        plan.platform.mpi.pack_overhead = plan.settings.mpi.pack_overhead = {};
    }
}

Hierarchy::Hierarchy(ompi_communicator_t* comm, const MpiSpec& mpi) : comm_{comm} {
    std::vector<NodeId> nodes;
    nodes.reserve(static_cast<std::size_t>(ompi_comm_size(comm)));
    for (int place = 0; place < ompi_comm_size(comm); ++place) {
        nodes.push_back(location_of(members_.emplace_back(world_rank_of(comm, place))).node);
    }
    layout_ = NodeLayout{nodes, mpi};
}

int Hierarchy::run(const CollectiveCall& call, const Operands& operands,
                   const std::function<int()>& really) const {
    const LiveRank::Entry live;
    const std::vector<CollectiveStep> steps =
        steps_of(call, static_cast<std::uint32_t>(ompi_comm_rank(comm_)));
    switch (call.operation) {
    case Operation::barrier:
        return take_steps(*live, steps, StepData{});
    case Operation::allgather:
    case Operation::allreduce:
        return take_steps(*live, steps, RealCollective{*live, comm_, really});
    default:
        return take_steps(*live, steps,
                          CarriedBlocks{*live, comm_, call, operands, [&](std::uint32_t place) {
                                            return steps_of(call, place);
                                        }});
    }
}

std::vector<CollectiveStep> Hierarchy::steps_of(const CollectiveCall& call,
                                                std::uint32_t place) const {
    std::vector<CollectiveStep> steps;
    AlgorithmChoice{}.expand(call, place, static_cast<std::uint32_t>(members_.size()), steps,
                             layout_);
    return steps;
}

int Hierarchy::take_steps(LiveRank& live, std::span<const CollectiveStep> steps,
                          StepData&& data) const {
    live.add_step_data(context_of(comm_), data);
    run_to_end(run_steps(live.model(), context_of(comm_), members_, PackedSteps{steps}, &data));
    live.remove_step_data(data);
    return data.finish();
}

} // namespace vtime
