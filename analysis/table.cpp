#include "analysis/table.hpp"

#include "analysis/diagnosis/wording.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace vtime {
namespace {

std::string csv_cell(const std::string& text) {
    const std::size_t first = text.find_first_not_of(' ');
    const bool is_formula = first != std::string::npos &&
                            std::string_view{"=+-@"}.find(text[first]) != std::string_view::npos;
    std::string cell = (is_formula ? "'" : "") + legible(text);
    // In some countries a semicolon ends a cell.
    if (cell.find_first_of("\",;") == std::string::npos) {
        return cell;
    }
    std::string quoted = "\"";
    for (const char letter : cell) {
        quoted.append(letter == '"' ? 2 : 1, letter);
    }
    return quoted + '"';
}

} // namespace

std::string aligned(const std::vector<Cells>& rows) {
    std::vector<std::size_t> widths(rows[0].size());
    for (const Cells& row : rows) {
        for (std::size_t column = 0; column < row.size(); ++column) {
            widths[column] = std::max(widths[column], legible(row[column]).size());
        }
    }
    widths.back() = 0;
    std::string text;
    for (const Cells& row : rows) {
        for (std::size_t column = 0; column < row.size(); ++column) {
            text += fmt::format("{:<{}}{}", legible(row[column]), widths[column],
                                column + 1 < row.size() ? "  " : "\n");
        }
    }
    return text;
}

std::string csv_line(const Cells& cells) {
    std::string line;
    for (const std::string& cell : cells) {
        line += csv_cell(cell) + (&cell == &cells.back() ? '\n' : ',');
    }
    return line;
}

} // namespace vtime
