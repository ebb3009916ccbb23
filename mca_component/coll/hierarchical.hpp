// Collectives that follow the modelled nodes: mpi.collectives = "hierarchical".
#pragma once

#include "launch/options.hpp"
#include "mca_component/coll/carried_blocks.hpp"

namespace vtime {

// Makes the plan flat, with a warning, if Open MPI's parameters choose other flat algorithms than
// its usual ones. Then nobody knows which alltoalls pack blocks, so none pays for that, and ranks
// do not delegate collectives.
void yield_to_chosen_algorithms(RunPlan& plan);

// One communicator's.
class Hierarchy {
public:
    // `mpi` must outlive this.
    Hierarchy(ompi_communicator_t* comm, const MpiSpec& mpi);

    [[nodiscard]] std::span<const Rank> members() const { return members_; }
    [[nodiscard]] const NodeLayout& layout() const { return layout_; }

    // Only if is_hierarchical(). `really` calls the module below ours.
    int run(const CollectiveCall& call, const Operands& operands,
            const std::function<int()>& really) const;

    [[nodiscard]] std::vector<CollectiveStep> steps_of(const CollectiveCall& call,
                                                       std::uint32_t place) const;
    int take_steps(LiveRank& live, std::span<const CollectiveStep> steps, StepData&& data) const;

private:
    ompi_communicator_t* comm_;
    std::vector<Rank> members_;
    NodeLayout layout_;
};

// From the arguments, as the coll framework passes them.
template <Operation operation> Operands operands_in(const auto& all) {
    const auto buffer = [](const void* address, int count, ompi_datatype_t* type) {
        // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): what is sent is only read
        return Buffer{const_cast<void*>(address), static_cast<std::size_t>(count), type};
    };
    using std::get;
    if constexpr (operation == Operation::bcast) {
        const Buffer both = buffer(get<0>(all), get<1>(all), get<2>(all));
        return {both, both};
    } else if constexpr (operation == Operation::reduce || operation == Operation::allreduce) {
        return {buffer(get<0>(all), get<2>(all), get<3>(all)),
                buffer(get<1>(all), get<2>(all), get<3>(all)), get<4>(all)};
    } else if constexpr (operation == Operation::gather || operation == Operation::scatter) {
        return {buffer(get<0>(all), get<1>(all), get<2>(all)),
                buffer(get<3>(all), get<4>(all), get<5>(all))};
    } else {
        return {};
    }
}

} // namespace vtime
