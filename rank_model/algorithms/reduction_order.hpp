// The order in which Open MPI's flat MPI_Reduce combines the members' vectors. The last bit of a
// floating-point result depends on it.
#pragma once

#include "support/collective.hpp"

#include <optional>
#include <vector>

namespace vtime {

// Vectors are numbered: first the members' own by their places, and then the results of the
// combinations, in their order. The two operands are those of MPI_Reduce_local.
struct Combination {
    std::uint32_t in;
    std::uint32_t in_out;
};

// Every vector is an operand once, but for the last result. `call` must not be empty.
std::vector<Combination> reduction_order(const CollectiveCall& call, std::uint32_t members);

// The same for the flat MPI_Allreduce. Nothing if its algorithm combines parts of a vector in
// different orders.
std::optional<std::vector<Combination>> allreduce_order(const CollectiveCall& call,
                                                        std::uint32_t members);

} // namespace vtime
