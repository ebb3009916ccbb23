// vtime place: the best placement of a trace's ranks that it can find.
#include "analysis/placement/search.hpp"
#include "analysis/table.hpp"
#include "support/output_file.hpp"
#include "tools/commands.hpp"
#include "tools/output_files.hpp"
#include "tools/progress_bar.hpp"
#include "traces/import/open_trace.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

namespace vtime {
namespace {

struct PlaceCommand {
    ReplayArguments replay;
    std::string map;
    std::string rankfile;
    std::vector<std::string> hosts;
};

std::string search_text(const PlacementSearch& search) {
    const double now = to_seconds(search.tried.front().predicted);
    std::vector<Cells> rows{{"placement", "predicted", "change"}};
    for (const TriedPlacement& tried : search.tried) {
        const double time = to_seconds(tried.predicted);
        rows.push_back({tried.name, format_seconds(time),
                        fmt::format("{:+.1f}%{}", now > 0 ? 100 * (time / now - 1) : 0,
                                    &tried == &search.best() ? "  best" : "")});
    }
    std::string text = aligned(rows);
    for (const std::string& caveat : search.caveats) {
        text += fmt::format("Note: {}\n", caveat);
    }
    return text;
}

void run_place(const PlaceCommand& arguments) {
    const std::unique_ptr<Trace> trace =
        open_trace(arguments.replay.trace, arguments.replay.reading);
    const std::vector<ReplayPlan> plans = plan_replays(arguments.replay, trace->info());
    check_outputs({arguments.map, arguments.rankfile},
                  inputs_of(arguments.replay, trace->info(), plans));
    remove_old_result(arguments.map);
    remove_old_result(arguments.rankfile);
    std::optional<ProgressBar> bar{std::in_place};
    const PlacementSearch search = search_placements(
        *trace, plans.front(), [&bar](double part) { bar->show(part, "trying a placement"); });
    bar.reset();
    print_output(search_text(search));
    if (!arguments.map.empty()) {
        write_file(arguments.map, map_text(search.best()), "map");
    }
    if (!arguments.rankfile.empty()) {
        write_file(arguments.rankfile,
                   rankfile_text(search.best(),
                                 plans.front().platform.node.cores_per_rank.value_or(1),
                                 arguments.hosts),
                   "rankfile");
    }
}

} // namespace

void add_place_command(CLI::App& app) {
    const auto arguments = std::make_shared<PlaceCommand>();
    CLI::App* const command =
        app.add_subcommand("place", "Look for a faster placement of the ranks on the nodes");
    add_replay_options(*command, arguments->replay, Platforms::one);
    add_sampling_options(*command, arguments->replay);
    command->add_option("--map", arguments->map, "Write the best for placement.map_file")
        ->type_name("FILE");
    command->add_option("--rankfile", arguments->rankfile, "Write the best for mpirun --rankfile")
        ->type_name("FILE");
    command
        ->add_option("--hosts", arguments->hosts,
                     "The rankfile's hosts (default: those of a batch job, in order)")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("NAME,...");
    command->footer("Example:\n  vtime place run.trace --set node.ranks=16 --map best.map "
                    "--rankfile best.ranks");
    command->callback([arguments] { run_place(*arguments); });
}

} // namespace vtime
