// What an export to SimGrid's format cannot carry.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace vtime::simgrid::loss {

enum Kind : std::uint8_t {
    kept_collective,
    arithmetic,
    expanded_collective,
    wildcard,
    poll,
    probe,
    synchronous_send,
    access,
    meeting,
    lock,
    category,
    late_receive,
    added_receive,
    kinds
};

// In the order of Kind.
inline constexpr std::array<std::string_view, kinds> notes{
    "Collectives whose algorithm the replay will choose anew",
    "Of those, reductions whose arithmetic was moved to after their messages",
    "Collectives that are written as their messages",
    "Wildcard receives, which now name what they matched",
    "Polls and waits for any request, which are now plain waits or computing",
    "Probes and cancelled receives, which are left out",
    "Synchronous sends, which are now ordinary ones",
    "One-sided operations, which are now messages that the target takes part in",
    "Fences, windows made or freed, and collectives in the network, which are now barriers",
    "Locks, which are left out and so exclude nobody",
    "Categories and calls of MPI_Pcontrol, which are left out",
    "Receives that were pending for so long that they are now posted at their match",
    "Messages that nothing received, and that are now received at the end",
};

} // namespace vtime::simgrid::loss
