// The algorithms of the blocking collectives, as one member's list of steps: Open MPI's flat ones,
// and hierarchical ones that are built from those.
#pragma once

#include "rank_model/algorithms/node_layout.hpp"
#include "support/collective.hpp"

#include <vector>

namespace vtime {

// Messages between two members match in order.
struct CollectiveStep {
    enum class Kind : std::uint8_t {
        send,     // blocking
        receive,  // blocking
        isend,    // starts `request`
        ireceive, // starts `request`
        wait,     // for `request`
        wait_all, // for all that are started and not yet waited for
        combine,  // a reduction's arithmetic on two vectors of `bytes`; one of them is from `peer`
        share,    // the work of `operation` in shared memory, for a result of `bytes`
    };

    Kind kind{};
    std::uint32_t peer = 0;    // its place in the communicator
    std::uint32_t request = 0; // dense, and may be reused once it has been waited for
    ByteCount bytes = 0;
    bool synchronous = false; // a send in MPI_Ssend's mode, as two barriers have
    bool is_flag = false;     // a message that only stands for a flag in shared memory
    Operation operation{};

    bool operator==(const CollectiveStep&) const = default;
    [[nodiscard]] bool sends() const { return kind == Kind::send || kind == Kind::isend; }
    [[nodiscard]] bool receives() const { return kind == Kind::receive || kind == Kind::ireceive; }
    [[nodiscard]] bool starts() const { return kind == Kind::isend || kind == Kind::ireceive; }
    [[nodiscard]] bool is_work() const { return kind == Kind::combine || kind == Kind::share; }
};

namespace algorithms {
struct Named;
// By operation: what the user has named, or null.
using Choices = std::array<const Named*, operation_names.size()>;
} // namespace algorithms

constexpr bool is_reduction(Operation operation) {
    using enum Operation;
    return operation == allreduce || operation == reduce || operation == reduce_scatter ||
           operation == reduce_scatter_block || operation == scan || operation == exscan;
}

constexpr bool has_hierarchical_form(Operation operation) {
    using enum Operation;
    return operation == allgather || operation == allreduce || operation == barrier ||
           operation == bcast || operation == gather || operation == reduce || operation == scatter;
}

// Whether the call goes by the nodes, unless the user has named an algorithm. All members agree.
bool is_hierarchical(const CollectiveCall& call, const NodeLayout& layout);

class AlgorithmChoice {
public:
    // Open MPI's own choices.
    AlgorithmChoice() = default;
    // From "allreduce=ring,bcast=binomial,all=auto". Throws InputError.
    explicit AlgorithmChoice(std::string_view text);

    // Whether the user has named one, which then also replaces recorded messages.
    [[nodiscard]] bool is_chosen(Operation operation) const;

    // The blocks that one member packs into messages and unpacks again, over all rounds. Only
    // Bruck's alltoall has any.
    [[nodiscard]] std::uint64_t packed_blocks(const CollectiveCall& call,
                                              std::uint32_t members) const;

    // Replaces `steps`. Not for the neighbourhood collectives. Throws InputError.
    void expand(const CollectiveCall& call, std::uint32_t place, std::uint32_t members,
                std::vector<CollectiveStep>& steps, const NodeLayout& layout = {}) const;

private:
    algorithms::Choices choices_{};
};

} // namespace vtime
