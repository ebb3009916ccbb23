// Results as a table with the columns machine, benchmark, nodes, ranks_per_node, bytes, value,
// unit.
#include "calibration/published/results.hpp"
#include "support/input_error.hpp"
#include "support/spelling.hpp"
#include "support/text_file.hpp"

#include <boost/tokenizer.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace vtime::calibration {
namespace {

using Row = std::vector<std::string>;

Row cells_of(std::string_view line) {
    Row cells;
    const std::string text{line};
    for (const std::string& cell :
         boost::tokenizer{text, boost::escaped_list_separator<char>{"", ",", "\""}}) {
        cells.emplace_back(trimmed(cell));
    }
    return cells;
}

class CsvRow {
public:
    CsvRow(const Row& header, Row cells) : header_{header}, cells_{std::move(cells)} {
        if (cells_.size() != header.size()) {
            throw InputError{fmt::format("{} columns, where the first line has {}", cells_.size(),
                                         header.size())};
        }
    }

    [[nodiscard]] const std::string& text(std::string_view column) const {
        const auto place = std::ranges::find(header_, column);
        if (place == header_.end()) {
            throw InputError{fmt::format("the first line names no column \"{}\"", column)};
        }
        return cells_[static_cast<std::size_t>(place - header_.begin())];
    }

    template <class Number> [[nodiscard]] Number number(std::string_view column) const {
        const std::string& cell = text(column);
        Number value{};
        const auto [rest, error] = std::from_chars(cell.data(), cell.data() + cell.size(), value);
        if (error != std::errc{} || rest != cell.data() + cell.size()) {
            throw InputError{fmt::format("{} {} is not a plain number", column, in_quotes(cell))};
        }
        return value;
    }

private:
    const Row& header_;
    Row cells_;
};

void add_row(const CsvRow& row, ResultsBuilder& builder) {
    const Benchmark* const benchmark = builder.benchmark(row.text("benchmark"));
    if (benchmark == nullptr) {
        return;
    }
    const std::string_view unit = benchmark->gives_rate() ? "MB/s" : "us";
    if (row.text("unit") != unit) {
        throw InputError{fmt::format("the unit of {} must be {}", benchmark->name, unit)};
    }
    builder.add({benchmark, row.number<std::uint32_t>("nodes"),
                 row.number<std::uint32_t>("ranks_per_node")},
                row.number<ByteCount>("bytes"),
                row.number<double>("value") * (benchmark->gives_rate() ? 1e6 : 1e-6));
}

} // namespace

void read_csv(std::string_view text, const std::string& origin, const std::string& machine,
              ResultsBuilder& builder) {
    Row header;
    std::set<std::string> machines;
    for (const Line& line : lines_of(text)) {
        if (header.empty()) {
            header = cells_of(line.text);
            continue;
        }
        try {
            const CsvRow row{header, cells_of(line.text)};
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
