// Finds the program's main loop among the calls of a replay.
#pragma once

#include "analysis/profile/call_log.hpp"

namespace vtime {

struct MainLoop {
    std::string region; // for --region
    Duration length{};  // of that span on rank 0
    const Site* site = nullptr;
    std::size_t repeats = 0; // of that site
};

// The longest stretch in which rank 0 calls some site again and again. None if there is no such.
std::optional<MainLoop> find_main_loop(const RankLog& first_rank);

} // namespace vtime
