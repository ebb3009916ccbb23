#include "calibration/published/comparison.hpp"

#include "calibration/published/prediction.hpp"
#include "support/median.hpp"

#include <fmt/format.h>

#include <cmath>

namespace vtime::calibration {
namespace {

std::string kind_of(const Curve& curve) {
    const Traffic traffic = curve.benchmark->traffic;
    return fmt::format("{} {}",
                       traffic == Traffic::collective ? "collectives"
                       : traffic >= Traffic::ring     ? "rings"
                                                      : "pairs",
                       curve.nodes == 1 ? "within a node" : "across nodes");
}

// In the benchmark's own unit.
double as_printed(const ComparedPoint& point, double seconds) {
    return point.curve->benchmark->gives_rate()
               ? point.curve->streamed_bytes(point.bytes) / seconds / 1e6
               : seconds * 1e6;
}

double measured_of(const ComparedPoint& point) {
    return as_printed(point, point.curve->seconds_at(point.bytes));
}

std::string_view unit_of(const Curve& curve) {
    return curve.benchmark->gives_rate() ? "MB/s" : "us";
}

// In the order in which their names first come.
template <class Name>
std::string errors_by(std::string_view title, std::span<const ComparedPoint> points, Name name_of) {
    std::vector<std::pair<std::string, std::vector<double>>> groups;
    for (const ComparedPoint& point : points) {
        if (point.predicted_seconds) {
            const std::string name = name_of(*point.curve);
            const auto group =
                std::ranges::find(groups, name, [](auto& each) { return each.first; });
            (group == groups.end() ? groups.emplace_back(name, std::vector<double>{}) : *group)
                .second.push_back(point.error());
        }
    }
    std::string text = fmt::format("{:<28}{:>7}{:>14}{:>8}{:>8}\n", title, "Points", "Median error",
                                   "Bias", "Worst");
    for (auto& [name, errors] : groups) {
        const double bias = median_of(errors);
        std::ranges::transform(errors, errors.begin(), [](double each) { return std::abs(each); });
        text += fmt::format("{:<28}{:>7}{:>13.1f}%{:>+7.1f}%{:>7.0f}%\n", name, errors.size(),
                            100 * median_of(errors), 100 * bias, 100 * std::ranges::max(errors));
    }
    return text;
}

} // namespace

std::vector<ComparedPoint> points_to_compare(std::span<const Curve> curves) {
    std::vector<ComparedPoint> points;
    for (const Curve& curve : curves) {
        for (const auto& [bytes, value] : curve.values) {
            points.push_back({&curve, bytes});
        }
    }
    return points;
}

void predict(ComparedPoint& point, const Platform& platform, std::uint64_t most_messages) {
    if (has_few_messages(platform, *point.curve, point.bytes, most_messages)) {
        point.predicted_seconds = predict_seconds(platform, *point.curve, point.bytes);
    }
}

std::string listing_of(std::span<const ComparedPoint> points) {
    std::string text = fmt::format("{:<24}{:>10}{:>13}{:>13} {:<5}{:>8}\n", "Benchmark", "Bytes",
                                   "Measured", "Predicted", "Unit", "Error");
    for (const ComparedPoint& point : points) {
        if (point.predicted_seconds) {
            text += fmt::format("{:<24}{:>10}{:>13.2f}{:>13.2f} {:<5}{:>+7.1f}%\n",
                                point.curve->name(), point.bytes, measured_of(point),
                                as_printed(point, *point.predicted_seconds), unit_of(*point.curve),
                                100 * point.error());
        }
    }
    return text;
}

std::string csv_of(std::span<const ComparedPoint> points) {
    std::string text = "kind,benchmark,nodes,ranks_per_node,bytes,measured,predicted,unit,error\n";
    for (const ComparedPoint& point : points) {
        const Curve& curve = *point.curve;
        text += fmt::format("{},{},{},{},{},{:.7g},", kind_of(curve), curve.benchmark->name,
                            curve.nodes, curve.ranks_per_node, point.bytes, measured_of(point));
        text += point.predicted_seconds
                    ? fmt::format("{:.7g},{},{:.4f}\n", as_printed(point, *point.predicted_seconds),
                                  unit_of(curve), point.error())
                    : fmt::format(",{},\n", unit_of(curve));
    }
    return text;
}

std::string summary_of(std::span<const ComparedPoint> points) {
    std::string text =
        errors_by("Benchmark", points, [](const Curve& curve) { return curve.name(); }) + '\n' +
        errors_by("Kind", points, kind_of) +
        "Errors are of the time, so a negative one means that the platform is too fast.\n";
    if (const auto left_out = std::ranges::count_if(
            points, [](const ComparedPoint& point) { return !point.predicted_seconds; })) {
        text += fmt::format("Points that are left out, since they have more messages than "
                            "--most-messages: {}.\n",
                            left_out);
    }
    return text;
}

} // namespace vtime::calibration
