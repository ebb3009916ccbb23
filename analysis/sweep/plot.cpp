#include "analysis/sweep/plot.hpp"

#include "analysis/assumptions/sentences.hpp"
#include "analysis/diagnosis/wording.hpp"
#include "analysis/svg.hpp"
#include "analysis/sweep/idle_links.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace vtime {
namespace {

// Okabe and Ito's, which the colour-blind can tell apart.
constexpr std::array series_colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                    "#e69f00", "#56b4e9", "#222222"};
constexpr std::array series_dashes{"none", "8 4", "2 3"};

// The first of 1, 2, 5, 10 and so on that divides `top` into at most six.
double grid_step(double top) {
    const double power = std::pow(10, std::floor(std::log10(top / 6)));
    for (const double digit : {1, 2, 5}) {
        if (6 * digit * power >= top) {
            return digit * power;
        }
    }
    return 10 * power;
}

struct ValueAxis {
    std::string title;
    double highest = 0;
    std::string (*label)(double value) = nullptr;
};

class Plot : public Svg {
public:
    Plot(const std::string& title, const std::vector<std::string>& columns, const ValueAxis& axis,
         std::size_t series, const std::vector<std::string>& notes = {})
        : Svg{right + 30, legend_top + line_height * static_cast<double>(series + notes.size())},
          columns_{static_cast<double>(columns.size())}, step_{grid_step(axis.highest)},
          top_{step_ * std::ceil(axis.highest / step_)} {
        label(left, upper - 20, axis.title, "start");
        label((left + right) / 2, lower + 46, title, "middle");
        for (int line = 0; line * step_ < top_ + step_ / 2; ++line) {
            const double y = y_of(line * step_);
            shape("rect", "#ddd", {{"x", left}, {"y", y}, {"width", right - left}, {"height", 1}});
            label(left - 8, y + 4, axis.label(line * step_), "end");
        }
        const std::size_t stride = (columns.size() + most_labels - 1) / most_labels;
        for (std::size_t column = 0; column < columns.size(); column += stride) {
            label(x_of(column), lower + 20, columns[column], "middle");
        }
        for (const std::string& note : notes) {
            label(left, legend_top + line_height * static_cast<double>(series++), note, "start");
        }
    }

    void bar(std::size_t column, double seconds, const Standing& standing) {
        const double half = 0.3 * (right - left) / columns_;
        shape("rect", series_colours[0],
              {{"x", x_of(column) - half},
               {"y", y_of(seconds)},
               {"width", 2 * half},
               {"height", lower - y_of(seconds)}});
        // Beside the error bar.
        label(x_of(column) - 5, y_of(seconds) - 5, rounded_seconds(seconds), "end");
        if (standing.margin != Margin::clear) {
            label(x_of(column) + 5, y_of(seconds) - 5, place_text(standing), "start");
        }
    }

    void ring(std::size_t column, double seconds) {
        shape("circle", "none", {{"cx", x_of(column)}, {"cy", y_of(seconds)}, {"r", 8}})
            .append_attribute("stroke") = "#222";
    }

    // A side with no bound runs to the edge.
    void error_bar(std::size_t column, const PredictedRange& range) {
        if (range.is_point()) {
            return;
        }
        const double top = range.high ? y_of(to_seconds(*range.high)) : upper;
        const double bottom = y_of(to_seconds(range.low.value_or(Instant{})));
        shape("rect", "#222",
              {{"x", x_of(column) - 0.75}, {"y", top}, {"width", 1.5}, {"height", bottom - top}})
            .append_child("title")
            .text() = range_text(range).c_str();
    }

    // `values` are by column.
    void line(const std::string& name, const std::map<std::size_t, double>& values,
              std::string (*tip)(double)) {
        const char* const colour = series_colours.at(lines_ % series_colours.size());
        const double legend = legend_top + line_height * static_cast<double>(lines_);
        std::string course = fmt::format("M{} {}h30M", left, legend - 4);
        for (const auto& [column, value] : values) {
            const double y = y_of(std::min(value, top_));
            course += fmt::format("{:.1f} {:.1f} ", x_of(column), y);
            shape("circle", colour, {{"cx", x_of(column)}, {"cy", y}, {"r", 3.5}})
                .append_child("title")
                .text() = tip(value).c_str();
        }
        pugi::xml_node path = shape("path", "none", {{"stroke-width", 2}});
        path.append_attribute("d") = course.c_str();
        path.append_attribute("stroke") = colour;
        path.append_attribute("stroke-dasharray") =
            series_dashes.at(lines_++ / series_colours.size() % series_dashes.size());
        label(left + 38, legend, name, "start");
    }

private:
    static constexpr double left = 80;
    static constexpr double right = 800;
    static constexpr double upper = 50;
    static constexpr double lower = 410;
    static constexpr double legend_top = 485;
    static constexpr double line_height = 20;
    static constexpr std::size_t most_labels = 10;

    [[nodiscard]] double x_of(std::size_t column) const {
        return left + (right - left) * (static_cast<double>(column) + 0.5) / columns_;
    }
    [[nodiscard]] double y_of(double seconds) const {
        return lower - (lower - upper) * seconds / top_;
    }

    void label(double x, double y, const std::string& content, const char* anchor) {
        text(x, y, legible(content), 13, anchor);
    }

    double columns_;
    double step_;
    double top_;
    std::size_t lines_ = 0;
};

bool shares_first_place(const Standing& standing) {
    return standing.place == 1 && standing.margin != Margin::clear;
}

std::vector<std::string> plot_notes(const Sweep& sweep) {
    std::vector<std::string> notes = idle_link_notes(sweep);
    if (!sweep.variations.empty() &&
        std::ranges::any_of(sweep.comparison.standings, shares_first_place)) {
        notes.emplace_back("The points with a ring share the first place.");
    }
    if (const auto sentences = assumption_sentences(sweep.comparison); !sentences.empty()) {
        notes.push_back(sentences.front());
    }
    // SVG does not wrap text.
    constexpr std::size_t full_line = 95;
    std::vector<std::string> lines;
    for (std::string_view rest : notes) {
        while (!rest.empty()) {
            const std::size_t end = std::min(rest.find(' ', full_line), rest.size());
            lines.emplace_back(rest.substr(0, end));
            rest.remove_prefix(std::min(end + 1, rest.size()));
        }
    }
    return lines;
}

} // namespace

std::string sweep_svg(const Sweep& sweep) {
    const auto seconds = [&](std::size_t index) {
        return to_seconds(sweep.points[index].critical_path.end());
    };
    double longest = 1e-9;
    std::vector<std::string> platforms;
    for (std::size_t index = 0; index < sweep.points.size(); ++index) {
        longest = std::max({longest, seconds(index),
                            to_seconds(sweep.points[index].range.high.value_or(Instant{}))});
        platforms.push_back(sweep.points[index].platform);
    }
    const ValueAxis axis{"Predicted time", longest, rounded_seconds};
    if (sweep.variations.empty()) {
        Plot plot{"platform", platforms, axis, 0, plot_notes(sweep)};
        for (std::size_t index = 0; index < platforms.size(); ++index) {
            plot.bar(index, seconds(index), sweep.comparison.standings[index]);
            plot.error_bar(index, sweep.points[index].range);
        }
        return plot.source();
    }
    const Variation& across = sweep.variations.front();
    const std::size_t lines = sweep.points.size() / across.values.size();
    const std::size_t stride = lines / sweep.platforms;
    Plot plot{across.key, across.values, axis, lines, plot_notes(sweep)};
    for (std::size_t line = 0; line < lines; ++line) {
        const std::size_t first = line / stride * stride * across.values.size() + line % stride;
        std::string name = platforms[first];
        for (std::size_t key = 1; key < sweep.variations.size(); ++key) {
            name +=
                fmt::format(", {}={}", sweep.variations[key].key, sweep.points[first].values[key]);
        }
        std::map<std::size_t, double> times;
        for (std::size_t column = 0; column < across.values.size(); ++column) {
            const std::size_t index = first + column * stride;
            times[column] = seconds(index);
            plot.error_bar(column, sweep.points[index].range);
            if (shares_first_place(sweep.comparison.standings[index])) {
                plot.ring(column, seconds(index));
            }
        }
        plot.line(name, times, format_seconds);
    }
    return plot.source();
}

std::string ratios_svg(const std::string& title, std::span<const RatioSeries> series) {
    // A higher ratio is drawn at the edge, so that it does not flatten the others.
    constexpr double highest_shown = 3;
    std::map<ByteCount, std::size_t> columns;
    double highest = 1.1;
    for (const RatioSeries& each : series) {
        for (const auto& [bytes, ratio] : each.by_size) {
            columns[bytes];
            highest = std::clamp(ratio, highest, highest_shown);
        }
    }
    std::vector<std::string> labels;
    for (auto& [bytes, column] : columns) {
        column = labels.size();
        labels.push_back(written(bytes));
    }
    const auto label = [](double ratio) { return fmt::format("{:.3g}", ratio); };
    Plot plot{"message size", labels, {title, highest, label}, series.size()};
    for (const RatioSeries& each : series) {
        std::map<std::size_t, double> ratios;
        for (const auto& [bytes, ratio] : each.by_size) {
            ratios[columns.at(bytes)] = ratio;
        }
        plot.line(each.name, ratios, label);
    }
    return plot.source();
}

} // namespace vtime
