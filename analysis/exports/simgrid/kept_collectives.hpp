// The collectives that an export writes as SimGrid's own actions. The others become messages.
#pragma once

#include "replay/replay.hpp"

#include <bitset>

namespace vtime::simgrid {

// All ranks must decide alike, and SMPI's algorithm may hold back a rank that Open MPI's let go. So
// the whole trace decides, for each operation.
class KeptCollectives {
public:
    KeptCollectives(const Trace& trace, const AlgorithmChoice& algorithms);

    // For one whose members are those of MPI_COMM_WORLD.
    [[nodiscard]] bool keeps(const event::Collective& collective) const {
        return collective.blocks && !is_ruled_out_[index_of(collective.call.operation)];
    }

private:
    void consider(RankReader& reader);

    std::size_t ranks_;
    std::bitset<operation_names.size()> is_ruled_out_;
    std::bitset<operation_names.size()> may_not_synchronize_;
    bool keeps_choices_ = false; // the order of messages was one of several that MPI allows
};

// A kept collective's line, around the flops of its arithmetic.
struct CollectiveLine {
    std::string head;
    std::optional<std::string> tail{}; // none if the action takes no flops
};

CollectiveLine line_of(const CollectiveCall& call, std::size_t ranks);

} // namespace vtime::simgrid
