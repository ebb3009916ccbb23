// What a reading makes of one rank's measured bursts. It goes by the trace alone, so that every
// platform gets the same bursts in the same reading.
#pragma once

#include "rank_model/accounts/stalls.hpp"
#include "replay/doubts/doubts.hpp"

namespace vtime::replaying {

// By rank and number: the share of a stalled burst that is the program's own.
using OwnShares = std::map<std::pair<Rank, std::uint64_t>, double>;
OwnShares own_shares_of(const Stalls& stalls);

struct BurstReading {
    Reading of_spread{};
    const OwnShares* without_stalls = nullptr;
};

class BurstReadings {
public:
    // `watch` may be null, or else must outlive it. It gets the bursts as they are in the trace.
    BurstReadings(BurstReading reading, const TraceInfo& trace, Rank rank, StallWatch* watch);

    // For each event, in order. The result is `event`, or else `changed`.
    const Event& read(const Event& event, Event& changed);

    // Of the bursts so far: those that only one run has measured.
    [[nodiscard]] Duration measured_once() const { return measured_once_; }

private:
    void show_to_watch(const Event& event);
    const Event& read_spread(const event::Burst& burst, Event& changed) const;

    BurstReading reading_;
    double jitter_;
    Rank rank_;
    StallWatch* watch_;
    OwnShares::const_iterator next_stall_{};
    std::uint64_t bursts_ = 0;
    std::uint64_t collectives_ = 0;
    Duration measured_once_{};
};

} // namespace vtime::replaying
