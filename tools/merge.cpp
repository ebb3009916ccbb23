// vtime merge: one trace from several recordings of a program.
#include "traces/transform/merge.hpp"

#include "tools/commands.hpp"
#include "tools/new_trace_options.hpp"
#include "tools/output_files.hpp"
#include "tools/progress_bar.hpp"

#include <CLI/CLI.hpp>

namespace vtime {
namespace {

struct MergeCommand {
    std::vector<std::string> traces;
    std::string output;
    bool overwrite = false;
};

MergeReport merge_with_progress(const MergeCommand& arguments) {
    ProgressBar bar;
    const std::vector<std::filesystem::path> folders{arguments.traces.begin(),
                                                     arguments.traces.end()};
    return merge_traces(folders, arguments.output,
                        {arguments.overwrite, [&bar](double part) { bar.show(part, "merging"); }});
}

} // namespace

void add_merge_command(CLI::App& app) {
    const auto arguments = std::make_shared<MergeCommand>();
    CLI::App* const command = app.add_subcommand(
        "merge", "Make one trace of several recordings, without the host's noise");
    command
        ->add_option("TRACE", arguments->traces,
                     "The folders of two or more recordings of one program. The first gives the "
                     "calls")
        ->required()
        ->expected(2, -1)
        ->type_name("");
    add_new_trace_options(*command, arguments->output, arguments->overwrite);
    command->footer("Example:\n  vtime merge a.trace b.trace c.trace --output run.trace");
    command->callback([arguments] {
        print_output(merge_text(merge_with_progress(*arguments)) +
                     fmt::format("vtime: {:<10} {}\n", "trace", arguments->output));
    });
}

} // namespace vtime
