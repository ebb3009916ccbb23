// The nonblocking collectives that can be made anew for any number of members. These are the
// algorithms of Open MPI's libnbc for small messages. Each is checked against the recording, so a
// collective that ran another way is refused.
#pragma once

#include "traces/event.hpp"

namespace vtime::extrapolating {

struct TreeCollective {
    Operation operation{};
    ContextId context{};
    std::uint32_t root = 0;
    ByteCount bytes = 0; // of each message
    Tag tag{};
};

struct TreeMessage {
    bool is_send = false;
    std::uint32_t peer = 0; // its place
    bool ends_round = false;
};

// Empty for an operation that has no tree.
std::vector<TreeMessage> messages_of(const TreeCollective& collective, std::uint32_t place,
                                     std::uint32_t members);

} // namespace vtime::extrapolating
