// Many replays at once.
#pragma once

#include "analysis/sweep/result_folder.hpp"

#include <functional>
#include <string_view>

namespace vtime {

// Gets the part that is done, from 0 to 1.
using PartDone = std::function<void(double)>;

struct Workers {
    std::size_t threads = 1;
    // Called by one thread at a time.
    std::function<void(double part, std::string_view stage)> show{};
    const ResultFolder* folder = nullptr;
    // Set if other processes do all the shared tasks. Throws if they have ended.
    std::function<void()> keep_others_running{};
    mutable std::size_t shared_tasks = 0; // so far

    // Calls `task` with each index below `count`. The first exception stops the others at their
    // next report of progress, and is thrown here.
    void run(std::size_t count, std::string_view stage,
             const std::function<void(std::size_t, const PartDone&)>& task) const;

    // The same for tasks that may have been done before, or that another process may do. So `task`
    // only packs its result, and `take` gets that, from any thread.
    void share(std::size_t count, std::string_view stage,
               const std::function<std::string(std::size_t, const PartDone&)>& task,
               const std::function<void(std::size_t, std::string_view)>& take) const;
};

} // namespace vtime
