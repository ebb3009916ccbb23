// The limits that all ranks of a node share when they copy messages, as links.
//
// Each NUMA domain has an equal part of the node's bandwidth. A copy crosses the link out of the
// sender's domain, and the link into the receiver's. There is one such pair of links for copies
// through memory, and one for those that stay in the caches.
#pragma once

#include "platform_models/node_interior.hpp"

namespace vtime {

class NodeMemory {
public:
    NodeMemory(const NodeSpec& spec, const NodeInterior& interior);

    // Of one node, for each pair of links. Empty if the platform sets no limit.
    [[nodiscard]] std::span<const Bandwidth> capacities() const { return capacities_; }

    // Into capacities(), for the rank at a place of the node. Empty if such copies have no limit.
    [[nodiscard]] std::optional<std::size_t> pair_at(std::uint32_t place, bool is_cached) const {
        const std::optional<std::size_t> first = is_cached ? first_of_caches_ : first_of_memory_;
        return first ? std::optional{*first + domains_of_places_[place]} : std::nullopt;
    }

    // "memory", "caches of NUMA domain 1"
    [[nodiscard]] std::string name_of(std::size_t pair) const;

private:
    std::optional<std::size_t> add_pairs(std::optional<Bandwidth> of_node);

    std::size_t domains_ = 1;
    std::vector<std::uint32_t> domains_of_places_;
    std::vector<Bandwidth> capacities_;
    std::optional<std::size_t> first_of_memory_;
    std::optional<std::size_t> first_of_caches_;
};

} // namespace vtime
