// A replay as one CSV table, with a row for each call and for each message.
#pragma once

#include "replay/replay.hpp"

namespace vtime {

// Returns the replay's caveats. Throws InputError and std::system_error.
std::vector<std::string> export_events(const Trace& trace, const ReplayPlan& plan,
                                       const std::filesystem::path& path,
                                       const std::function<void(double)>& progress);

} // namespace vtime
