#include "tools/replay_arguments.hpp"

#include "launch/options.hpp"
#include "platform_models/config/platform_file.hpp"
#include "platform_models/config/platform_keys.hpp"
#include "support/input_error.hpp"
#include "support/spelling.hpp"
#include "tools/change_options.hpp"
#include "traces/import/open_trace.hpp"

#include <CLI/CLI.hpp>
#include <fmt/ranges.h>

namespace vtime {
namespace {

// All that its times depend on.
std::string model_of(Platform platform) {
    platform.name.clear();
    platform.description.reset();
    platform.sources.clear();
    platform.ranges.clear();
    platform.known_error = {};
    std::string figures;
    for (const auto& [key, value] : settings_of(platform)) {
        figures += toml_line(key, value) + '\n';
    }
    return figures;
}

// "TRACE" or "TRACE@PLACEMENT".
Neighbour open_neighbour(const std::string& text) {
    const std::size_t at = text.rfind('@');
    if (std::error_code absent; at == std::string::npos || std::filesystem::exists(text, absent)) {
        return {text, open_trace(text, {})};
    }
    const auto* const order = std::ranges::find(node_order_names, text.substr(at + 1));
    if (order == node_order_names.end()) {
        throw InputError{
            fmt::format("--with {}: there is no such trace, and the placements are: {}",
                        in_quotes(text), fmt::join(node_order_names, ", "))};
    }
    return {text.substr(0, at), open_trace(text.substr(0, at), {}),
            static_cast<NodeOrder>(order - node_order_names.begin())};
}

// "NAME" or "NAME:KEY=VALUE,...". A file's name may hold colons too.
void add_platform(const std::string& text, ReplayArguments& arguments) {
    std::error_code absent;
    std::size_t colon = std::filesystem::exists(text, absent) ? std::string::npos : text.find(':');
    while (colon != std::string::npos && !names_preset(text.substr(0, colon))) {
        const std::size_t next = text.find_first_of(":/=", colon + 1);
        if (next != std::string::npos && text[next] == '=') {
            break;
        }
        colon = text.find(':', colon + 1);
    }
    arguments.platforms.push_back(text.substr(0, colon));
    arguments.platform_overrides.push_back(colon == std::string::npos ? ""
                                                                      : text.substr(colon + 1));
}

std::string joined_overrides(std::vector<std::string> lists) {
    std::erase(lists, "");
    return fmt::format("{}", fmt::join(lists, ","));
}

double parse_background(const std::string& text) {
    double percent = -1;
    const std::string_view number = trimmed(text);
    if (!number.ends_with('%') ||
        !CLI::detail::lexical_cast(std::string{trimmed(number.substr(0, number.size() - 1))},
                                   percent) ||
        !(percent == 0 || (percent >= 0.1 && percent <= 100))) {
        throw InputError{
            fmt::format("--background {} is not 0%, or from 0.1% to 100%", in_quotes(text))};
    }
    return percent / 100;
}

void add_neighbour_options(CLI::App& command, Neighbours& neighbours) {
    command
        .add_option_function<std::vector<std::string>>(
            "--with",
            [&neighbours](const std::vector<std::string>& texts) {
                std::ranges::transform(texts, std::back_inserter(neighbours.jobs), open_neighbour);
            },
            "Another job on the same machine, whose nodes are interleaved, random or after; may "
            "be given several times")
        ->allow_extra_args(false)
        ->type_name("TRACE[@PLACEMENT]");
    command
        .add_option_function<std::string>(
            "--background",
            [&neighbours](const std::string& text) {
                neighbours.background = parse_background(text);
            },
            "Other nodes send to each other at random, at this share of a link's bandwidth")
        ->type_name("N%");
}

} // namespace

void add_replay_options(CLI::App& command, ReplayArguments& arguments, Platforms platforms) {
    command
        .add_option("TRACE", arguments.trace,
                    "The folder of a vtime trace, a SimGrid trace or its index, or an .otf2 file")
        ->required()
        ->type_name("");
    const auto add_list = [&command](const char* flag, std::vector<std::string>& values,
                                     const char* type, const std::string& help) {
        return command.add_option(flag, values, help)->allow_extra_args(false)->type_name(type);
    };
    CLI::Option* const platform = command.add_option_function<std::vector<std::string>>(
        "--platform",
        [&arguments](const std::vector<std::string>& texts) {
            for (const std::string& text : texts) {
                add_platform(text, arguments);
            }
        },
        fmt::format("The modelled machine: a TOML file or a preset{} (default: the one "
                    "that the trace was recorded on, or else \"default\")",
                    platforms == Platforms::several
                        ? "; may be given several times, each with its own overrides, as in "
                          "infiniband-ndr:network.taper=2"
                        : ""));
    platform->allow_extra_args(false)->type_name("NAME|FILE");
    if (platforms == Platforms::one) {
        platform->expected(1)->multi_option_policy(CLI::MultiOptionPolicy::Throw);
    }
    add_list("--set", arguments.overrides, "KEY=VALUE,...",
             "Overrides of platform keys, such as network.bandwidth=400Gbps,node.cpu_speedup=2");
    command
        .add_option("--compute", arguments.compute,
                    "What time outside MPI costs: \"time\", \"counters\" or \"off\" (default: as "
                    "recorded)")
        ->type_name("MODEL");
    add_list("--algorithm", arguments.algorithms, "COLLECTIVE=NAME,...",
             "Algorithms in place of Open MPI's own choice, such as allreduce=ring,bcast=binomial");
    add_neighbour_options(command, arguments.neighbours);
    add_change_options(command, arguments.reading);
    command.add_flag("--partial", arguments.reading.partial,
                     "Replay a truncated trace as far as it goes");
    command
        .add_option("--dialect", arguments.reading.dialect,
                    "Of a SimGrid trace that could be either: \"current\" or \"2016\"")
        ->type_name("NAME");
    command
        .add_option("--start-delay", arguments.reading.start_delays,
                    "For a SimGrid trace: when ranks start, such as 1ms,4-7=2ms,9=5e8flops, or a "
                    "deployment .xml")
        ->type_name("RANK=TIME,...");
}

void add_sampling_options(CLI::App& command, ReplayArguments& arguments) {
    constexpr double usual_budget = 20e6;
    arguments.message_budget = usual_budget;
    CLI::Option* const exact = command.add_flag_callback(
        "--exact", [&arguments] { arguments.message_budget.reset(); },
        "Time every message, also of a long extrapolated trace");
    command
        .add_option_function<double>(
            "--message-budget",
            [&arguments](double budget) {
                if (!(budget >= 1)) {
                    throw InputError{"--message-budget must be at least 1"};
                }
                arguments.message_budget = budget;
            },
            "Of such a trace, time a sample of steps with about so many messages (default: 20e6)")
        ->excludes(exact)
        ->type_name("N");
}

std::vector<ReplayPlan> plan_replays(const ReplayArguments& arguments, const TraceInfo& trace,
                                     const std::string& further_overrides) {
    const std::string common = joined_overrides(arguments.overrides);
    const AlgorithmChoice algorithms{fmt::format("{}", fmt::join(arguments.algorithms, ","))};
    const ComputeModel compute =
        arguments.compute.empty() ? trace.compute : parse_compute_model(arguments.compute);
    std::vector<std::string> sources = arguments.platforms;
    if (sources.empty()) {
        sources.emplace_back(trace.platform_file.value_or(default_platform));
    }
    const bool runs_as_recorded = trace.platform_file && arguments.algorithms.empty() &&
                                  compute == trace.compute && !arguments.neighbours.any();
    const Platform recorded_on =
        trace.platform_file ? load_platform(*trace.platform_file, "") : Platform{};
    const std::string recorded = runs_as_recorded ? model_of(recorded_on) : "";
    std::vector<ReplayPlan> plans;
    for (const std::string& source : sources) {
        if (source == "none") {
            throw InputError{
                "the platform \"none\" only records; a replay needs a machine to model"};
        }
        const std::string own =
            arguments.platforms.empty() ? "" : arguments.platform_overrides.at(plans.size());
        const std::string overrides = joined_overrides({common, own, further_overrides});
        Platform platform = load_platform(source, overrides);
        if (sources.size() > 1 && !own.empty() && !own.starts_with("name=") &&
            own.find(",name=") == std::string::npos) {
            platform.name += ':' + own;
        }
        plans.push_back({platform, overrides, compute, algorithms, model_of(platform) == recorded,
                         recorded_on.node.cores_per_rank});
        plans.back().neighbours = arguments.neighbours;
        plans.back().message_budget = arguments.message_budget;
    }
    return plans;
}

} // namespace vtime
