// A finished sweep, as rows.
#pragma once

#include "analysis/sweep/sweep.hpp"

namespace vtime {

// For a terminal.
std::string sweep_text(const Sweep& sweep);

// As in RFC 4180, but with plain line ends. A cell that a spreadsheet would take for a formula
// starts with an apostrophe.
std::string sweep_csv(const Sweep& sweep);

// Lines like those, for a sweep that is still running: with only what needs no other point.
std::string partial_csv_heading(const Sweep& sweep);
std::string partial_csv_row(const SweepPoint& point);

} // namespace vtime
