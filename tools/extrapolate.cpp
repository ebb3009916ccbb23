// vtime extrapolate: a trace of many ranks, from recordings of few.
#include "replay/self_check.hpp"
#include "support/input_error.hpp"
#include "tools/commands.hpp"
#include "tools/new_trace_options.hpp"
#include "tools/output_files.hpp"
#include "tools/replay_arguments.hpp"
#include "traces/transform/extrapolation/extrapolation.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

namespace vtime {
namespace {

struct ExtrapolateCommand {
    std::vector<std::string> traces;
    std::string ranks;
    std::string grid;
    std::string output;
    bool overwrite = false;
};

void run_extrapolate(const ExtrapolateCommand& arguments) {
    if (arguments.ranks.empty() && arguments.grid.empty()) {
        throw InputError{"give the new size, with --ranks or --grid"};
    }
    const std::unique_ptr<Trace> trace =
        extrapolate({{arguments.traces.begin(), arguments.traces.end()},
                     arguments.ranks.empty() ? 0 : parse_count(arguments.ranks),
                     arguments.grid});
    const ReplayPlan plan = plan_replays({}, trace->info()).front();
    const SelfCheck& check = *trace->self_check();
    const CheckResult result = run_self_check(check, plan);
    save_extrapolated(*trace, arguments.output, arguments.overwrite);
    const auto print = [](std::string_view label, std::string_view text) {
        print_output(fmt::format("vtime: {:<10} {}\n", label, text));
    };
    for (const std::string& caveat : trace->info().caveats) {
        print("caveat", caveat);
    }
    print("check",
          fmt::format("{}, on the platform {}.", check_text(check, result), plan.platform.name));
    print("trace", arguments.output);
}

} // namespace

void add_extrapolate_command(CLI::App& app) {
    const auto arguments = std::make_shared<ExtrapolateCommand>();
    CLI::App* const command =
        app.add_subcommand("extrapolate", "Make a trace of many ranks from recordings of few");
    command
        ->add_option("TRACE", arguments->traces,
                     "The folders of recordings of one program, each on another number of ranks")
        ->required()
        ->type_name("");
    command->add_option("--ranks", arguments->ranks, "The new number of ranks")->type_name("N");
    command
        ->add_option("--grid", arguments->grid,
                     "The process grid that the program would choose (default: the likeliest)")
        ->type_name("AxBxC");
    add_new_trace_options(*command, arguments->output, arguments->overwrite);
    command->footer(
        "Example:\n  vtime extrapolate 27.trace 64.trace --ranks 4096 --output 4096.trace");
    command->callback([arguments] { run_extrapolate(*arguments); });
}

} // namespace vtime
