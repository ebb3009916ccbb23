// vtime profile and vtime diff: a replay's time by where in the program it is spent.
#include "analysis/diagnosis/wording.hpp"
#include "analysis/profile/main_loop.hpp"
#include "analysis/profile/profile_tables.hpp"
#include "support/output_file.hpp"
#include "tools/commands.hpp"
#include "tools/output_files.hpp"
#include "tools/progress_bar.hpp"
#include "traces/import/open_trace.hpp"
#include "traces/transform/changes.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

namespace vtime {
namespace {

struct ProfileCommand {
    ReplayArguments replay;
    std::string second_trace;
    std::string grouping = "site";
    std::size_t rows = 20;
    std::string csv;

    [[nodiscard]] Grouping chosen_grouping() const {
        return id_at<Grouping>(static_cast<std::size_t>(
            std::ranges::find(grouping_names, grouping) - grouping_names.begin()));
    }
};

struct ProfiledReplay {
    ProfiledReplay(const Trace& trace, const ReplayPlan& plan, Grouping grouping) : log{trace} {
        ProgressBar bar;
        summary = log.fill(plan, [&bar](double part) { bar.show(part, "replaying"); });
        profile = profile_of(log, summary, grouping);
        if (grouping == Grouping::site && (!trace.info().sites || trace.info().sites->empty())) {
            summary.caveats.emplace_back("This trace has no call sites, so calls are told apart "
                                         "only by their kind. A new recording has them.");
        }
    }

    [[nodiscard]] std::string heading(const std::string& trace) const {
        const PredictedRange range = summary.range();
        return fmt::format("{} on {}: {}{}\n", legible(trace), legible(summary.platform.name),
                           format_seconds(profile.predicted),
                           range.is_point() ? "" : fmt::format(" ({})", rounded_range(range)));
    }

    CallLog log;
    Summary summary;
    Profile profile;
};

std::string caveat_lines(std::span<const std::string> caveats) {
    std::string text;
    for (auto caveat = caveats.begin(); caveat != caveats.end(); ++caveat) {
        text += std::find(caveats.begin(), caveat, *caveat) == caveat
                    ? fmt::format("Note: {}\n", *caveat)
                    : "";
    }
    return text;
}

std::string main_loop_text(const std::shared_ptr<const Trace>& trace, const ProfiledReplay& run) {
    const std::vector<MainLoop> loops = find_main_loop(run.log.ranks().front());
    const auto loop = std::ranges::find_if(
        loops, [&trace](const MainLoop& each) { return has_region(trace, each.region); });
    if (loop == loops.end()) {
        return loops.empty() ? "No main loop is found.\n"
                             : "No two calls border the main loop on all ranks. To take only that, "
                               "mark it with MPI_Pcontrol.\n";
    }
    std::string quoted;
    for (const char letter : legible(loop->region)) {
        quoted += letter == '\'' ? "'\\''" : std::string{letter};
    }
    return fmt::format(
        "The main loop takes {}, {} of the run. To take only that, add:\n  --region '{}'\n",
        rounded_seconds(to_seconds(loop->length)),
        rounded_percent(to_seconds(loop->length) / run.profile.predicted), quoted);
}

void run_profile(const ProfileCommand& arguments) {
    const std::shared_ptr<const Trace> trace =
        open_trace(arguments.replay.trace, arguments.replay.reading);
    const std::vector<ReplayPlan> plans = plan_replays(arguments.replay, trace->info());
    check_outputs({arguments.csv}, inputs_of(arguments.replay, trace->info(), plans));
    remove_old_result(arguments.csv);
    const ProfiledReplay run{*trace, plans.front(), arguments.chosen_grouping()};
    print_output(
        fmt::format("{}\n{}{}{}", run.heading(arguments.replay.trace),
                    profile_text(run.profile, arguments.rows), caveat_lines(run.summary.caveats),
                    arguments.replay.reading.region.empty() ? main_loop_text(trace, run) : ""));
    if (!arguments.csv.empty()) {
        write_file(arguments.csv, profile_csv(run.profile), "profile");
    }
}

void run_diff(const ProfileCommand& arguments) {
    const ReplayArguments& first = arguments.replay;
    if (first.platforms.size() > 2 ||
        (arguments.second_trace.empty() && first.platforms.size() != 2)) {
        throw InputError{"vtime diff takes two traces, or one trace and two platforms"};
    }
    ReplayArguments second = first;
    second.trace = arguments.second_trace.empty() ? first.trace : arguments.second_trace;
    std::array<std::shared_ptr<const Trace>, 2> traces{open_trace(first.trace, first.reading)};
    traces[1] = second.trace == first.trace ? traces[0] : open_trace(second.trace, second.reading);
    const std::array plans{plan_replays(first, traces[0]->info()).front(),
                           plan_replays(second, traces[1]->info()).back()};
    check_outputs({arguments.csv}, inputs_of(first, traces[0]->info(), plans));
    check_outputs({arguments.csv}, inputs_of(second, traces[1]->info(), plans));
    remove_old_result(arguments.csv);
    const ProfiledReplay before{*traces[0], plans[0], arguments.chosen_grouping()};
    const ProfiledReplay after{*traces[1], plans[1], arguments.chosen_grouping()};
    std::vector<std::string> caveats = before.summary.caveats;
    caveats.insert(caveats.end(), after.summary.caveats.begin(), after.summary.caveats.end());
    print_output(fmt::format(
        "first:  {}second: {}\n{}{}", before.heading(first.trace), after.heading(second.trace),
        difference_text(before.profile, after.profile, arguments.rows), caveat_lines(caveats)));
    if (!arguments.csv.empty()) {
        write_file(arguments.csv, difference_csv(before.profile, after.profile), "comparison");
    }
}

void add_table_options(CLI::App& command, ProfileCommand& arguments) {
    command.add_option("--by", arguments.grouping, "What a row is (default: site)")
        ->check(
            CLI::IsMember(std::vector<std::string>{grouping_names.begin(), grouping_names.end()}));
    command.add_option("--rows", arguments.rows, "How many rows to print (default: 20)")
        ->check(CLI::PositiveNumber)
        ->type_name("N");
    command.add_option("--csv", arguments.csv, "Also write all rows to this file")
        ->type_name("FILE");
}

} // namespace

void add_profile_command(CLI::App& app) {
    const auto arguments = std::make_shared<ProfileCommand>();
    CLI::App* const command =
        app.add_subcommand("profile", "Say which lines of the program take the time");
    add_replay_options(*command, arguments->replay, Platforms::one);
    add_table_options(*command, *arguments);
    command->footer("Example:\n  vtime profile run.trace --platform ethernet-100g --by site");
    command->callback([arguments] { run_profile(*arguments); });
}

void add_diff_command(CLI::App& app) {
    const auto arguments = std::make_shared<ProfileCommand>();
    CLI::App* const command =
        app.add_subcommand("diff", "Compare two traces, or one on two platforms, line by line");
    add_replay_options(*command, arguments->replay, Platforms::several);
    command->add_option("OTHER", arguments->second_trace, "The trace to compare it with")
        ->type_name("");
    add_table_options(*command, *arguments);
    command->footer("Examples:\n  vtime diff before.trace after.trace\n  vtime diff run.trace "
                    "--platform ethernet-100g --platform infiniband-ndr");
    command->callback([arguments] { run_diff(*arguments); });
}

} // namespace vtime
