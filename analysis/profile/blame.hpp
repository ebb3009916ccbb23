// What the waits in a CallLog lead back to.
#pragma once

#include "analysis/profile/call_log.hpp"

namespace vtime {

struct Culprit {
    Rank rank{};
    const LoggedCall* call = nullptr;
};

// The call that a wait was for. In a collective, that of the member that entered it late, and not
// of those that passed the delay on. Null if it is not known, as of a lock.
std::optional<Culprit> culprit_of(std::span<const RankLog> ranks, const LateWait& wait);

// Walks back from the end of the run, and goes over to the partner wherever a rank has waited for
// one. Each call on the way is told with its time there, and that of the computing before it.
void walk_critical_path(
    std::span<const RankLog> ranks,
    const std::function<void(const LoggedCall&, Duration in_call, Duration before)>& visit);

} // namespace vtime
