#include "rank_model/accounts/summary.hpp"

#include "support/spelling.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <map>

namespace vtime {
namespace {

constexpr int json_version = 1;

// Times are means over the ranks, in seconds. Counts are sums.
struct Totals {
    double compute = 0;
    double sleep = 0;
    double mpi = 0;
    double collectives = 0;
    std::uint64_t collective_calls = 0;
    std::uint64_t messages = 0;
    ByteCount bytes = 0;

    Totals& add(const Usage& usage, std::size_t ranks) {
        const auto share = [ranks](Duration time) {
            return to_seconds(time) / static_cast<double>(ranks);
        };
        compute += share(usage.compute);
        sleep += share(usage.sleep);
        mpi += share(usage.mpi);
        collectives += share(usage.collectives);
        collective_calls += usage.collective_calls;
        messages += usage.messages;
        bytes += usage.bytes;
        return *this;
    }
};

struct JobTotals {
    Totals all;
    std::map<std::string, Totals> categories;
};

JobTotals totals_of(const Summary& summary) {
    JobTotals job;
    for (const Account& rank : summary.ranks) {
        job.all.add(rank.total, summary.ranks.size());
        for (const Account::Category& category : rank.categories) {
            job.categories[category.name.data()].add(category.usage, summary.ranks.size());
        }
    }
    return job;
}

void add_breakdown(nlohmann::ordered_json& json, const Totals& totals) {
    json["compute_seconds"] = totals.compute;
    json["sleep_seconds"] = totals.sleep;
    json["mpi_seconds"] = totals.mpi;
    json["collective_seconds"] = totals.collectives;
    json["collective_calls"] = totals.collective_calls;
    json["messages"] = totals.messages;
    json["bytes"] = totals.bytes;
}

std::string counted(std::size_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string platform_line(const Summary& summary) {
    const Platform& platform = summary.platform;
    const NetworkSpec& network = platform.network;
    const std::string policy = platform.placement.chosen_policy();
    const bool links_differ = network.backbone_bandwidth || network.switch_bandwidth ||
                              network.switch_latency || network.global_bandwidth ||
                              network.global_latency || network.widths || network.links ||
                              !platform.link.empty();
    return fmt::format("{}: {} on {}{}, {} of {} and {} links{}{}{}", platform.name,
                       counted(summary.ranks.size(), "rank"), counted(summary.nodes, "node"),
                       policy == "block" ? "" : " (" + policy + " placement)", network.topology,
                       format_bandwidth(network.bandwidth),
                       format_seconds(to_seconds(network.latency)),
                       links_differ ? " (unless set apart)" : "",
                       summary.overrides.empty() ? "" : ", with ", summary.overrides);
}

} // namespace

Instant Summary::predicted() const {
    return std::ranges::max(ranks, {}, &Account::finish).finish;
}

void add_live_stalls(Summary& summary) {
    const Instant predicted = summary.predicted();
    summary.stalls = Stalls::among(summary.ranks, predicted);
    if (summary.stalls.matter(predicted)) {
        summary.range_of_doubts = summary.range();
        summary.replayed_range = {predicted - summary.stalls.cost, predicted};
        summary.caveats.push_back(stalls_caveat(summary.stalls, predicted));
    }
}

std::string range_text(const PredictedRange& range, std::string (*format)(double)) {
    const auto text = [format](std::optional<Instant> side) { return format(to_seconds(*side)); };
    if (range.low && range.high) {
        return text(range.low) == text(range.high) ? text(range.low)
                                                   : text(range.low) + " to " + text(range.high);
    }
    if (range.low || range.high) {
        return range.low ? "at least " + text(range.low) : "at most " + text(range.high);
    }
    return "unknown";
}

nlohmann::ordered_json range_json(const PredictedRange& range) {
    auto sides = nlohmann::ordered_json::array();
    for (const std::optional<Instant> side : {range.low, range.high}) {
        sides.push_back(side ? nlohmann::ordered_json(to_seconds(*side)) : nullptr);
    }
    return sides;
}

std::string summary_text(const Summary& summary) {
    const JobTotals job = totals_of(summary);
    const Totals& totals = job.all;
    const double busy = totals.compute + totals.mpi;
    const auto with_share = [busy](double seconds) {
        return fmt::format("{} ({:.0f}%)", format_seconds(seconds),
                           busy > 0 ? 100 * seconds / busy : 0);
    };
    std::string text;
    const auto line = [&text](std::string_view label, const std::string& content) {
        text += fmt::format("vtime: {:<10} {}\n", label, content);
    };
    line("platform", platform_line(summary));
    const Collectives collectives = summary.platform.mpi.collectives;
    if (collectives != Collectives::flat ||
        (1 < summary.nodes && summary.nodes < summary.ranks.size())) {
        line("algorithms", fmt::format("{} collectives", name_of(collectives)));
    }
    line("predicted", format_seconds(to_seconds(summary.predicted())));
    if (!summary.range().is_point()) {
        const bool shows_spread = summary.runs > 1 && summary.range_of_doubts;
        line("range",
             range_text(summary.range()) +
                 (shows_spread ? fmt::format(", with the spread of {} runs", summary.runs) : ""));
    }
    if (summary.neighbours) {
        for (const std::string& sentence : sentences_of(*summary.neighbours, summary.predicted())) {
            line("neighbours", sentence);
        }
    }
    line("host", fmt::format("{}{} (compute={}, meter: {})", format_seconds(summary.host_seconds),
                             summary.hosts > 1 ? " on " + counted(summary.hosts, "host") : "",
                             summary.compute, summary.meter));
    text += summary.real_pml.empty() ? "" : real_pml_line(summary.real_pml);
    line("mean rank",
         fmt::format("compute {}, MPI {}, of which collectives {}", with_share(totals.compute),
                     with_share(totals.mpi), format_seconds(totals.collectives)));
    line("traffic",
         fmt::format("{}, {}", counted(totals.messages, "message"), format_size(totals.bytes)));
    for (const auto& [name, part] : job.categories) {
        line("category", fmt::format("{}: compute {}, MPI {}, {}, {}", in_quotes(name),
                                     with_share(part.compute), with_share(part.mpi),
                                     counted(part.messages, "message"), format_size(part.bytes)));
    }
    for (const std::string& caveat : summary.caveats) {
        line("caveat", caveat);
    }
    return text;
}

std::string real_pml_line(std::string_view name) {
    return fmt::format("vtime: {:<10} {}\n", "real PML", name);
}

std::string summary_json(const Summary& summary) {
    const JobTotals job = totals_of(summary);
    nlohmann::ordered_json json{
        {"version", json_version},
        {"platform", summary.platform.name},
        {"overrides", summary.overrides},
        {"ranks", summary.ranks.size()},
        {"nodes", summary.nodes},
        {"collectives", name_of(summary.platform.mpi.collectives)},
        {"compute", summary.compute},
        {"meter", summary.meter},
        {"predicted_seconds", to_seconds(summary.predicted())},
        {"predicted_range", range_json(summary.range())},
        {"runs", summary.runs},
        {"whole", summary.is_whole},
        {"host_seconds", summary.host_seconds},
        {"hosts", summary.hosts},
        {"batches_to_engine", summary.batches_to_engine},
        {"batches_from_engine", summary.batches_from_engine},
    };
    if (!summary.real_pml.empty()) {
        json["real_pml"] = summary.real_pml;
    }
    if (summary.trace_events > 0) {
        json["trace_events"] = summary.trace_events;
        json["trace_bytes"] = summary.trace_bytes;
    }
    if (summary.neighbours) {
        json["neighbours"] = neighbours_json(*summary.neighbours);
    }
    if (const std::optional<SampleSize>& sample = summary.sample) {
        json["sample"] = {{"steps", sample->steps},
                          {"timed_steps", sample->timed_steps},
                          {"timed_seconds", to_seconds(sample->timed)},
                          {"error", sample->error}};
    }
    add_breakdown(json, job.all);
    json["caveats"] = summary.caveats;
    json["doubts"] = nlohmann::ordered_json::array();
    for (const Doubt& doubt : summary.doubts) {
        json["doubts"].push_back({{"cause", doubt.cause},
                                  {"count", doubt.count},
                                  {"rank", index_of(doubt.rank)},
                                  {"call", doubt.call},
                                  {"position", doubt.position}});
    }
    json["stalls"] = stalls_json(summary.stalls);
    json["categories"] = nlohmann::ordered_json::object();
    for (const auto& [name, part] : job.categories) {
        add_breakdown(json["categories"][name], part);
    }
    for (const Account& rank : summary.ranks) {
        nlohmann::ordered_json entry{{"finish_seconds", to_seconds(rank.finish)}};
        add_breakdown(entry, Totals{}.add(rank.total, 1));
        json["per_rank"].push_back(entry);
    }
    return json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

} // namespace vtime
