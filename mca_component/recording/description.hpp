// From the arguments of a collective, as the coll framework passes them, to its event.
#pragma once

#include "mca_component/coll/in_network.hpp"
#include "mca_component/compat/interfaces.hpp"
#include "traces/event.hpp"

#include <tuple>

namespace vtime {

class CollectiveDescription {
public:
    template <Operation operation, class Arguments>
    const CollectiveCall& describe(const Arguments& all) {
        using enum Operation;
        ompi_communicator_t* const comm = std::get<ompi_communicator_t*>(all);
        call_ = {.operation = operation};
        members_ = static_cast<std::size_t>(ompi_comm_size(comm));
        if (OMPI_COMM_IS_INTER(comm)) {
            describe_root_across<operation>(all);
            return call_;
        }
        if constexpr (operation == bcast) {
            set_block(std::get<1>(all), std::get<2>(all));
            set_root(std::get<3>(all), comm);
        } else if constexpr (operation == allreduce || operation == reduce || operation == scan ||
                             operation == exscan || operation == reduce_scatter_block ||
                             operation == reduce_scatter) {
            describe_reduction<operation>(all, comm);
        } else if constexpr (operation == gather || operation == gatherv || operation == scatter ||
                             operation == scatterv) {
            describe_rooted<operation>(all, comm);
        } else if constexpr (operation != barrier && operation < neighbor_allgather) {
            describe_exchange<operation>(all, comm);
        }
        return call_;
    }

private:
    template <Operation operation> void describe_root_across(const auto& all) {
        using enum Operation;
        constexpr std::size_t place = operation == bcast                              ? 3
                                      : operation == reduce                           ? 5
                                      : operation == gather || operation == scatter   ? 6
                                      : operation == gatherv || operation == scatterv ? 7
                                                                                      : 0;
        if constexpr (place != 0) {
            const int root = std::get<place>(all);
            call_.root = root == MPI_ROOT        ? root_is_self
                         : root == MPI_PROC_NULL ? root_is_on_own_side
                                                 : static_cast<std::uint32_t>(root);
        }
    }

    template <Operation operation>
    void describe_reduction(const auto& all, ompi_communicator_t* comm) {
        call_.in_place = std::get<0>(all) == MPI_IN_PLACE;
        int commutes = 0;
        PMPI_Op_commutative(std::get<4>(all), &commutes);
        call_.commutative = commutes != 0;
        call_.switches_can_reduce = switches_can_reduce(std::get<4>(all));
        if constexpr (operation == Operation::reduce_scatter) {
            set_block(count_at(std::get<2>(all), ompi_comm_rank(comm)), std::get<3>(all));
            call_.received = list(received_, std::get<2>(all), std::get<3>(all));
        } else {
            set_block(std::get<2>(all), std::get<3>(all));
        }
        if constexpr (operation == Operation::reduce) {
            set_root(std::get<5>(all), comm);
        }
    }

    // The root's own arguments say nothing if it works in place, and the others' lists never do.
    template <Operation operation>
    void describe_rooted(const auto& all, ompi_communicator_t* comm) {
        constexpr bool has_list =
            operation == Operation::gatherv || operation == Operation::scatterv;
        constexpr bool gathers = operation == Operation::gather || operation == Operation::gatherv;
        constexpr std::size_t own = gathers ? 0 : (has_list ? 4 : 3);
        constexpr std::size_t roots = gathers ? 3 : 0;
        if (!set_root(std::get<(has_list ? 7 : 6)>(all), comm)) {
            return set_block(std::get<own + 1>(all), std::get<own + 2>(all));
        }
        call_.in_place = std::get<own>(all) == MPI_IN_PLACE;
        if constexpr (has_list) {
            set_block(count_at(std::get<roots + 1>(all), call_.root), std::get<roots + 3>(all));
            (gathers ? call_.received : call_.sent) =
                list(sent_, std::get<roots + 1>(all), std::get<roots + 3>(all));
        } else {
            set_block(std::get<roots + 1>(all), std::get<roots + 2>(all));
        }
    }

    template <Operation operation>
    void describe_exchange(const auto& all, ompi_communicator_t* comm) {
        call_.in_place = std::get<0>(all) == MPI_IN_PLACE;
        if constexpr (operation == Operation::allgather || operation == Operation::alltoall) {
            set_block(std::get<4>(all), std::get<5>(all));
        } else if constexpr (operation == Operation::allgatherv) {
            set_block(count_at(std::get<4>(all), ompi_comm_rank(comm)), std::get<6>(all));
            call_.received = list(received_, std::get<4>(all), std::get<6>(all));
        } else {
            call_.received = list(received_, std::get<5>(all), std::get<7>(all));
            call_.sent =
                call_.in_place ? call_.received : list(sent_, std::get<1>(all), std::get<3>(all));
        }
    }

    void set_block(std::size_t count, const ompi_datatype_t* type) {
        call_.count = count;
        call_.element = type->super.size;
    }

    // Returns whether it is this rank.
    bool set_root(int root, ompi_communicator_t* comm) {
        call_.root = static_cast<std::uint32_t>(root);
        return root == ompi_comm_rank(comm);
    }

    // `types` is one datatype, or one for each member.
    template <class Types>
    std::span<const ByteCount> list(std::vector<ByteCount>& bytes, CountArray counts,
                                    Types types) const {
        bytes.assign(members_, 0);
        for (std::size_t member = 0; member < members_; ++member) {
            if constexpr (std::is_same_v<Types, ompi_datatype_t*>) {
                bytes[member] = count_at(counts, member) * types->super.size;
            } else if (count_at(counts, member) > 0) {
                bytes[member] = count_at(counts, member) * types[member]->super.size;
            }
        }
        return bytes;
    }

    CollectiveCall call_;
    std::size_t members_ = 0;
    std::vector<ByteCount> sent_;
    std::vector<ByteCount> received_;
};

} // namespace vtime
