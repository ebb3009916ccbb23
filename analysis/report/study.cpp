#include "analysis/report/study.hpp"

#include "analysis/diagnosis/wording.hpp"
#include "analysis/report/network_picture.hpp"
#include "analysis/sweep/sweep.hpp"
#include "platform_models/routing/network_metrics.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace vtime {
namespace {

// These keep the page small and quick. The platforms share them.
constexpr std::size_t most_timeline_cells = 1'500'000;
constexpr std::size_t most_mapped_parts = 100'000;
constexpr std::size_t most_mapped_vertices = 12'000;

constexpr std::array curve_factors{0.25, 0.5, 2.0, 4.0, 8.0, 16.0};

NetworkMap map_of(const Topology& topology, std::size_t most_parts) {
    NetworkMap map{.points = {}, .names = {}, .cables = {}, .outline = topology.outline()};
    if (map.outline.vertices() > most_mapped_vertices ||
        map.outline.vertices() + map.outline.cables > most_parts) {
        return map;
    }
    map.points = points_of(topology);
    for (std::size_t vertex = 0; vertex < map.outline.vertices(); ++vertex) {
        map.names.push_back(topology.name_of(id_at<Vertex>(vertex)));
    }
    for (std::size_t cable = 0; cable < map.outline.cables; ++cable) {
        map.cables.push_back(topology.cable(cable));
    }
    return map;
}

std::string saving(const Study& study, const Curve::Point& faster) {
    if (!faster.range.is_within(noticeable_share, study.summary.predicted())) {
        return "an unknown part";
    }
    const double share = 1 - to_seconds(faster.time) / study.seconds();
    return share < 0.0005 ? "nothing" : rounded_percent(share);
}

std::string tolerance_sentence(const Study& study) {
    constexpr double percent = usual_tolerances.back();
    const Tolerance latency = tolerance_of(study.curves[index_of(Axis::latency)], percent);
    const Tolerance bandwidth = tolerance_of(study.curves[index_of(Axis::bandwidth)], percent);
    if (!latency.limit.is_supported || !bandwidth.limit.is_supported) {
        return "The trace does not settle how much slower a network it would tolerate.";
    }
    return fmt::format(
        "It stays within {}% of this time with {}, or with {}.", percent,
        latency.limit.is_found
            ? fmt::format("up to {} between nodes (now {})",
                          rounded_seconds(to_seconds(study.longest_latency) * latency.limit.factor),
                          rounded_seconds(to_seconds(study.longest_latency)))
            : "a million times the latency",
        bandwidth.limit.is_found
            ? fmt::format("links as slow as {} (now {})", rounded_bandwidth({bandwidth.value}),
                          rounded_bandwidth(study.summary.platform.network.bandwidth))
            : "a millionth of the bandwidth");
}

// The part that has grown the most.
std::string_view chief_loss(const Path& path, const Path& best) {
    const auto growth = [&](Cost cost) { return path.part(cost) - best.part(cost); };
    const Cost cost = path.largest_network_cost(best);
    return cost_names.at(index_of(growth(Cost::compute) > growth(cost) ? Cost::compute : cost));
}

// One is the fastest only if it is so in every reading.
Conclusion comparison_of_ranges(std::span<const Study* const> order) {
    const Study& best = *order.front();
    const std::optional<Instant> longest = best.diagnosis.range.high;
    const bool wins = longest && std::ranges::all_of(order.subspan(1), [&](const Study* other) {
                          return other->diagnosis.range.low > longest;
                      });
    Conclusion conclusion{
        wins ? fmt::format("{} is the fastest, but the trace does not settle by how much.",
                           best.name)
             : "The trace does not settle which platform is the fastest.",
        {}};
    for (const Study* const study : order) {
        conclusion.sentences.push_back(
            fmt::format("On {}: {}.", study->name, rounded_range(study->diagnosis.range)));
    }
    return conclusion;
}

} // namespace

std::vector<Study> make_studies(const Trace& trace, std::span<const ReplayPlan> plans,
                                const Workers& workers) {
    const RankRows rows{trace.info().ranks};
    const std::vector<std::string> names = distinct_names(plans);
    std::vector<Study> studies;
    for (const ReplayPlan& plan : plans) {
        const Fabric fabric{plan.platform, rows.ranks};
        studies.push_back(
            {.name = legible(names[studies.size()]),
             .summary = {},
             .diagnosis = {},
             .pictures = {{rows, most_timeline_cells / plans.size()}, TrafficMatrix{rows}},
             .map = map_of(fabric.topology(), most_mapped_parts / plans.size()),
             .longest_latency = std::max(extent_of(fabric).longest_latency,
                                         fabric.topology().outline().least_latency) +
                                2 * plan.platform.node.nic_latency,
             .curves = {}});
    }
    std::vector<IdealRun> ideal_runs(plans.size());
    workers.run(2 * plans.size(), "diagnosis", [&](std::size_t task, const PartDone& progress) {
        const std::size_t index = task / 2;
        if (task % 2 == 1) {
            ideal_runs[index] = replay_on_ideal_network(trace, plans[index], progress);
            return;
        }
        Study& study = studies[index];
        PictureTaker observer{study.pictures};
        study.summary = replay(trace, plans[index], &observer, progress);
        study.diagnosis = observer.diagnosis(study.summary);
    });
    std::vector<Curve> curves;
    for (std::size_t index = 0; index < plans.size(); ++index) {
        studies[index].diagnosis.ideal = ideal_runs[index];
        for (const Axis axis : {Axis::latency, Axis::bandwidth}) {
            curves.push_back(
                {&plans[index],
                 axis,
                 {{1, {studies[index].summary.predicted(), studies[index].summary.range()}}}});
        }
    }
    add_points(trace, curves, curve_factors, workers);
    search_limits(trace, curves, usual_tolerances, workers);
    for (std::size_t index = 0; index < curves.size(); ++index) {
        Study& study = studies[index / axis_names.size()];
        study.curves.push_back(curves[index]);
        add_caveats(study.summary.caveats, curves[index].caveats);
    }
    return studies;
}

Conclusion conclusion_of(const Study& study) {
    const Diagnosis& diagnosis = study.diagnosis;
    if (diagnosis.bottleneck() == Bottleneck::none) {
        return {verdict_of(diagnosis), {}};
    }
    if (!diagnosis.is_conclusive()) {
        return {
            fmt::format("On {} the time is open: {}.", study.name, rounded_range(diagnosis.range)),
            {verdict_of(diagnosis)}};
    }
    Conclusion conclusion{fmt::format("On {} the run takes {}, and is {}.", study.name,
                                      rounded_seconds(study.seconds()),
                                      label_of(diagnosis.bottleneck())),
                          {verdict_of(diagnosis)}};
    if (study.summary.nodes == 1) {
        conclusion.sentences.emplace_back(
            "All ranks are on one node, so the network between nodes plays no part.");
        return conclusion;
    }
    const auto halved = [&](Axis axis) {
        return saving(study, study.curves[index_of(axis)].points.at(0.5));
    };
    conclusion.sentences.push_back(fmt::format(
        "Half the latency would save {}, twice the bandwidth {}, and free communication {}.",
        halved(Axis::latency), halved(Axis::bandwidth),
        saving(study, {diagnosis.ideal->end, diagnosis.ideal->range})));
    conclusion.sentences.push_back(tolerance_sentence(study));
    return conclusion;
}

Conclusion comparison_of(std::span<const Study> studies) {
    std::vector<const Study*> order;
    for (const Study& study : studies) {
        order.push_back(&study);
    }
    std::stable_sort(order.begin(), order.end(), [](const Study* one, const Study* other) {
        return one->seconds() < other->seconds();
    });
    if (!std::ranges::all_of(order,
                             [](const Study* study) { return study->diagnosis.is_conclusive(); })) {
        return comparison_of_ranges(order);
    }
    const Study& best = *order.front();
    if (best.seconds() == 0) {
        return {fmt::format("On {} the run takes no time.", best.name), {}};
    }
    const auto excess = [&](const Study* study) { return study->seconds() / best.seconds() - 1; };
    const bool all_are_close = std::ranges::all_of(order, [&](const Study* study) {
        return to_seconds(*study->diagnosis.range.high) <= best.seconds() * (1 + noticeable_share);
    });
    if (!all_are_close && order[1]->diagnosis.range.low < best.diagnosis.range.high) {
        return comparison_of_ranges(order);
    }
    Conclusion conclusion{
        all_are_close
            ? fmt::format("The platform hardly matters: all are within {} of {}.",
                          rounded_percent(noticeable_share), rounded_seconds(best.seconds()))
            : fmt::format("{} is the fastest, at {}.", best.name, rounded_seconds(best.seconds())),
        {}};
    for (const Study* const study : std::span{order}.subspan(1)) {
        const double more = excess(study);
        conclusion.sentences.push_back(
            fmt::format("{} takes {}, {}.", study->name, rounded_seconds(study->seconds()),
                        more <= noticeable_share
                            ? fmt::format("{} more than {}, and would do as well",
                                          rounded_percent(more), best.name)
                            : fmt::format("{}, chiefly because of {}",
                                          more < 1 ? rounded_percent(more) + " more"
                                                   : fmt::format("{:.1f} times as long", more + 1),
                                          chief_loss(study->diagnosis.critical_path,
                                                     best.diagnosis.critical_path))));
    }
    return conclusion;
}

} // namespace vtime
