// The records of all ranks, turned into what they did.
#pragma once

#include "traces/import/otf2/archive.hpp"
#include "traces/import/otf2/collectives.hpp"

#include <deque>
#include <set>

namespace vtime::otf2 {

// Neighbouring ones are one event.
struct Await {
    Slot slot{};
};

struct JoinCollective {
    ContextId context{};
    std::uint32_t place = 0;
    const SharedCollective* shared = nullptr;
    bool has_messages = false;
};

// A Duration is a burst. Events themselves would take three times the memory.
using Action = std::variant<std::monostate, Duration, event::Call, event::Send, event::Receive,
                            Await, event::Free, JoinCollective, event::EndCollective>;

struct Scripts {
    std::vector<std::vector<Action>> ranks;
    std::map<ContextId, std::deque<SharedCollective>> collectives;
    std::map<ContextId, const Communicator*> communicators; // that are used
    Sites sites;
    std::set<std::string> caveats;
};

// They refer to the archive's definitions. Throws InputError.
Scripts read_scripts(Archive& archive);

} // namespace vtime::otf2
