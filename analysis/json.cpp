#include "analysis/json.hpp"

#include "analysis/assumptions/fields.hpp"
#include "analysis/assumptions/sentences.hpp"
#include "analysis/diagnosis/wording.hpp"
#include "analysis/sweep/idle_links.hpp"
#include "vtime_config.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

namespace vtime {
namespace {

using Json = nlohmann::ordered_json;

constexpr int sweep_json_version = 1;

std::string dumped(const Json& json, int indent) {
    return json.dump(indent, ' ', false, Json::error_handler_t::replace) + '\n';
}

Json or_null(std::optional<double> value) {
    return value ? Json(*value) : Json{};
}

Json json_of(const Path& path) {
    Json json;
    for (std::size_t cost = 0; cost < cost_names.size(); ++cost) {
        json[std::string{cost_names[cost]} + "_seconds"] = to_seconds(path.part(id_at<Cost>(cost)));
    }
    return json;
}

Json json_of(const ActivityTimes& times, Activity first) {
    Json json;
    for (std::size_t activity = index_of(first); activity < activity_names.size(); ++activity) {
        json[std::string{activity_names[activity]} + "_seconds"] =
            times.seconds(id_at<Activity>(activity));
    }
    return json;
}

Json json_of(const Tolerance& tolerance) {
    const bool is_latency = tolerance.axis == Axis::latency;
    return {{"percent", tolerance.percent},
            {"found", tolerance.limit.is_found && tolerance.limit.is_supported},
            {"supported", tolerance.limit.is_supported},
            {"uses_network", tolerance.uses_links},
            {"factor", tolerance.limit.factor},
            {is_latency ? "latency_seconds" : "bandwidth_bytes_per_second", tolerance.value},
            {"predicted_seconds", to_seconds(tolerance.limit.time)}};
}

Json json_of(const Diagnosis& diagnosis) {
    const Efficiencies efficiencies = diagnosis.efficiencies();
    Json json{{"bottleneck", bottleneck_names.at(index_of(diagnosis.bottleneck()))},
              {"bottleneck_without_stalls",
               diagnosis.without_stalls
                   ? Json(bottleneck_names.at(index_of(diagnosis.without_stalls->bottleneck)))
                   : Json{}},
              {"critical_path", json_of(diagnosis.critical_path)},
              {"efficiency",
               {{"parallel", or_null(efficiencies.parallel)},
                {"load_balance", or_null(efficiencies.load_balance)},
                {"communication", or_null(efficiencies.communication)},
                {"serialisation", or_null(efficiencies.serialisation)},
                {"transfer", or_null(efficiencies.transfer)}}},
              {"ideal_seconds", diagnosis.ideal ? Json(to_seconds(diagnosis.ideal->end)) : Json{}},
              {"ideal_range", diagnosis.ideal ? range_json(diagnosis.ideal->range) : Json{}},
              {"busiest_links", Json::array()}};
    for (const BusyLink& link : diagnosis.links.busiest) {
        json["busiest_links"].push_back({{"name", link.name},
                                         {"bytes", link.bytes},
                                         {"bytes_per_second", link.bandwidth.bytes_per_second},
                                         {"use", link.use}});
    }
    return json;
}

Json json_of(const Conclusion& conclusion) {
    return {{"headline", conclusion.headline}, {"sentences", conclusion.sentences}};
}

Json json_of(const Curve& curve) {
    Json json{{"points", Json::array()}};
    for (const auto& [factor, point] : curve.points) {
        json["points"].push_back({{"factor", factor},
                                  {"seconds", to_seconds(point.time)},
                                  {"range", range_json(point.range)}});
    }
    for (const double percent : usual_tolerances) {
        json["limits"].push_back(json_of(tolerance_of(curve, percent)));
    }
    return json;
}

Json network_json(const Study& study) {
    const NetworkMap& map = study.map;
    const std::vector<float>& use = study.diagnosis.links.by_link;
    Json json{{"description", legible(map.outline.description)},
              {"ports", map.outline.ports},
              {"cable_count", map.outline.cables},
              {"vertices", Json::array()},
              {"cables", Json::array()}};
    const auto to_tenths = [](double value) { return std::round(10 * value) / 10; };
    for (std::size_t vertex = 0; vertex < map.points.size(); ++vertex) {
        json["vertices"].push_back({to_tenths(map.points[vertex].real()),
                                    to_tenths(map.points[vertex].imag()),
                                    legible(map.names[vertex])});
    }
    const auto millionths = [&use](LinkId link) { return std::lround(1e6 * use[index_of(link)]); };
    for (std::size_t index = 0; index < map.cables.size(); ++index) {
        if (const Cable& cable = map.cables[index]; !cable.is_removed()) {
            json["cables"].push_back({index_of(cable.first), index_of(cable.second),
                                      millionths(link_along(index)),
                                      millionths(link_against(index))});
        }
    }
    return json;
}

Json json_of(const Study& study) {
    const Diagnosis& diagnosis = study.diagnosis;
    Json json = json_of(diagnosis);
    json.update({{"name", study.name},
                 {"overrides", legible(study.plan->overrides)},
                 {"limit", limit_of(diagnosis)},
                 {"measured_once", diagnosis.is_measured_once},
                 {"nodes", study.outcome.nodes},
                 {"predicted_seconds", study.seconds()},
                 {"predicted_range", range_json(diagnosis.range)},
                 {"whole", study.outcome.is_whole},
                 {"caveats", study.outcome.caveats},
                 {"conclusion", json_of(conclusion_of(study))},
                 {"latency_seconds", to_seconds(study.longest_latency)},
                 {"bytes_per_second", study.plan->platform.network.bandwidth.bytes_per_second},
                 {"latency", json_of(study.curves[index_of(Axis::latency)])},
                 {"bandwidth", json_of(study.curves[index_of(Axis::bandwidth)])},
                 {"mean", json_of(diagnosis.mean, Activity::compute)},
                 {"categories", Json::array()},
                 {"timed_seconds", to_seconds(study.outcome.timed_end)},
                 {"slice_seconds", to_seconds(study.pictures.timeline.slice())},
                 {"network", network_json(study)}});
    for (const auto& [name, times] : diagnosis.categories) {
        json["categories"].push_back(
            {{"name", legible(name)}, {"times", json_of(times, Activity::compute)}});
    }
    json["trail"] = Json::array();
    for (const auto& [start, end, rank] : study.trail) {
        json["trail"].push_back({to_seconds(start), to_seconds(end), rank});
    }
    for (std::size_t activity = 0; activity < activity_names.size(); ++activity) {
        const std::size_t rank = index_of(diagnosis.rank_with_most(id_at<Activity>(activity)));
        json["most"][fmt::format("{}_seconds", activity_names[activity])] = {
            {"rank", rank}, {"seconds", diagnosis.ranks[rank].seconds(id_at<Activity>(activity))}};
    }
    json["scaling"] = Json::array();
    for (const auto& [ranks, timing] : study.scaling) {
        json["scaling"].push_back({{"ranks", ranks},
                                   {"seconds", to_seconds(timing.time)},
                                   {"range", range_json(timing.range)}});
    }
    const RankRows& rows = study.pictures.matrix.rows;
    for (std::size_t row = 0; row < rows.count; ++row) {
        ActivityTimes mean;
        for (const ActivityTimes& rank :
             std::span{diagnosis.ranks}.subspan(row * rows.ranks_in_each, rows.ranks_in(row))) {
            mean.add(rank);
        }
        mean.divide(rows.ranks_in(row));
        json["rows"].push_back(json_of(mean, Activity::compute));
        json["timeline"].push_back(study.pictures.timeline.row_text(row, study.outcome.timed_end));
    }
    json["sites"] = Json::array();
    if (study.pictures.sites) {
        for (const auto& [id, site] : *study.pictures.sites) {
            json["sites"].push_back(
                legible(site.frames.empty() ? site.call : site.call + " at " + site.label()));
        }
    }
    return json;
}

Json json_of(const Standing& standing) {
    return {{"place_text", place_text(standing)}, {"vs_best_text", ratio_text(standing)}};
}

Json json_of(const StudiedTrace& trace) {
    const auto& [name, share, info, plans, studies, comparison] = trace;
    const RankRows& rows = studies.front().pictures.matrix.rows;
    Json json{
        {"trace", name},
        {"share", share},
        {"origin", info.origin},
        {"command", legible(info.command)},
        {"runs", info.runs.size()},
        {"compute", name_of(plans.front().compute)},
        {"ranks", rows.ranks},
        {"ranks_per_row", rows.ranks_in_each},
        {"comparison", studies.size() > 1 ? json_of(comparison_of(studies, comparison)) : Json{}},
        {"assumptions", assumptions_json(comparison)}};
    Json matrices = Json::array(); // most platforms have the same
    for (std::size_t index = 0; index < studies.size(); ++index) {
        const TrafficMatrix& traffic = studies[index].pictures.matrix;
        const Json matrix{{"bytes", traffic.bytes}, {"messages", traffic.messages}};
        if (std::find(matrices.begin(), matrices.end(), matrix) == matrices.end()) {
            matrices.push_back(matrix);
        }
        Json entry = json_of(studies[index]);
        entry.update(contender_json(comparison, index));
        entry.update(json_of(comparison.standings[index]));
        entry.update(
            {{"matrix", std::find(matrices.begin(), matrices.end(), matrix) - matrices.begin()},
             {"accuracy", known_error_text(plans[index])},
             {"assumed_rows", assumed_rows_json(plans[index].platform)},
             {"figure_rows", figure_rows_json(plans[index])}});
        json["platforms"].push_back(std::move(entry));
    }
    json["matrices"] = std::move(matrices);
    return json;
}

Json json_of(const Workload& workload) {
    Json json{{"conclusion", json_of(workload.conclusion)}, {"prices", workload.prices}};
    for (const Standing& standing : workload.by_time) {
        json["by_time"].push_back(json_of(standing));
    }
    for (const Standing& standing : workload.by_cost) {
        json["by_cost"].push_back(json_of(standing));
    }
    return json;
}

void add_diagnosis(Json& json, Json& ranks, const Diagnosis& diagnosis) {
    json.update(json_of(diagnosis));
    json["waiting"] = json_of(diagnosis.mean, Activity::late_sender);
    for (const auto& [name, times] : diagnosis.categories) {
        // The summary has already mended a name that is not UTF-8.
        json["categories"][Json::parse(dumped(name, -1)).get<std::string>()]["waiting"] =
            json_of(times, Activity::late_sender);
    }
    for (std::size_t rank = 0; rank < diagnosis.ranks.size(); ++rank) {
        ranks[rank]["waiting"] = json_of(diagnosis.ranks[rank], Activity::late_sender);
    }
}

} // namespace

std::string replay_json(const Summary& summary, const std::optional<Diagnosis>& diagnosis) {
    Json json = Json::parse(summary_json(summary));
    Json ranks = std::move(json["per_rank"]);
    json.erase("per_rank");
    json["known_error"] = known_error_json(summary.platform);
    json["assumed"] = assumed_keys(summary.platform);
    if (diagnosis) {
        add_diagnosis(json, ranks, *diagnosis);
    }
    json["per_rank"] = std::move(ranks);
    return dumped(json, 2);
}

std::string sweep_json(const Sweep& sweep) {
    Json json{{"version", sweep_json_version}, {"points", Json::array()}};
    for (const SweepPoint& point : sweep.points) {
        Json entry{{"platform", point.platform},
                   {"values", Json::object()},
                   {"predicted_seconds", to_seconds(point.critical_path.end())},
                   {"predicted_range", range_json(point.range)},
                   {"whole", point.is_whole},
                   {"bottleneck", bottleneck_names.at(index_of(point.bottleneck))},
                   {"critical_path", json_of(point.critical_path)},
                   {"caveats", point.caveats}};
        entry.update(contender_json(sweep.comparison, json["points"].size()));
        for (std::size_t index = 0; index < point.values.size(); ++index) {
            entry["values"][sweep.variations[index].key] = point.values[index];
        }
        for (const Tolerance& tolerance : point.tolerances) {
            entry["limits"][std::string{axis_names.at(index_of(tolerance.axis))}].push_back(
                json_of(tolerance));
        }
        json["points"].push_back(std::move(entry));
    }
    json["notes"] = idle_link_notes(sweep);
    json["assumptions"] = assumptions_json(sweep.comparison);
    return dumped(json, 2);
}

std::string report_json(std::span<const StudiedTrace> traces,
                        const std::optional<Workload>& workload) {
    Json json{{"vtime", PACKAGE_VERSION}, {"workload", workload ? json_of(*workload) : Json{}}};
    for (const StudiedTrace& trace : traces) {
        json["traces"].push_back(json_of(trace));
    }
    // Else a name could end the script element that holds this.
    std::string text;
    for (const char letter : dumped(json, -1)) {
        text += letter == '<' ? std::string_view{"\\u003c"} : std::string_view{&letter, 1};
    }
    return text;
}

} // namespace vtime
