// How the members of a communicator fall into nodes, for its hierarchical collectives.
#pragma once

#include "support/identifiers.hpp"

#include <span>
#include <vector>

namespace vtime {

// Members are named by their places in the communicator, and nodes are numbered in the order of
// their first members.
class NodeLayout {
public:
    // For flat collectives.
    NodeLayout() = default;
    // From the node of each member.
    explicit NodeLayout(std::span<const NodeId> nodes);

    // Not so with one node, or with one member on each. The rest is only for a layout that has.
    [[nodiscard]] bool has_two_levels() const { return !spots_.empty(); }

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
    std::vector<Spot> spots_;
    std::vector<std::vector<std::uint32_t>> on_;
    bool is_even_ = true;
};

} // namespace vtime
