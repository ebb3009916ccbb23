// Open MPI's algorithms for the blocking collectives, as one member's list of steps.
#pragma once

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
    };

    Kind kind{};
    std::uint32_t peer = 0;    // its place in the communicator
    std::uint32_t request = 0; // dense, and may be reused once it has been waited for
    ByteCount bytes = 0;
    bool synchronous = false; // a send in MPI_Ssend's mode, as two barriers have
};

namespace algorithms {
struct Named;
// By operation: what the user has named, or null.
using Choices = std::array<const Named*, operation_names.size()>;
} // namespace algorithms

class AlgorithmChoice {
public:
    // Open MPI's own choices.
    AlgorithmChoice() = default;
    // From "allreduce=ring,bcast=binomial,all=auto". Throws InputError.
    explicit AlgorithmChoice(std::string_view text);

    // Whether the user has named one, which then also replaces recorded messages.
    [[nodiscard]] bool is_chosen(Operation operation) const;

    // Replaces `steps`. Not for the neighbourhood collectives. Throws InputError.
    void expand(const CollectiveCall& call, std::uint32_t place, std::uint32_t members,
                std::vector<CollectiveStep>& steps) const;

private:
    algorithms::Choices choices_{};
};

} // namespace vtime
