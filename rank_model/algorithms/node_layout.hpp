// How the members of a communicator fall into nodes, for its hierarchical collectives.
#pragma once

#include "platform_models/software_spec.hpp"

#include <span>
#include <vector>

namespace vtime {

// Members are named by their places in the communicator, and nodes are numbered in the order of
// their first members.
class NodeLayout {
public:
    // For flat collectives.
    NodeLayout() = default;
    // From the node of each member. `mpi` must outlive this.
    NodeLayout(std::span<const NodeId> nodes, const MpiSpec& mpi);

    // So for a flat library, for one member on each node, and for one node where all collectives
    // send messages. The rest is only for other layouts.
    [[nodiscard]] bool is_flat() const { return spots_.empty(); }

    [[nodiscard]] bool uses_shared_memory(std::uint32_t node, Operation operation) const {
        return shared_->hold_for(on_[node].size()) && shared_->times_of(operation) != nullptr;
    }

    [[nodiscard]] std::uint32_t nodes() const { return static_cast<std::uint32_t>(on_.size()); }
    [[nodiscard]] bool is_even() const { return is_even_; }
    [[nodiscard]] std::span<const std::uint32_t> members_on(std::uint32_t node) const {
        return on_[node];
    }

    struct Spot {
        std::uint32_t node;
        std::uint32_t index; // among the members there
    };
    [[nodiscard]] Spot spot_of(std::uint32_t place) const { return spots_[place]; }

private:
    const SharedCollectives* shared_ = nullptr;
    std::vector<Spot> spots_;
    std::vector<std::vector<std::uint32_t>> on_;
    bool is_even_ = true;
};

} // namespace vtime
