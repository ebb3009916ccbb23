// Tables for a terminal and for a spreadsheet. Cells may hold users' text.
#pragma once

#include <string>
#include <vector>

namespace vtime {

using Cells = std::vector<std::string>;

// The first row is the heading, and no row is longer.
std::string aligned(const std::vector<Cells>& rows);
// With its line end. No cell can be taken for a formula.
std::string csv_line(const Cells& cells);

} // namespace vtime
