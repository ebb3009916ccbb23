// Recorded polls. A loop of them is replayed as a wait that keeps the recorded poll interval, so
// its number of turns follows from the modelled network.
#pragma once

#include "replay/replayed_rank.hpp"

namespace vtime::replaying {

// Takes nothing.
Task poll_until_due(ReplayedRank& rank, Awaited awaited, PollLoop loop);
// A test that the program does not depend on. It takes the requests if they are due.
Task test_once(ReplayedRank& rank, Awaited awaited, PollLoop loop);
// Sets `found` to the probe's request.
Task probe_until_found(ReplayedRank& rank, const event::Probe& probe, RequestId& found);
// Polls that belong to no loop, and fail here as they did when they were recorded.
Task fail_polls(ReplayedRank& rank, const event::Polls& polls);
// A thread's last polls, which go on until another thread has passed the mark, or the rank ends.
Task poll_until_told(ReplayedRank& rank, std::span<const event::Polls> recorded,
                     std::optional<ThreadMark> until);

} // namespace vtime::replaying
