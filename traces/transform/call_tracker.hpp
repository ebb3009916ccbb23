// Follows one rank's events, and knows which of the program's calls each belongs to. Profiles and
// regions both count calls with it, so a region that a profile suggests means the same calls.
#pragma once

#include "traces/trace.hpp"

#include <set>

namespace vtime {

struct CallName {
    const Site* site = nullptr;
    std::string_view world_collective; // "barrier", if it is a blocking one of all ranks

    // A collective's own name stands only for those of all ranks, so that all count alike.
    [[nodiscard]] bool is(std::string_view name) const;
};

class CallTracker {
public:
    // `trace` must outlive this.
    explicit CallTracker(const TraceInfo& trace) : trace_{&trace} {}

    // `mark` is the event's RankReader::call(). Returns whether a call begins. In a trace without
    // sites, that is so for every event outside a collective.
    bool take(const Event& event, std::optional<SiteId> mark);

    [[nodiscard]] const CallName& call() const { return call_; }
    [[nodiscard]] bool is_in_collective() const { return open_collectives_ > 0; }

private:
    [[nodiscard]] const Site* site_of(std::optional<SiteId> mark) const;
    [[nodiscard]] bool is_own_and_of_all(const event::Collective& collective) const;
    void define(const event::Communicator& made);

    const TraceInfo* trace_;
    std::size_t open_collectives_ = 0;
    std::set<ContextId> whole_contexts_{world_context};
    CallName call_;
};

} // namespace vtime
