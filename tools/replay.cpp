// vtime replay: a trace's time on a platform, with no mpirun.
#include "analysis/assumptions/sentences.hpp"
#include "analysis/diagnosis/wording.hpp"
#include "analysis/json.hpp"
#include "support/output_file.hpp"
#include "tools/commands.hpp"
#include "tools/output_files.hpp"
#include "tools/progress_bar.hpp"
#include "tools/worker_options.hpp"
#include "traces/import/open_trace.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

namespace vtime {
namespace {

constexpr std::uint64_t most_messages_replayed_twice = 100'000;

struct ReplayCommand {
    ReplayArguments replay;
    std::string summary;
    bool time_only = false;
    std::optional<std::size_t> jobs;
    std::optional<bool> ideal;
};

// The ideal network takes a second replay, which is done unasked only where it costs little.
bool is_small(const Summary& summary) {
    std::uint64_t messages = 0;
    for (const Account& rank : summary.ranks) {
        messages += rank.total.messages;
    }
    return messages <= most_messages_replayed_twice;
}

std::string accuracy_line(const ReplayPlan& plan) {
    const std::string text = known_error_text(plan);
    return text.empty() ? "" : fmt::format("vtime: {:<10} {}\n", "accuracy", text);
}

void run_replay(const ReplayCommand& arguments) {
    const std::unique_ptr<Trace> trace =
        open_trace(arguments.replay.trace, arguments.replay.reading);
    const std::vector<ReplayPlan> plans = plan_replays(arguments.replay, trace->info());
    check_outputs({arguments.summary}, inputs_of(arguments.replay, trace->info(), plans));
    remove_old_result(arguments.summary);
    ReplayPlan plan = plans.front();
    plan.cores = arguments.jobs.value_or(available_jobs());
    std::optional<ProgressBar> bar{std::in_place};
    Diagnoser diagnoser;
    const Summary summary = replay(*trace, plan, arguments.time_only ? nullptr : &diagnoser,
                                   [&bar](double part) { bar->show(part, "replaying"); });
    std::optional<Diagnosis> diagnosis;
    if (!arguments.time_only) {
        diagnosis = diagnoser.diagnosis(summary);
    }
    if (diagnosis && arguments.ideal.value_or(is_small(summary))) {
        diagnosis->ideal = replay_on_ideal_network(
            *trace, plan, [&bar](double part) { bar->show(part, "on an ideal network"); });
    }
    bar.reset();
    print_output(summary_text(summary) + accuracy_line(plan) +
                 (diagnosis ? diagnosis_text(*diagnosis) : ""));
    if (!arguments.summary.empty()) {
        write_file(arguments.summary, replay_json(summary, diagnosis), "summary");
    }
}

} // namespace

void add_replay_command(CLI::App& app) {
    const auto arguments = std::make_shared<ReplayCommand>();
    CLI::App* const command =
        app.add_subcommand("replay", "Time a recorded trace on a platform, and say why");
    add_replay_options(*command, arguments->replay, Platforms::one);
    add_sampling_options(*command, arguments->replay);
    command
        ->add_option("--summary", arguments->summary,
                     "Also write the summary to this file, as JSON")
        ->type_name("FILE");
    // Not bound to the variable: CLI11 would then set it even when neither flag is given.
    const auto choose = [arguments](std::int64_t votes) { arguments->ideal = votes > 0; };
    command->add_flag_function(
        "--ideal,!--no-ideal", choose,
        "Replay on an ideal network too, for serialisation and transfer efficiency "
        "(default: up to 100,000 messages)");
    command->add_flag("--no-diagnosis", arguments->time_only, "Do not say why, which is faster")
        ->excludes("--ideal");
    add_jobs_option(*command, arguments->jobs, "The CPUs that the replay may use (default: all)");
    command->footer(
        "Example:\n  vtime replay run.trace --platform infiniband-ndr --set network.taper=2");
    command->callback([arguments] { run_replay(*arguments); });
}

} // namespace vtime
