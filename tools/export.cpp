// vtime export: replays a trace, and writes its timeline for another program.
#include "analysis/exports/exporters.hpp"
#include "analysis/exports/simgrid/writer.hpp"
#include "analysis/exports/staged_output.hpp"
#include "analysis/profile/event_table.hpp"
#include "support/input_error.hpp"
#include "tools/commands.hpp"
#include "tools/output_files.hpp"
#include "tools/progress_bar.hpp"
#include "traces/import/open_trace.hpp"
#include "vtime_config.h"

#include <CLI/CLI.hpp>

#include <csignal>
#include <system_error>

namespace vtime {
namespace {

struct ExportArguments {
    ReplayArguments replay;
    std::string format;
    std::string output;
    bool overwrite = false;
};

volatile std::sig_atomic_t export_stopped_by = 0;

// The export then fails in the ordinary way, which removes what it has written.
void turn_signals_into_errors() {
    struct sigaction note {};
    note.sa_handler = [](int signal) { export_stopped_by = signal; };
    note.sa_flags = SA_RESETHAND | SA_RESTART;
    for (const int signal : {SIGINT, SIGTERM}) {
        if (struct sigaction old{};
            sigaction(signal, nullptr, &old) == 0 && old.sa_handler != SIG_IGN) {
            sigaction(signal, &note, nullptr);
        }
    }
    static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
}

std::vector<exports::OutputPart> export_parts(const std::string& format) {
    if (format == "otf2") {
        return {{"", [](const std::string& name) {
                     return name == "traces" || name == "traces.def" || name == "traces.otf2";
                 }}};
    }
    if (format == "simgrid") {
        return {{"_files",
                 [](const std::string& name) {
                     return name.starts_with("rank-") && name.ends_with(".txt");
                 }},
                {}};
    }
    return {{}};
}

auto exporter_for(const std::string& format) {
    if (format == "otf2") {
#ifdef VTIME_HAVE_OTF2
        return exports::make_otf2_exporter;
#else
        refuse_without_otf2();
#endif
    }
    return format == "paje" ? exports::make_paje_exporter : exports::make_perfetto_exporter;
}

// Returns what the user should know about it.
std::vector<std::string> write_export(const ExportArguments& arguments, const Trace& trace,
                                      const ReplayPlan& plan) {
    ProgressBar bar;
    const auto stage = [&bar](std::string_view name) {
        return [&bar, name](double part) {
            if (export_stopped_by != 0) {
                throw std::runtime_error{"the export was interrupted, and nothing is written"};
            }
            bar.show(part, name);
        };
    };
    const exports::StagedOutput output{
        arguments.output,
        export_parts(arguments.format),
        {arguments.overwrite, inputs_of(arguments.replay, trace.info(), {&plan, 1})}};
    std::vector<std::string> notes;
    if (arguments.format == "simgrid") {
        notes = export_simgrid(trace, plan, output.draft(), stage("replaying"),
                               output.place().parent_path());
    } else if (arguments.format == "csv") {
        notes = export_events(trace, plan, output.draft(), stage("replaying"));
    } else {
        const auto exporter =
            exporter_for(arguments.format)({output.draft(), plan.platform.name, stage("writing")});
        notes = replay(trace, plan, exporter.get(), stage("replaying")).caveats;
    }
    output.publish();
    return notes;
}

void export_trace(const ExportArguments& arguments) {
    if (arguments.output.empty()) {
        throw InputError{"--output is empty"};
    }
    const std::unique_ptr<Trace> trace =
        open_trace(arguments.replay.trace, arguments.replay.reading);
    refuse_threads(trace->info(), "export");
    const ReplayPlan plan = plan_replays(arguments.replay, trace->info()).front();
    turn_signals_into_errors();
    try {
        for (const std::string& note : write_export(arguments, *trace, plan)) {
            fmt::print(stderr, "vtime: {}\n", note);
        }
    } catch (const std::system_error& error) {
        throw std::system_error{error.code(), "cannot write " + arguments.output};
    }
    const std::filesystem::path path = arguments.output;
    fmt::print("Wrote {}.\n", (arguments.format == "otf2" ? path / "traces.otf2" : path).string());
}

} // namespace

void add_export_command(CLI::App& app) {
    const auto arguments = std::make_shared<ExportArguments>();
    CLI::App* const command =
        app.add_subcommand("export", "Write a trace's timeline on a platform for another program");
    command
        ->add_option("--format", arguments->format,
                     "For OTF2 tools, ui.perfetto.dev, Paje tools, smpirun -replay, or pandas")
        ->required()
        ->check(CLI::IsMember({"otf2", "perfetto", "paje", "simgrid", "csv"}));
    command->add_option("--output", arguments->output, "The file to write; for otf2, a folder")
        ->required()
        ->type_name("PATH");
    command->add_flag("--overwrite", arguments->overwrite, "Replace the output if it exists");
    add_replay_options(*command, arguments->replay, Platforms::one);
    command->footer("Example:\n  vtime export run.trace --format perfetto --output run.json --set "
                    "network.bandwidth=10Gbps");
    command->callback([arguments] { export_trace(*arguments); });
}

} // namespace vtime
