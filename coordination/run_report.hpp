// The summary of a live run, with what the user must know about how it was measured.
#pragma once

#include "coordination/options.hpp"
#include "coordination/segment.hpp"

namespace vtime {

// For when every rank has finished. Prints the summary, and writes its file if one was asked for.
void report_run(const RunPlan& plan, const Segment& segment, HostDuration host_time,
                std::size_t undelivered_messages);

// What it means that perf_event_open failed with `error`, and the remedy.
std::string describe_missing_perf(int error);

inline constexpr std::string_view missing_schedstat =
    "This kernel has no /proc/PID/schedstat, so in a burst that slept, waiting for a core counts "
    "as sleep.";

} // namespace vtime
