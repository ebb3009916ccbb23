#include "analysis/diagnosis/wording.hpp"

#include "rank_model/accounts/summary.hpp"

#include <fmt/format.h>

#include <cmath>

namespace vtime {
namespace {

double to_three_digits(double value) {
    if (value <= 0) {
        return 0;
    }
    const double unit = std::pow(10, std::floor(std::log10(value)) - 2);
    return std::round(value / unit) * unit;
}

void add_item(std::string& list, const std::string& item) {
    list += (list.empty() ? "" : ", ") + item;
}

std::string path_line(const Path& path) {
    std::string line;
    for (std::size_t index = 0; index < cost_names.size(); ++index) {
        const Cost cost = id_at<Cost>(index);
        add_item(line, fmt::format("{} {} ({})", cost_names[index],
                                   rounded_seconds(to_seconds(path.part(cost))),
                                   rounded_percent(path.share(cost))));
    }
    return line;
}

// Empty if there is none.
std::string waits_in(const ActivityTimes& times, const Diagnosis* with_worst_ranks) {
    constexpr std::array<std::pair<Activity, std::string_view>, 4> waits{
        {{Activity::late_sender, "late senders"},
         {Activity::late_receiver, "late receivers"},
         {Activity::collective_wait, "collectives"},
         {Activity::lock_wait, "locks"}}};
    std::string line;
    for (const auto& [activity, name] : waits) {
        if (times.seconds(activity) == 0) {
            continue;
        }
        add_item(line, fmt::format("{} {}", name, rounded_seconds(times.seconds(activity))));
        if (with_worst_ranks != nullptr) {
            const std::size_t rank = index_of(with_worst_ranks->rank_with_most(activity));
            line += fmt::format(" (rank {}: {})", rank,
                                rounded_seconds(with_worst_ranks->ranks[rank].seconds(activity)));
        }
    }
    return line;
}

std::string efficiency_line(const Diagnosis& diagnosis) {
    const Efficiencies all = diagnosis.efficiencies();
    std::string line;
    const auto add = [&line](std::string_view name, std::optional<double> efficiency) {
        if (efficiency) {
            add_item(line, fmt::format("{} {}", name, rounded_percent(*efficiency)));
        }
    };
    add("parallel", all.parallel);
    add("load balance", all.load_balance);
    add("communication", all.transfer ? std::nullopt : all.communication);
    add("serialisation", all.serialisation);
    add("transfer", all.transfer);
    return line + (diagnosis.ideal || line.empty() || !diagnosis.is_course_settled()
                       ? ""
                       : " (--ideal divides the last further)");
}

std::string links_line(const LinkUse& links) {
    constexpr std::size_t shown = 3;
    std::string line;
    for (const BusyLink& link :
         std::span{links.busiest}.first(std::min(links.busiest.size(), shown))) {
        line += fmt::format("{}{} {} busy", line.empty() ? "" : "; ", legible(link.name),
                            rounded_percent(link.use));
    }
    return line;
}

std::string open_verdict_of(const Diagnosis& diagnosis) {
    if (!diagnosis.is_course_settled()) {
        return fmt::format(
            "The trace does not settle the time on this platform ({}), nor its cause. "
            "The figures are for its likeliest reading, and a live run would tell.",
            rounded_range(diagnosis.range));
    }
    const auto [end, bottleneck] = *diagnosis.without_stalls;
    return fmt::format("It depends on bursts that look like stalls of the host, and the figures "
                       "include those. {}Record it with --repeat 3 to be sure.",
                       bottleneck == Bottleneck::unknown
                           ? ""
                           : fmt::format("Without them the run takes {}, and is {}. ",
                                         rounded_seconds(to_seconds(end)), label_of(bottleneck)));
}

} // namespace

std::string rounded_seconds(double seconds) {
    return format_seconds(to_three_digits(seconds));
}

std::string rounded_range(const PredictedRange& range) {
    return range_text(range, rounded_seconds);
}

std::string rounded_bandwidth(Bandwidth bandwidth) {
    return format_bandwidth({to_three_digits(bandwidth.bytes_per_second)});
}

std::string rounded_percent(double share) {
    const double percent = 100 * share;
    if (percent > 0 && percent < 0.05) {
        return "under 0.1%";
    }
    const bool needs_decimal =
        (percent > 0 && percent < 9.95) || (percent >= 99.5 && percent < 99.95);
    return fmt::format("{:.{}f}%", percent, needs_decimal ? 1 : 0);
}

std::string legible(std::string_view name) {
    const std::string quoted = fmt::format("{:?}", name);
    std::string text;
    for (std::size_t place = 1; place + 1 < quoted.size(); ++place) {
        const bool is_needless =
            quoted[place] == '\\' && (quoted[place + 1] == '"' || quoted[place + 1] == '\\');
        place += is_needless ? 1 : 0;
        text += quoted[place];
    }
    return text;
}

std::string_view label_of(Bottleneck bottleneck) {
    constexpr auto labels = std::to_array<std::string_view>(
        {"empty", "bound by compute", "bound by load imbalance", "bound by serialisation",
         "bound by latency", "bound by bandwidth", "bound by contention", "bound by MPI's overhead",
         "open"});
    return labels.at(index_of(bottleneck));
}

std::string verdict_of(const Diagnosis& diagnosis) {
    const Path& path = diagnosis.critical_path;
    const auto because_of = [&path](Cost cost, std::string_view meaning) {
        return fmt::format("Communication is {} of the critical path, and {} alone {}: {}.",
                           rounded_percent(1 - path.share(Cost::compute)),
                           cost_names.at(index_of(cost)), rounded_percent(path.share(cost)),
                           meaning);
    };
    const auto compute = [](const ActivityTimes& times) {
        return rounded_seconds(times.seconds(Activity::compute));
    };
    const std::size_t busiest = index_of(diagnosis.rank_with_most(Activity::compute));
    const std::string_view doubt =
        diagnosis.is_measured_once
            ? " The host's noise can look the same in one run; recording with --repeat 3 tells."
            : "";
    switch (diagnosis.bottleneck()) {
    case Bottleneck::none:
        return "The run takes no time.";
    case Bottleneck::compute:
        return fmt::format("Compute is {} of the critical path, and the ranks share it well.",
                           rounded_percent(path.share(Cost::compute)));
    case Bottleneck::imbalance:
        return fmt::format(
            "Rank {} computes for {} and the mean rank for {}, so the others wait.{}", busiest,
            compute(diagnosis.ranks[busiest]), compute(diagnosis.mean), doubt);
    case Bottleneck::serialisation:
        return fmt::format("Ranks take turns: the critical path computes for {}, but no rank for "
                           "more than {}.{}",
                           rounded_seconds(to_seconds(path.part(Cost::compute))),
                           compute(diagnosis.ranks[busiest]), doubt);
    case Bottleneck::latency:
        return because_of(Cost::latency, "message after message has to travel");
    case Bottleneck::bandwidth:
        return because_of(Cost::bandwidth, "bytes move as fast as their links allow");
    case Bottleneck::contention:
        return because_of(Cost::contention, "messages share links, and hold each other up");
    case Bottleneck::overhead:
        return because_of(Cost::overhead, "ranks pay for each send, receive and poll");
    case Bottleneck::unknown:
        return open_verdict_of(diagnosis);
    }
    return {};
}

std::string diagnosis_text(const Diagnosis& diagnosis) {
    std::string text;
    const auto line = [&text](std::string_view label, const std::string& content) {
        text += content.empty() ? "" : fmt::format("vtime: {:<10} {}\n", label, content);
    };
    line("verdict", fmt::format("{}. {}", label_of(diagnosis.bottleneck()), verdict_of(diagnosis)));
    line("path", path_line(diagnosis.critical_path));
    line("mean wait", waits_in(diagnosis.mean, &diagnosis));
    for (const auto& [name, times] : diagnosis.categories) {
        if (const std::string waits = waits_in(times, nullptr); !waits.empty()) {
            line("mean wait", fmt::format("in {:?}: {}", name, waits));
        }
    }
    line("efficiency", efficiency_line(diagnosis));
    line("links", links_line(diagnosis.links));
    return text;
}

} // namespace vtime
