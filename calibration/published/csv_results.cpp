// Results as a table with the columns machine, benchmark, nodes, ranks_per_node, bytes, value,
// unit.
#include "calibration/published/results.hpp"
#include "support/input_error.hpp"
#include "support/spelling.hpp"
#include "support/text_file.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/tokenizer.hpp>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace vtime::calibration {
namespace {

using Row = std::vector<std::string>;

Row cells_of(std::string_view line, char separator) {
    Row cells;
    const std::string text{line};
    for (const std::string& cell :
         boost::tokenizer{text, boost::escaped_list_separator<char>{"", {separator}, "\""}}) {
        cells.emplace_back(trimmed(cell));
    }
    while (!cells.empty() && cells.back().empty()) {
        cells.pop_back();
    }
    return cells;
}

struct CsvHeader {
    std::size_t line = 0;
    char separator = ',';
    Row names;
    bool has_decimal_commas = false;
};

// Also from "Ranks per node".
Row column_names(std::string_view line, char separator) {
    Row names = cells_of(line, separator);
    for (std::string& name : names) {
        boost::to_lower(name);
        std::ranges::replace(name, ' ', '_');
    }
    return names;
}

bool has_number_with_comma(const Line& line, char separator) {
    return std::ranges::any_of(cells_of(line.text, separator), [](const std::string& cell) {
        return cell.find(',') != std::string::npos &&
               cell.find_first_not_of("0123456789.,") == std::string::npos;
    });
}

// A title may come before it.
std::optional<CsvHeader> csv_header(std::span<const Line> lines) {
    for (const Line& line : lines) {
        for (const char separator : {',', ';', '\t'}) {
            Row names = column_names(line.text, separator);
            if (std::ranges::count(names, "benchmark") + std::ranges::count(names, "nodes") > 1) {
                const bool commas =
                    separator != ',' && std::ranges::any_of(lines, [&](const Line& row) {
                        return has_number_with_comma(row, separator);
                    });
                return CsvHeader{line.number, separator, std::move(names), commas};
            }
        }
    }
    return std::nullopt;
}

class CsvRow {
public:
    CsvRow(const CsvHeader& header, Row cells) : header_{header}, cells_{std::move(cells)} {
        if (cells_.size() > header.names.size()) {
            throw InputError{fmt::format("{} columns, where the header has {}", cells_.size(),
                                         header.names.size())};
        }
        cells_.resize(header.names.size());
    }

    [[nodiscard]] const std::string& text(std::string_view column) const {
        if (std::ranges::count(header_.names, column) != 1) {
            throw InputError{fmt::format("the header must name one column \"{}\"", column)};
        }
        const auto place = std::ranges::find(header_.names, column) - header_.names.begin();
        const std::string& cell = cells_[static_cast<std::size_t>(place)];
        if (cell.empty()) {
            throw InputError{fmt::format("the column \"{}\" is empty", column)};
        }
        return cell;
    }

    template <class Number> [[nodiscard]] Number number(std::string_view column) const {
        std::string cell = text(column);
        if (header_.has_decimal_commas) {
            if (cell.find('.') != std::string::npos) {
                throw InputError{fmt::format("{} {} has a point, and other numbers a comma; write "
                                             "them without a mark for thousands",
                                             column, in_quotes(cell))};
            }
            std::ranges::replace(cell, ',', '.');
        }
        cell.resize(cell.size() - (cell.ends_with(".0") ? 2 : 0)); // as pandas writes whole numbers
        if (const auto value = number_in<Number>(cell); value && std::isfinite(*value)) {
            return *value;
        }
        throw InputError{
            fmt::format("{} {} is not a plain number", column, in_quotes(text(column)))};
    }

private:
    const CsvHeader& header_;
    Row cells_;
};

void add_row(const CsvRow& row, ResultsBuilder& builder) {
    const Benchmark* const benchmark =
        builder.benchmark(boost::to_lower_copy(row.text("benchmark")));
    if (benchmark == nullptr) {
        return;
    }
    // "Mb/s" would be bits, so case counts.
    constexpr std::array<std::string_view, 4> microseconds{"us", "usec", "\u00b5s", "\u03bcs"};
    const std::string& unit = row.text("unit");
    if (benchmark->gives_rate() ? unit != "MB/s" : std::ranges::count(microseconds, unit) == 0) {
        throw InputError{fmt::format("the unit of {} must be {}, not {}", benchmark->name,
                                     benchmark->gives_rate() ? "MB/s" : "us", in_quotes(unit))};
    }
    builder.add({benchmark, row.number<std::uint32_t>("nodes"),
                 row.number<std::uint32_t>("ranks_per_node")},
                row.number<ByteCount>("bytes"),
                row.number<double>("value") * (benchmark->gives_rate() ? 1e6 : 1e-6));
}

} // namespace

bool has_csv_header(std::string_view text) {
    return csv_header(lines_of(text)).has_value();
}

void read_csv(std::string_view text, const std::string& origin, const std::string& machine,
              ResultsBuilder& builder) {
    // Not trimmed, as a tab may end an empty first cell.
    std::vector<Line> lines = every_line_of(text);
    std::erase_if(lines, [](const Line& line) { return trimmed(line.text).starts_with('#'); });
    const std::optional<CsvHeader> header = csv_header(lines);
    if (!header) {
        throw InputError{fmt::format("{}: no line names the columns", origin)};
    }
    std::set<std::string> machines;
    for (const Line& line : lines) {
        Row cells = cells_of(line.text, header->separator);
        if (line.number <= header->line || cells.empty() ||
            column_names(line.text, header->separator) == header->names) {
            continue;
        }
        try {
            const CsvRow row{*header, std::move(cells)};
            machines.insert(row.text("machine"));
            if (machine.empty() || row.text("machine") == machine) {
                add_row(row, builder);
            }
        } catch (const InputError& error) {
            throw InputError{fmt::format("{}:{}: {}", origin, line.number, error.what())};
        }
    }
    if (machine.empty() ? machines.size() > 1 : !machines.contains(machine)) {
        throw InputError{fmt::format("{}: choose one of its machines with --machine: {}", origin,
                                     fmt::join(machines, ", "))};
    }
}

} // namespace vtime::calibration
