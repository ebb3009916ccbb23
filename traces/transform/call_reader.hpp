// Reads a rank's events, and knows for each the call that it belongs to. A burst between two calls
// belongs to the one after it.
#pragma once

#include "traces/transform/call_tracker.hpp"

#include <deque>

namespace vtime::changing {

class CallReader {
public:
    // `trace` must outlive this.
    CallReader(const Trace& trace, Rank rank) : calls_{trace.info()}, reader_{trace.read(rank)} {}

    // As RankReader's.
    const Event* next();
    [[nodiscard]] RankReader& source() const { return *reader_; }

    [[nodiscard]] const CallName& call() const { return calls_.call(); }
    // Whether the last event is the first that belongs to it, burst or not.
    [[nodiscard]] bool is_new() const { return is_new_; }
    // As RankReader::call().
    [[nodiscard]] std::optional<SiteId> mark() const { return mark_; }

private:
    struct HeldBurst {
        Event event;
        std::vector<long long> counts;
    };

    bool look_ahead();

    CallTracker calls_;
    std::unique_ptr<RankReader> reader_;
    std::deque<HeldBurst> bursts_;
    bool has_given_burst_ = false;
    std::optional<const Event*> ahead_;
    bool is_new_ = false;
    std::optional<SiteId> mark_;
};

} // namespace vtime::changing
