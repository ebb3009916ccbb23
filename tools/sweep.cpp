// vtime sweep: replays one trace for each combination of platforms and values.
#include "analysis/json.hpp"
#include "analysis/sweep/plot.hpp"
#include "analysis/sweep/tables.hpp"
#include "support/file_descriptor.hpp"
#include "support/input_error.hpp"
#include "support/output_file.hpp"
#include "tools/commands.hpp"
#include "tools/output_files.hpp"
#include "tools/shared_replays.hpp"
#include "tools/worker_options.hpp"
#include "traces/import/open_trace.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <cmath>
#include <fstream>
#include <mutex>
#include <set>

namespace vtime {
namespace {

struct SweepArguments {
    ReplayArguments replay;
    std::vector<std::string> variations;
    std::vector<std::string> searches;
    std::vector<double> percents{usual_tolerances.begin(), usual_tolerances.end()};
    std::string csv;
    std::string json;
    std::string plot;
    std::optional<bool> assumptions;
    SharingArguments sharing;
};

std::vector<double> checked_percents(const std::vector<double>& percents) {
    for (const double percent : percents) {
        if (!(percent > 0 && percent <= 1000)) {
            throw InputError{
                fmt::format("--within {} must be above 0 and at most 1000, in percent", percent)};
        }
    }
    const std::set<double> sorted{percents.begin(), percents.end()};
    return {sorted.begin(), sorted.end()};
}

Sweep plan_sweep(const SweepArguments& arguments, const TraceInfo& trace) {
    Sweep sweep{.variations = parse_variations(arguments.variations),
                .platforms = std::max<std::size_t>(arguments.replay.platforms.size(), 1),
                .percents = checked_percents(arguments.percents)};
    for (const Axis axis : {Axis::latency, Axis::bandwidth}) {
        if (std::count(arguments.searches.begin(), arguments.searches.end(),
                       axis_names.at(index_of(axis))) > 0) {
            sweep.searches.push_back(axis);
        }
    }
    const std::vector<std::vector<std::string>> combinations = combinations_of(sweep.variations);
    sweep.varies_assumptions = arguments.assumptions.value_or(
        sweep.platforms > 1 && combinations.size() <= most_combinations_tested);
    sweep.points.resize(sweep.platforms * combinations.size());
    for (std::size_t index = 0; index < combinations.size(); ++index) {
        std::string overrides;
        std::optional<std::size_t> ranks;
        for (std::size_t key = 0; key < sweep.variations.size(); ++key) {
            if (sweep.variations[key].key == ranks_key) {
                ranks = parse_count(combinations[index][key]);
            } else {
                overrides += fmt::format("{}{}={}", overrides.empty() ? "" : ",",
                                         sweep.variations[key].key, combinations[index][key]);
            }
        }
        std::vector<ReplayPlan> plans = plan_replays(arguments.replay, trace, overrides);
        const std::vector<std::string> names = distinct_names(plans);
        for (std::size_t platform = 0; platform < plans.size(); ++platform) {
            plans[platform].ranks = ranks;
            sweep.points.at(platform * combinations.size() +
                            index) = {names[platform], combinations[index], plans[platform]};
        }
    }
    return sweep;
}

// Each point goes to the file `partial` as it ends, so a sweep that is stopped loses none.
void run_keeping_points(Sweep& sweep, const Trace& trace, const Workers& workers,
                        const std::string& partial) {
    std::mutex mutex;
    std::ofstream file;
    sweep.run(trace, workers, [&](const SweepPoint& point) {
        if (partial.empty()) {
            return;
        }
        const std::scoped_lock lock{mutex};
        if (!file.is_open()) {
            file.open(partial);
            file << partial_csv_heading(sweep);
        }
        check_errno((file << partial_csv_row(point) << std::flush).good(),
                    "cannot write the finished points");
    });
}

void write_results(const Sweep& sweep, const SweepArguments& arguments) {
    for (const std::string& caveat : sweep.caveats()) {
        fmt::print(stderr, "vtime: caveat     {}\n", caveat);
    }
    print_output(sweep_text(sweep));
    for (const auto& [path, text_of] :
         {std::pair{arguments.csv, &sweep_csv}, std::pair{arguments.json, &sweep_json},
          std::pair{arguments.plot, &sweep_svg}}) {
        if (!path.empty()) {
            write_file(path, text_of(sweep), "output");
        }
    }
}

void run_sweep(const SweepArguments& arguments) {
    if (arguments.variations.empty() && arguments.searches.empty() &&
        arguments.replay.platforms.size() < 2) {
        throw InputError{
            "nothing to sweep: give --vary KEY=A,B,C, --search, or several --platform"};
    }
    const auto trace = open_trace(arguments.replay.trace, arguments.replay.reading);
    Sweep sweep = plan_sweep(arguments, trace->info());
    std::vector<ReplayPlan> plans;
    for (const SweepPoint& point : sweep.points) {
        plans.push_back(point.plan);
    }
    const std::string output = first_plain_file({arguments.csv, arguments.json, arguments.plot});
    const std::string partial =
        output.empty() || arguments.sharing.is_worker() ? "" : output + ".partial";
    const std::vector<std::string> inputs = inputs_of(arguments.replay, trace->info(), plans);
    if (!arguments.sharing.is_worker()) {
        check_outputs({arguments.csv, arguments.json, arguments.plot, partial}, inputs);
    }
    share_replays(
        arguments.sharing, output, inputs,
        [&](const Workers& workers) { run_keeping_points(sweep, *trace, workers, partial); },
        [&] {
            write_results(sweep, arguments);
            remove_old_result(partial);
        });
}

} // namespace

void add_sweep_command(CLI::App& app) {
    const auto arguments = std::make_shared<SweepArguments>();
    CLI::App* const command =
        app.add_subcommand("sweep", "Replay a trace on many networks, and compare them");
    add_replay_options(*command, arguments->replay, Platforms::several);
    add_sampling_options(*command, arguments->replay);
    command
        ->add_option(
            "--vary", arguments->variations,
            "A platform key, or \"ranks\", and its values. Repeat it for every combination")
        ->allow_extra_args(false)
        ->type_name("KEY=A,B,C");
    CLI::Option* const search =
        command
            ->add_option("--search", arguments->searches,
                         "Find the highest latency, or the lowest bandwidth, that costs little")
            ->allow_extra_args(false)
            ->delimiter(',')
            ->check(CLI::IsMember({"latency", "bandwidth"}))
            ->type_name("");
    command
        ->add_option("--within", arguments->percents,
                     "The slowdowns that the search allows, in percent (default: 1,2,5)")
        ->allow_extra_args(false)
        ->delimiter(',')
        ->needs(search)
        ->type_name("A,B,C");
    command->add_option("--csv", arguments->csv, "Write a row for each point")->type_name("FILE");
    command->add_option("--json", arguments->json, "Write the same as JSON")->type_name("FILE");
    command->add_option("--plot", arguments->plot, "Draw the times")->type_name("FILE.svg");
    add_assumptions_option(*command, arguments->assumptions);
    add_sharing_options(*command, arguments->sharing);
    command->footer(
        "Examples:\n"
        "  vtime sweep run.trace --vary network.bandwidth=10Gbps,100Gbps --csv out.csv\n"
        "  vtime sweep run.trace --platform efa --platform infiniband-hdr "
        "--search latency\n"
        "  vtime sweep run.trace --vary network.taper=1,2,4 --csv out.csv --launcher srun -- -n 3");
    command->callback([arguments] { run_sweep(*arguments); });
}

} // namespace vtime
