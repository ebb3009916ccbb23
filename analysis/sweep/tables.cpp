#include "analysis/sweep/tables.hpp"

#include "analysis/diagnosis/wording.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace vtime {
namespace {

using Cells = std::vector<std::string>;

// A heading, and a row for each point, with the cells that say which it is.
std::vector<Cells> named_rows(const Sweep& sweep) {
    const bool names_platform = sweep.platforms > 1 || sweep.variations.empty();
    std::vector<Cells> rows{names_platform ? Cells{"platform"} : Cells{}};
    for (const Variation& variation : sweep.variations) {
        rows[0].push_back(variation.key);
    }
    for (const SweepPoint& point : sweep.points) {
        Cells& row = rows.emplace_back(names_platform ? Cells{point.platform} : Cells{});
        row.insert(row.end(), point.values.begin(), point.values.end());
    }
    return rows;
}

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

std::string times_table(const Sweep& sweep) {
    std::vector<Cells> rows = named_rows(sweep);
    const bool has_ranges =
        !std::ranges::all_of(sweep.points, &PredictedRange::is_point, &SweepPoint::range);
    rows[0].emplace_back("predicted");
    if (has_ranges) {
        rows[0].emplace_back("range");
    }
    rows[0].emplace_back("vs. best");
    rows[0].insert(rows[0].end(), cost_names.begin(), cost_names.end());
    rows[0].emplace_back("bound by");
    Instant best = never;
    for (const SweepPoint& point : sweep.points) {
        best = std::min(best, point.critical_path.end());
    }
    // An open point matters to the others only if it could be the best.
    const bool is_best_known = std::ranges::all_of(sweep.points, [best](const SweepPoint& point) {
        return point.bottleneck != Bottleneck::unknown || point.range.low > best;
    });
    auto row = rows.begin();
    for (const SweepPoint& point : sweep.points) {
        const double seconds = to_seconds(point.critical_path.end());
        (++row)->push_back(format_seconds(seconds));
        if (has_ranges) {
            row->push_back(rounded_range(point.range));
        }
        if (!is_best_known || point.bottleneck == Bottleneck::unknown) {
            row->emplace_back("unknown");
        } else {
            row->push_back(best == Instant{} ? ""
                                             : fmt::format("{:.3f}x", seconds / to_seconds(best)));
        }
        for (std::size_t cost = 0; cost < cost_names.size(); ++cost) {
            row->push_back(
                fmt::format("{:5.1f}%", 100 * point.critical_path.share(id_at<Cost>(cost))));
        }
        row->emplace_back(bottleneck_names.at(index_of(point.bottleneck)));
    }
    return aligned(rows);
}

std::string tolerance_cell(const Tolerance& tolerance) {
    const bool is_latency = tolerance.axis == Axis::latency;
    if (!tolerance.limit.is_supported) {
        return "unknown";
    }
    if (!tolerance.limit.is_found) {
        return "no limit found";
    }
    return fmt::format("{} ({}{:.4g})",
                       is_latency ? rounded_seconds(tolerance.value)
                                  : rounded_bandwidth({tolerance.value}),
                       is_latency ? "x" : "/", tolerance.limit.factor);
}

std::string search_table(const Sweep& sweep, Axis axis) {
    std::vector<Cells> rows = named_rows(sweep);
    for (const double percent : sweep.percents) {
        rows[0].push_back(fmt::format("within {}%", percent));
    }
    auto row = rows.begin();
    for (const SweepPoint& point : sweep.points) {
        ++row;
        for (const Tolerance& tolerance : point.tolerances) {
            if (tolerance.axis == axis) {
                row->push_back(tolerance_cell(tolerance));
            }
        }
    }
    return (axis == Axis::latency
                ? "\nThe highest network.latency, with every link between nodes scaled to match:\n"
                : "\nThe lowest network.bandwidth, with every link between nodes scaled to "
                  "match:\n") +
           aligned(rows);
}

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

Cells csv_headings(const Sweep& sweep) {
    Cells headings{"predicted_seconds"};
    for (const std::string_view cost : cost_names) {
        headings.push_back(fmt::format("path_{}_seconds", cost));
    }
    headings.emplace_back("bottleneck");
    for (const Tolerance& tolerance : sweep.points.front().tolerances) {
        headings.push_back(fmt::format(
            "{}_within_{}_percent",
            tolerance.axis == Axis::latency ? "latency_seconds" : "bandwidth_bytes_per_second",
            tolerance.percent));
    }
    headings.insert(headings.end(), {"predicted_low_seconds", "predicted_high_seconds"});
    return headings;
}

Cells csv_figures(const SweepPoint& point) {
    Cells cells{fmt::format("{}", to_seconds(point.critical_path.end()))};
    for (std::size_t cost = 0; cost < cost_names.size(); ++cost) {
        cells.push_back(fmt::format("{}", to_seconds(point.critical_path.part(id_at<Cost>(cost)))));
    }
    cells.emplace_back(bottleneck_names.at(index_of(point.bottleneck)));
    for (const Tolerance& tolerance : point.tolerances) {
        cells.push_back(tolerance.limit.is_found && tolerance.limit.is_supported
                            ? fmt::format("{}", tolerance.value)
                            : "");
    }
    for (const std::optional<Instant> side : {point.range.low, point.range.high}) {
        cells.push_back(side ? fmt::format("{}", to_seconds(*side)) : "");
    }
    return cells;
}

} // namespace

std::string sweep_text(const Sweep& sweep) {
    std::string text = times_table(sweep);
    for (const Axis axis : sweep.searches) {
        text += search_table(sweep, axis);
    }
    return text;
}

std::string sweep_csv(const Sweep& sweep) {
    std::vector<Cells> rows = named_rows(sweep);
    std::string text;
    for (std::size_t index = 0; index < rows.size(); ++index) {
        Cells& row = rows[index];
        const Cells rest = index == 0 ? csv_headings(sweep) : csv_figures(sweep.points[index - 1]);
        row.insert(row.end(), rest.begin(), rest.end());
        for (const std::string& cell : row) {
            text += csv_cell(cell) + (&cell == &row.back() ? '\n' : ',');
        }
    }
    return text;
}

} // namespace vtime
