#include "rank_model/algorithms/node_layout.hpp"

#include <algorithm>
#include <unordered_map>

namespace vtime {

NodeLayout::NodeLayout(std::span<const NodeId> nodes, const MpiSpec& mpi) : shared_{&mpi.shared} {
    if (mpi.collectives == Collectives::flat) {
        return;
    }
    std::unordered_map<NodeId, std::uint32_t> numbers;
    for (std::uint32_t place = 0; place < nodes.size(); ++place) {
        const std::uint32_t node = numbers.try_emplace(nodes[place], this->nodes()).first->second;
        on_.resize(numbers.size());
        spots_.push_back({node, static_cast<std::uint32_t>(on_[node].size())});
        on_[node].push_back(place);
    }
    is_even_ = std::ranges::all_of(
        on_, [this](const auto& members) { return members.size() == on_.front().size(); });
    if ((on_.size() == 1 && !shared_->hold_for(nodes.size())) || on_.size() == nodes.size()) {
        *this = {};
    }
}

} // namespace vtime
