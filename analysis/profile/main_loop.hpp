// Finds the program's main loop among the calls of a replay.
#pragma once

#include "analysis/profile/call_log.hpp"

namespace vtime {

struct MainLoop {
    std::string region; // for --region
    Duration length{};  // of that span on rank 0
};

// The longest stretch in which rank 0 calls some site again and again. These are ways to name it,
// the best first. Other ranks may lack their calls.
std::vector<MainLoop> find_main_loop(const RankLog& first_rank);

} // namespace vtime
