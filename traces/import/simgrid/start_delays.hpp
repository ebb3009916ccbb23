// How long each rank waits before its first line.
#pragma once

#include "support/virtual_time.hpp"

#include <vector>

namespace vtime::simgrid {

struct StartDelay {
    Duration time{};
    double flops = 0;
};

// `text` is a list such as "1ms,4-7=2ms,9=5e8flops", in which later items win, or the name of a
// SimGrid deployment file that ends in .xml. Throws InputError.
std::vector<StartDelay> start_delays_of(const std::string& text, std::size_t ranks);

} // namespace vtime::simgrid
