// One rank's call of a collective.
#pragma once

#include "support/quantity.hpp"

#include <array>
#include <numeric>
#include <span>
#include <string_view>

namespace vtime {

// Traces hold these numbers, so new ones go at the end.
enum class Operation : std::uint8_t {
    allgather,
    allgatherv,
    allreduce,
    alltoall,
    alltoallv,
    alltoallw,
    barrier,
    bcast,
    exscan,
    gather,
    gatherv,
    reduce,
    reduce_scatter,
    reduce_scatter_block,
    scan,
    scatter,
    scatterv,
    neighbor_allgather,
    neighbor_allgatherv,
    neighbor_alltoall,
    neighbor_alltoallv,
    neighbor_alltoallw,
};

inline constexpr auto operation_names = std::to_array<std::string_view>({"allgather",
                                                                         "allgatherv",
                                                                         "allreduce",
                                                                         "alltoall",
                                                                         "alltoallv",
                                                                         "alltoallw",
                                                                         "barrier",
                                                                         "bcast",
                                                                         "exscan",
                                                                         "gather",
                                                                         "gatherv",
                                                                         "reduce",
                                                                         "reduce_scatter",
                                                                         "reduce_scatter_block",
                                                                         "scan",
                                                                         "scatter",
                                                                         "scatterv",
                                                                         "neighbor_allgather",
                                                                         "neighbor_allgatherv",
                                                                         "neighbor_alltoall",
                                                                         "neighbor_alltoallv",
                                                                         "neighbor_alltoallw"});

constexpr std::string_view name_of(Operation operation) {
    return operation_names.at(static_cast<std::size_t>(operation));
}

constexpr bool is_among_neighbours(Operation operation) {
    return operation >= Operation::neighbor_allgather;
}

// On an intercommunicator, the roots that the root's own side gives: MPI_ROOT and MPI_PROC_NULL.
inline constexpr std::uint32_t root_is_self = 0xffffffff;
inline constexpr std::uint32_t root_is_on_own_side = 0xfffffffe;

// Sizes are count x element bytes. They are left out for the neighbourhood collectives, and on an
// intercommunicator.
struct CollectiveCall {
    Operation operation{};
    std::uint32_t root = 0; // its place in the communicator, or on the other side
    ByteCount element = 1;
    // The whole vector of a bcast, reduce, allreduce or scan. Otherwise one member's block: this
    // rank's own, for a gatherv or a scatterv.
    std::uint64_t count = 0;
    // In bytes, by member. `sent` is for scatterv's root, alltoallv and alltoallw; `received` is
    // for gatherv's root, allgatherv, alltoallv, alltoallw and reduce_scatter.
    std::span<const ByteCount> sent{};
    std::span<const ByteCount> received{};
    bool commutative = true;
    bool in_place = false;
    bool switches_can_reduce = true; // a predefined operation that mpi.offload_limit applies to
};

// The bytes of the member's send and receive buffers.
inline ByteCount working_set_of(const CollectiveCall& call, std::uint32_t place,
                                std::size_t members) {
    const ByteCount block = call.count * call.element;
    const ByteCount listed = std::reduce(call.sent.begin(), call.sent.end()) +
                             std::reduce(call.received.begin(), call.received.end());
    switch (call.operation) {
    case Operation::bcast:
        return block;
    case Operation::gather:
    case Operation::scatter:
        return place == call.root ? (members + 1) * block : block;
    case Operation::allgather:
    case Operation::reduce_scatter_block:
        return (members + 1) * block;
    case Operation::alltoall:
        return 2 * members * block;
    default:
        return listed > 0 ? listed + block : 2 * block;
    }
}

} // namespace vtime
