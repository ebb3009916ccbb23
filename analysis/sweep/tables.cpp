#include "analysis/sweep/tables.hpp"

#include "analysis/assumptions/sentences.hpp"
#include "analysis/diagnosis/wording.hpp"
#include "analysis/sweep/idle_links.hpp"
#include "analysis/table.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace vtime {
namespace {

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

std::string times_table(const Sweep& sweep) {
    std::vector<Cells> rows = named_rows(sweep);
    const bool has_ranges =
        !std::ranges::all_of(sweep.points, &PredictedRange::is_point, &SweepPoint::range);
    rows[0].emplace_back("predicted");
    if (has_ranges) {
        rows[0].emplace_back("range");
    }
    rows[0].emplace_back("vs. best");
    const std::vector<Standing>& standings = sweep.comparison.standings;
    const bool has_shared_places =
        std::ranges::count(standings, Margin::clear, &Standing::margin) < std::ssize(standings);
    if (has_shared_places) {
        rows[0].emplace_back("place");
    }
    rows[0].insert(rows[0].end(), cost_names.begin(), cost_names.end());
    rows[0].emplace_back("bound by");
    auto row = rows.begin();
    auto standing = standings.begin();
    for (const SweepPoint& point : sweep.points) {
        (++row)->push_back(format_seconds(to_seconds(point.critical_path.end())));
        if (has_ranges) {
            row->push_back(rounded_range(point.range));
        }
        row->push_back(ratio_text(*standing));
        if (has_shared_places) {
            row->push_back(place_text(*standing));
        }
        ++standing;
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
    if (!tolerance.uses_links) {
        return "links unused";
    }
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

std::string paragraph_of(const std::vector<std::string>& lines) {
    return lines.empty() ? "" : fmt::format("\n{}\n", fmt::join(lines, "\n"));
}

std::vector<std::string> assumption_lines(const Sweep& sweep) {
    if (sweep.varies_assumptions || sweep.platforms == 1) {
        return assumption_sentences(sweep.comparison);
    }
    const bool assumes = std::ranges::any_of(sweep.points, [](const SweepPoint& point) {
        return !assumed_keys(point.plan.platform).empty();
    });
    return assumes ? std::vector<std::string>{"The order may rest on assumed figures, which "
                                              "--assumptions would vary."}
                   : std::vector<std::string>{};
}

Cells figure_headings(std::span<const Tolerance> tolerances) {
    Cells headings{"predicted_seconds"};
    for (const std::string_view cost : cost_names) {
        headings.push_back(fmt::format("path_{}_seconds", cost));
    }
    headings.emplace_back("bottleneck");
    for (const Tolerance& tolerance : tolerances) {
        headings.push_back(fmt::format(
            "{}_within_{}_percent",
            tolerance.axis == Axis::latency ? "latency_seconds" : "bandwidth_bytes_per_second",
            tolerance.percent));
    }
    headings.insert(headings.end(), {"predicted_low_seconds", "predicted_high_seconds"});
    return headings;
}

Cells csv_headings(const Sweep& sweep) {
    Cells headings = figure_headings(sweep.points.front().tolerances);
    headings.insert(headings.end(), {"vs_best", "vs_best_low", "vs_best_high", "place", "margin",
                                     "uses_network", "known_error", "lead_rests_on"});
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

// The assumed keys that can each cost a point one of its leads.
std::set<std::string> keys_under_lead(const Comparison& comparison, std::size_t index) {
    std::set<std::string> keys;
    for (const Lead& lead :
         comparison.assumptions ? comparison.assumptions->leads : std::span<const Lead>{}) {
        for (const Flip& flip : lead.ahead == index ? lead.flips : std::span<const Flip>{}) {
            std::ranges::move(assumed_keys(flip.move.figure), std::inserter(keys, keys.end()));
        }
    }
    return keys;
}

Cells csv_standing(const Comparison& comparison, std::size_t index) {
    const Standing& standing = comparison.standings[index];
    const Contender& contender = comparison.contenders[index];
    const auto bound = [](double ratio) { return is_bound(ratio) ? fmt::format("{}", ratio) : ""; };
    return {bound(standing.to_best.ratio),
            bound(standing.to_best.low),
            bound(standing.to_best.high),
            std::to_string(standing.place),
            std::string{margin_names.at(index_of(standing.margin))},
            written(contender.links.between_nodes),
            known_error_text(contender.plan->platform),
            fmt::format("{}", fmt::join(keys_under_lead(comparison, index), " "))};
}

} // namespace

std::string sweep_text(const Sweep& sweep) {
    std::string text = times_table(sweep);
    for (const Axis axis : sweep.searches) {
        text += search_table(sweep, axis);
    }
    std::vector<std::string> errors;
    for (std::size_t index = 0; index < sweep.points.size();
         index += sweep.points.size() / sweep.platforms) {
        const SweepPoint& point = sweep.points[index];
        add_known_error(errors, point.platform, point.plan);
    }
    return text + paragraph_of(idle_link_notes(sweep)) + paragraph_of(errors) +
           paragraph_of(assumption_lines(sweep));
}

std::string sweep_csv(const Sweep& sweep) {
    std::vector<Cells> rows = named_rows(sweep);
    std::string text;
    for (std::size_t index = 0; index < rows.size(); ++index) {
        Cells& row = rows[index];
        const Cells rest = index == 0 ? csv_headings(sweep) : csv_figures(sweep.points[index - 1]);
        row.insert(row.end(), rest.begin(), rest.end());
        if (index > 0) {
            std::ranges::move(csv_standing(sweep.comparison, index - 1), std::back_inserter(row));
        }
        text += csv_line(row);
    }
    return text;
}

std::string partial_csv_heading(const Sweep& sweep) {
    Cells cells{"platform"};
    std::ranges::transform(sweep.variations, std::back_inserter(cells), &Variation::key);
    std::ranges::move(figure_headings({}), std::back_inserter(cells));
    return csv_line(cells);
}

std::string partial_csv_row(const SweepPoint& point) {
    Cells cells{point.platform};
    cells.insert(cells.end(), point.values.begin(), point.values.end());
    std::ranges::move(csv_figures(point), std::back_inserter(cells));
    return csv_line(cells);
}

} // namespace vtime
