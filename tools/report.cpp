// vtime report: studies a trace on some platforms, and writes the page that shows the result.
#include "analysis/assumptions/sentences.hpp"
#include "analysis/json.hpp"
#include "support/input_error.hpp"
#include "support/output_file.hpp"
#include "tools/commands.hpp"
#include "tools/output_files.hpp"
#include "tools/shared_replays.hpp"
#include "tools/worker_options.hpp"
#include "traces/import/open_trace.hpp"

#include <CLI/CLI.hpp>
#include <fmt/ranges.h>

namespace vtime {
namespace {

// With its style and scripts. Empty if Chart.js was not found.
const char* const report_page =
#include "analysis/report/page.inc"
    ;
constexpr std::string_view data_mark = "@DATA@";
constexpr std::size_t most_platforms = 16;

struct ReportArguments {
    ReplayArguments replay;
    std::string output;
    std::optional<bool> assumptions;
    SharingArguments sharing;
};

std::string name_of_trace(const std::string& path) {
    const std::filesystem::path full = std::filesystem::absolute(path).lexically_normal();
    return (full.has_filename() ? full : full.parent_path()).filename();
}

std::string answer_of(std::span<const Study> studies, const Comparison& comparison) {
    Conclusion conclusion =
        studies.size() > 1 ? comparison_of(studies, comparison) : conclusion_of(studies.front());
    std::vector<std::string>& lines = conclusion.sentences;
    lines.insert(lines.begin(), conclusion.headline);
    for (const Contender& contender : comparison.contenders) {
        add_known_error(lines, contender.name, *contender.plan);
    }
    std::ranges::move(assumption_sentences(comparison), std::back_inserter(lines));
    return fmt::format("{}\n", fmt::join(lines, "\n"));
}

void write_page(const ReportArguments& arguments, std::span<const Study> studies,
                const Comparison& comparison) {
    std::string page = report_page;
    page.replace(page.find(data_mark), data_mark.size(),
                 report_json(name_of_trace(arguments.replay.trace), studies, comparison));
    write_file(arguments.output, page, "report");

    std::vector<std::string> caveats;
    for (const Study& study : studies) {
        add_caveats(caveats, study.outcome.caveats);
    }
    for (const std::string& caveat : caveats) {
        fmt::print(stderr, "vtime: caveat     {}\n", caveat);
    }
    print_output(fmt::format("{}Wrote {}.\n", answer_of(studies, comparison), arguments.output));
}

void write_report(const ReportArguments& arguments) {
    if (std::string_view{report_page}.empty()) {
        throw InputError{"this vtime was built without Chart.js, which reports need. On Debian: "
                         "apt-get install libjs-chart.js, and configure again"};
    }
    if (arguments.output.empty()) {
        throw InputError{"--output needs a file's name"};
    }
    if (arguments.replay.platforms.size() > most_platforms) {
        throw InputError{fmt::format("a report compares up to {} platforms; vtime sweep takes more",
                                     most_platforms)};
    }
    const auto trace = open_trace(arguments.replay.trace, arguments.replay.reading);
    const std::vector<ReplayPlan> plans = plan_replays(arguments.replay, trace->info());
    const std::vector<std::string> inputs = inputs_of(arguments.replay, trace->info(), plans);
    if (!arguments.sharing.is_worker()) {
        check_outputs({arguments.output}, inputs);
    }
    std::vector<Study> studies;
    Comparison comparison;
    share_replays(
        arguments.sharing, first_plain_file({arguments.output}), inputs,
        [&](const Workers& workers) {
            studies = make_studies(*trace, plans, workers);
            comparison = compare_studies(*trace, studies, plans,
                                         arguments.assumptions.value_or(true), workers);
        },
        [&] { write_page(arguments, studies, comparison); });
}

} // namespace

void add_report_command(CLI::App& app) {
    const auto arguments = std::make_shared<ReportArguments>();
    CLI::App* const command =
        app.add_subcommand("report", "Write a page that says which network a trace needs, and why");
    add_replay_options(*command, arguments->replay, Platforms::several);
    add_sampling_options(*command, arguments->replay);
    command->add_option("--output", arguments->output, "The page to write. It needs no network")
        ->required()
        ->type_name("FILE.html");
    add_assumptions_option(*command, arguments->assumptions);
    add_sharing_options(*command, arguments->sharing);
    command->footer("Example:\n  vtime report run.trace --output run.html --platform efa "
                    "--platform infiniband-hdr");
    command->callback([arguments] { write_report(*arguments); });
}

} // namespace vtime
