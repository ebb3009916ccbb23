// The analysis, for programs. docs/analysis.md lists the keys.
#pragma once

#include "analysis/report/study.hpp"
#include "analysis/sweep/sweep.hpp"

namespace vtime {

// summary_json(), and the diagnosis under further keys.
std::string diagnosed_summary_json(const Summary& summary, const Diagnosis& diagnosis);

std::string sweep_json(const Sweep& sweep);

// What the report's scripts read: page/data.js has its types. It holds no "<".
std::string report_json(const std::string& trace_name, std::span<const Study> studies);

} // namespace vtime
