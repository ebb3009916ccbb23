// The summary of a live run, with what the user must know about how it was measured.
#pragma once

#include "coordination/shm/segment.hpp"
#include "launch/options.hpp"

namespace vtime {

class Driver;

// How one host's part of the run went. Plain data.
struct HostReport {
    std::size_t ranks = 0;
    std::size_t cores = 0;
    bool used_ebpf = false;
    bool shares_memory_across_nodes = false;
    MeterReport meter; // of all its ranks together

    // Once its ranks have finished.
    static HostReport of(const Segment& segment);
};

struct RunOutcome {
    std::span<const HostReport> hosts;
    std::vector<Account> ranks;
    HostDuration host_time;
    std::optional<std::string> uneven_hosts;
};

// Prints the summary, and writes its file. Throws if that fails. Returns the caveats that hold for
// a replay too.
std::vector<std::string> report_run(const RunPlan& plan, const Driver& driver,
                                    const RunOutcome& outcome);

std::vector<std::string> measurement_caveats(const RankSettings& settings,
                                             std::span<const HostReport> hosts,
                                             const MeterReport& report);

} // namespace vtime
