#pragma once

#include <algorithm>
#include <vector>

namespace vtime {

// Of at least one value.
template <class Value> Value median_of(std::vector<Value> values) {
    std::ranges::sort(values);
    return (values.at((values.size() - 1) / 2) + values.at(values.size() / 2)) / 2;
}

} // namespace vtime
