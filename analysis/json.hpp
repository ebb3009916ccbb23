// The analysis, for programs. docs/analysis.md lists the keys.
#pragma once

#include "analysis/report/workload.hpp"
#include "analysis/sweep/sweep.hpp"

namespace vtime {

// summary_json(), with what the platform assumes and the diagnosis under further keys.
std::string replay_json(const Summary& summary, const std::optional<Diagnosis>& diagnosis);

std::string sweep_json(const Sweep& sweep);

// What the report's scripts read: page/data.js has its types. It holds no "<".
std::string report_json(std::span<const StudiedTrace> traces,
                        const std::optional<Workload>& workload);

} // namespace vtime
