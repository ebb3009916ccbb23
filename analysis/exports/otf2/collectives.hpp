// What OTF2 records of a collective.
#pragma once

#include "traces/group.hpp"

#include <otf2/OTF2_Events.h>

#include <numeric>
#include <optional>

namespace vtime::exports {

struct Otf2Collective {
    OTF2_CollectiveOp operation{};
    OTF2_CommRef communicator{};
    std::uint32_t root = OTF2_COLLECTIVE_ROOT_NONE;
    // The sizes of the call's two buffers.
    ByteCount sent = 0;
    ByteCount received = 0;
};

// None for the neighbourhood collectives, which OTF2 lacks.
inline std::optional<Otf2Collective> otf2_collective(const CollectiveCall& call,
                                                     const Membership& membership,
                                                     OTF2_CommRef communicator) {
    const auto sum = [](std::span<const ByteCount> sizes) {
        return std::accumulate(sizes.begin(), sizes.end(), ByteCount{0});
    };
    const ByteCount block = call.count * call.element;
    const ByteCount all_blocks = block * membership.members->size();
    const ByteCount own_part =
        membership.place < call.received.size() ? call.received[membership.place] : 0;
    const ByteCount if_root = call.root == membership.place ? 1 : 0;
    const std::uint32_t root = call.root == root_is_self          ? OTF2_COLLECTIVE_ROOT_SELF
                               : call.root == root_is_on_own_side ? OTF2_COLLECTIVE_ROOT_THIS_GROUP
                                                                  : call.root;
    const auto rooted = [&](OTF2_CollectiveOp operation, ByteCount sent, ByteCount received) {
        return Otf2Collective{operation, communicator, root, sent, received};
    };
    const auto rootless = [&](OTF2_CollectiveOp operation, ByteCount sent, ByteCount received) {
        return Otf2Collective{operation, communicator, OTF2_COLLECTIVE_ROOT_NONE, sent, received};
    };
    switch (call.operation) {
    case Operation::allgather:
        return rootless(OTF2_COLLECTIVE_OP_ALLGATHER, block, all_blocks);
    case Operation::allgatherv:
        return rootless(OTF2_COLLECTIVE_OP_ALLGATHERV, own_part, sum(call.received));
    case Operation::allreduce:
        return rootless(OTF2_COLLECTIVE_OP_ALLREDUCE, block, block);
    case Operation::alltoall:
        return rootless(OTF2_COLLECTIVE_OP_ALLTOALL, all_blocks, all_blocks);
    case Operation::alltoallv:
        return rootless(OTF2_COLLECTIVE_OP_ALLTOALLV, sum(call.sent), sum(call.received));
    case Operation::alltoallw:
        return rootless(OTF2_COLLECTIVE_OP_ALLTOALLW, sum(call.sent), sum(call.received));
    case Operation::barrier:
        return rootless(OTF2_COLLECTIVE_OP_BARRIER, 0, 0);
    case Operation::bcast:
        return rooted(OTF2_COLLECTIVE_OP_BCAST, if_root * block, (1 - if_root) * block);
    case Operation::exscan:
        return rootless(OTF2_COLLECTIVE_OP_EXSCAN, block, membership.place == 0 ? 0 : block);
    case Operation::gather:
        return rooted(OTF2_COLLECTIVE_OP_GATHER, block, if_root * all_blocks);
    case Operation::gatherv:
        return rooted(OTF2_COLLECTIVE_OP_GATHERV, block, sum(call.received));
    case Operation::reduce:
        return rooted(OTF2_COLLECTIVE_OP_REDUCE, block, if_root * block);
    case Operation::reduce_scatter:
        return rootless(OTF2_COLLECTIVE_OP_REDUCE_SCATTER, sum(call.received), own_part);
    case Operation::reduce_scatter_block:
        return rootless(OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK, all_blocks, block);
    case Operation::scan:
        return rootless(OTF2_COLLECTIVE_OP_SCAN, block, block);
    case Operation::scatter:
        return rooted(OTF2_COLLECTIVE_OP_SCATTER, if_root * all_blocks, block);
    case Operation::scatterv:
        return rooted(OTF2_COLLECTIVE_OP_SCATTERV, sum(call.sent), block);
    default:
        return std::nullopt;
    }
}

} // namespace vtime::exports
