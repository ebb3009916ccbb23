// Lists in messages, which may be as long as the job is large.
#pragma once

#include <fmt/ranges.h>

#include <algorithm>
#include <span>
#include <string>
#include <vector>

namespace vtime {

// "1, 2, 3, ..."
template <class Item> std::string short_list(const std::vector<Item>& items, std::size_t most) {
    return fmt::format("{}{}",
                       fmt::join(std::span{items}.first(std::min(items.size(), most)), ", "),
                       items.size() > most ? ", ..." : "");
}

} // namespace vtime
