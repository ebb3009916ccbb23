// A member's steps in a few bytes each. In a replay all ranks hold theirs at once, and one list can
// be longer than the number of ranks.
#pragma once

#include "rank_model/algorithms/algorithms.hpp"

namespace vtime {

class PackedSteps {
public:
    explicit PackedSteps(std::span<const CollectiveStep> steps);

    [[nodiscard]] bool empty() const { return read_ == bytes_.size(); }
    // The first of those that are left.
    CollectiveStep take();

private:
    std::uint64_t take_number();

    std::vector<std::uint8_t> bytes_;
    std::size_t read_ = 0;
};

} // namespace vtime
