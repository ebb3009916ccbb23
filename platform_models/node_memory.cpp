#include "platform_models/node_memory.hpp"

#include <set>

namespace vtime {

NodeMemory::NodeMemory(const NodeSpec& spec, const NodeInterior& interior) {
    if (!spec.copy_bandwidth && !spec.cached_copy_bandwidth) {
        return;
    }
    constexpr std::size_t numa = index_of(NodePart::numa);
    std::set<std::uint32_t> domains; // those without cores do not count
    for (const NodeParts& thread : spec.threads) {
        domains.insert(thread[numa]);
    }
    domains_ = std::max<std::size_t>(domains.size(), 1);
    for (std::uint32_t place = 0; place < spec.ranks; ++place) {
        const auto domain = domains.find(interior.parts_at(place)[numa]);
        domains_of_places_.push_back(
            domain == domains.end()
                ? 0
                : static_cast<std::uint32_t>(std::distance(domains.begin(), domain)));
    }
    first_of_memory_ = add_pairs(spec.copy_bandwidth);
    first_of_caches_ = add_pairs(spec.cached_copy_bandwidth);
}

std::optional<std::size_t> NodeMemory::add_pairs(std::optional<Bandwidth> of_node) {
    if (!of_node) {
        return {};
    }
    capacities_.insert(capacities_.end(), domains_,
                       {of_node->bytes_per_second / static_cast<double>(domains_)});
    return capacities_.size() - domains_;
}

std::string NodeMemory::name_of(std::size_t pair) const {
    const std::string part = first_of_memory_ && pair < domains_ ? "memory" : "caches";
    return domains_ == 1 ? part : part + " of NUMA domain " + std::to_string(pair % domains_);
}

} // namespace vtime
