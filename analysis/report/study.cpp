#include "analysis/report/study.hpp"

#include "analysis/diagnosis/wording.hpp"
#include "analysis/report/network_picture.hpp"
#include "analysis/sweep/idle_links.hpp"
#include "platform_models/routing/network_metrics.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace vtime {
namespace {

// These keep the page small and quick. The platforms share them.
constexpr std::size_t most_timeline_cells = 1'000'000;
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

std::string saving(const Study& study, Instant faster, bool is_settled) {
    if (!is_settled) {
        return "an unknown part";
    }
    const double share = 1 - to_seconds(faster) / study.seconds();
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
                          rounded_bandwidth(study.plan->platform.network.bandwidth))
            : "a millionth of the bandwidth");
}

void add_scaling(const Trace& trace, std::span<const ReplayPlan> plans, std::span<Study> studies,
                 const Workers& workers) {
    const std::vector<std::size_t> sizes = trace.smaller_sizes();
    const auto plan_of = [&](std::size_t task) {
        ReplayPlan plan = plans[task / sizes.size()];
        plan.ranks = sizes[task % sizes.size()];
        // Slow nodes and changed links may be named that a smaller machine would lack.
        if (NetworkSpec& network = plan.platform.network;
            !network.nodes &&
            !(plan.platform.link.empty() && plan.platform.node.slowdowns.empty())) {
            network.nodes = studies[task / sizes.size()].map.outline.nodes();
        }
        return plan;
    };
    const std::vector<Outcome> outcomes =
        replay_each(trace, plans.size() * sizes.size(), "scaling", workers, plan_of);
    for (std::size_t task = 0; task < outcomes.size(); ++task) {
        Study& study = studies[task / sizes.size()];
        study.scaling.emplace(sizes[task % sizes.size()], outcomes[task].timing);
        study.scaling.emplace(trace.info().ranks, study.outcome.timing);
    }
}

} // namespace

std::vector<Study> make_studies(const Trace& trace, std::span<const ReplayPlan> plans,
                                const Workers& workers) {
    const RankRows rows{trace.info().ranks};
    const std::vector<std::string> names = distinct_names(plans);
    std::vector<Study> studies;
    for (const ReplayPlan& plan : plans) {
        const SharedMachine machine = share_machine(plan.platform, rows.ranks, plan.neighbours);
        const Fabric fabric{machine.platform, machine.ranks()};
        studies.push_back({.name = legible(names[studies.size()]),
                           .plan = &plan,
                           .outcome = {},
                           .diagnosis = {},
                           .pictures = {{rows, most_timeline_cells / plans.size()},
                                        TrafficMatrix{rows},
                                        trace.info().sites},
                           .map = map_of(fabric.topology(), most_mapped_parts / plans.size()),
                           .longest_latency = std::max(extent_of(fabric).longest_latency,
                                                       fabric.topology().outline().least_latency) +
                                              2 * plan.platform.node.nic_latency,
                           .curves = {}});
    }
    std::vector<IdealRun> ideal_runs(plans.size());
    const auto diagnose = [&](std::size_t task, const PartDone& progress) {
        const ReplayPlan& plan = plans[task / 2];
        if (task % 2 == 1) {
            return pack(replay_on_ideal_network(trace, plan, progress));
        }
        Pictures pictures = studies[task / 2].pictures;
        PictureTaker observer{pictures};
        const Summary summary = replay(trace, plan, &observer, progress);
        return pack(outcome_of(summary), observer.diagnosis(summary), std::move(pictures));
    };
    workers.share(
        2 * plans.size(), "diagnosis", diagnose, [&](std::size_t task, std::string_view result) {
            Study& study = studies[task / 2];
            task % 2 == 1 ? unpack(result, ideal_runs[task / 2])
                          : unpack(result, study.outcome, study.diagnosis, study.pictures);
        });
    workers.share(
        plans.size(), "critical path",
        [&](std::size_t index, const PartDone& progress) {
            return pack(trail_of(trace, plans[index], studies[index].outcome.timed_end, progress));
        },
        [&](std::size_t index, std::string_view result) { unpack(result, studies[index].trail); });
    std::vector<Curve> curves;
    for (std::size_t index = 0; index < plans.size(); ++index) {
        studies[index].diagnosis.ideal = ideal_runs[index];
        for (const Axis axis : {Axis::latency, Axis::bandwidth}) {
            curves.push_back({&plans[index],
                              axis,
                              {{1, studies[index].outcome.timing}},
                              studies[index].diagnosis.links.used.between_nodes});
        }
    }
    add_points(trace, curves, curve_factors, workers);
    search_limits(trace, curves, usual_tolerances, workers);
    for (std::size_t index = 0; index < curves.size(); ++index) {
        Study& study = studies[index / axis_names.size()];
        study.curves.push_back(curves[index]);
        add_caveats(study.outcome.caveats, curves[index].caveats);
    }
    add_scaling(trace, plans, studies, workers);
    return studies;
}

std::string time_with_range(const Study& study) {
    const std::string time = rounded_seconds(study.seconds());
    const std::string range = rounded_range(study.diagnosis.range);
    return range == time ? time : fmt::format("{} ({})", time, range);
}

std::string limit_of(const Diagnosis& diagnosis) {
    const Bottleneck bottleneck = diagnosis.bottleneck();
    std::string label{label_of(bottleneck)};
    if (constexpr std::string_view opening = "bound by "; label.starts_with(opening)) {
        label.erase(0, opening.size());
    }
    const Path& path = diagnosis.critical_path;
    const bool is_second = bottleneck >= Bottleneck::latency && bottleneck != Bottleneck::unknown &&
                           path.part(Cost::compute) > path.part(path.largest_network_cost({}));
    return is_second ? "compute, then " + label : label;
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
    Conclusion conclusion{fmt::format("On {} the run takes {}, and is bound by {}.", study.name,
                                      time_with_range(study), limit_of(diagnosis)),
                          {verdict_of(diagnosis)}};
    if (const auto& neighbours = study.outcome.neighbours) {
        std::ranges::move(sentences_of(*neighbours, study.outcome.timing.time),
                          std::back_inserter(conclusion.sentences));
    }
    if (!diagnosis.links.used.between_nodes) {
        conclusion.sentences.push_back(idle_network_sentence(study.outcome.nodes));
        return conclusion;
    }
    const auto halved = [&](Axis axis) {
        const std::map<double, Timing>& points = study.curves[index_of(axis)].points;
        return saving(study, points.at(0.5).time,
                      settles_change(points.at(1), points.at(0.5), noticeable_share));
    };
    conclusion.sentences.push_back(fmt::format(
        "Half the latency would save {}, twice the bandwidth {}, and free communication {}.",
        halved(Axis::latency), halved(Axis::bandwidth),
        saving(study, diagnosis.ideal->end,
               diagnosis.ideal->range.is_within(noticeable_share, study.outcome.timing.time))));
    conclusion.sentences.push_back(tolerance_sentence(study));
    return conclusion;
}

} // namespace vtime
