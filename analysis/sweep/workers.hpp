// Many replays at once.
#pragma once

#include <functional>
#include <string_view>

namespace vtime {

// Gets the part that is done, from 0 to 1.
using PartDone = std::function<void(double)>;

struct Workers {
    std::size_t threads = 1;
    // Called by one thread at a time.
    std::function<void(double part, std::string_view stage)> show{};

    // Calls `task` with each index below `count`. The first exception stops the others at their
    // next report of progress, and is thrown here.
    void run(std::size_t count, std::string_view stage,
             const std::function<void(std::size_t, const PartDone&)>& task) const;
};

} // namespace vtime
