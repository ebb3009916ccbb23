// A rank of a run that is only recorded: real clocks, no engine, and nothing shared.
#pragma once

#include "coordination/clock/rank_clock.hpp"

namespace vtime {

class RealRun {
public:
    // `settings` must outlive this, which must never be destroyed.
    explicit RealRun(const RankSettings& settings);

    RankClock& clock() { return clock_; }
    [[nodiscard]] const MeterReport& meter() const { return slot_.meter; }
    // Once the recording has begun.
    void begin();
    // Ends the recording. Returns what the user must know about this rank's bursts.
    std::vector<std::string> finish();

private:
    RankSlot slot_;
    const RankSettings& settings_;
    RankClock clock_;
};

} // namespace vtime
