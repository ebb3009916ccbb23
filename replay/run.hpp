// One pass of all ranks through a trace, in one reading.
#pragma once

#include "replay/atomics/word_index.hpp"
#include "replay/doubts/burst_readings.hpp"
#include "replay/replay.hpp"
#include "replay/sampling/step_log.hpp"

namespace vtime::replaying {

struct RunOptions {
    Reading reading{};
    BurstReading bursts{};
    const WordIndex* word_index = nullptr; // null if no access depends on a value
    bool awaits_words = false;
    bool watches_for_stalls = false;
    ReplayObserver* observer = nullptr;
    StepLog* step_log = nullptr; // for a trace that has steps
    std::function<void(double)> progress{};
    // All others are idle. The predicted job is 0, and its neighbours follow.
    std::optional<std::size_t> only_job{};
    // Background traffic would keep a replay going whose jobs have deadlocked. So that is refused
    // once none of their ranks has gone on for so long.
    Duration patience = longest_run;
};

struct RunResult {
    Summary summary; // its range has only this reading's bounds
    bool needs_readings = false;
};

// A loop of atomics waits for a value that no rank writes any more.
struct ValueNeverComes : std::exception {};

// Throws that, or as replay() does.
RunResult run_once(const Trace& trace, const ReplayPlan& plan, const RunOptions& options);

} // namespace vtime::replaying
