// vtime report: studies traces on some platforms, and writes the page that shows the result.
#include "analysis/assumptions/sentences.hpp"
#include "analysis/diagnosis/wording.hpp"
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

#include <numeric>

namespace vtime {
namespace {

// With its style and scripts. Empty if Chart.js was not found.
const char* const report_page =
#include "analysis/report/page.inc"
    ;
constexpr std::string_view data_mark = "@DATA@";
constexpr std::size_t most_platforms = 16;
constexpr std::size_t most_traces = 16;

struct ReportArguments {
    ReplayArguments replay;
    std::vector<std::string> further_traces;
    std::vector<double> weights;
    std::vector<double> prices;
    std::string output;
    std::optional<bool> assumptions;
    SharingArguments sharing;
};

std::string name_of_trace(const std::string& path) {
    const std::filesystem::path full = std::filesystem::absolute(path).lexically_normal();
    return (full.has_filename() ? full : full.parent_path()).filename();
}

std::string answer_of(std::span<const StudiedTrace> traces,
                      const std::optional<Workload>& workload) {
    const auto conclusion_for = [](const StudiedTrace& trace) {
        return trace.studies.size() > 1 ? comparison_of(trace.studies, trace.comparison)
                                        : conclusion_of(trace.studies.front());
    };
    const StudiedTrace& first = traces.front();
    Conclusion conclusion = workload ? workload->conclusion : conclusion_for(first);
    std::vector<std::string>& lines = conclusion.sentences;
    if (traces.size() > 1) {
        if (!workload) {
            conclusion = {fmt::format("{} traces on {}.", traces.size(), first.studies[0].name),
                          {}};
        }
        for (const StudiedTrace& trace : traces) {
            lines.push_back(fmt::format("{}: {}", trace.name, conclusion_for(trace).headline));
        }
    }
    for (const Contender& contender : first.comparison.contenders) {
        add_known_error(lines, contender.name, *contender.plan);
    }
    if (traces.size() == 1) {
        std::ranges::move(assumption_sentences(first.comparison), std::back_inserter(lines));
    }
    lines.insert(lines.begin(), conclusion.headline);
    return fmt::format("{}\n", fmt::join(lines, "\n"));
}

void write_page(const ReportArguments& arguments, std::span<const StudiedTrace> traces) {
    const std::optional<Workload> workload = workload_of(traces, arguments.prices);
    std::string page = report_page;
    page.replace(page.find(data_mark), data_mark.size(), report_json(traces, workload));
    write_file(arguments.output, page, "report");

    for (const StudiedTrace& trace : traces) {
        std::vector<std::string> caveats;
        for (const Study& study : trace.studies) {
            add_caveats(caveats, study.outcome.caveats);
        }
        for (const std::string& caveat : caveats) {
            fmt::print(stderr, "vtime: caveat     {}{}\n",
                       traces.size() > 1 ? fmt::format("{}: ", trace.name) : "", caveat);
        }
    }
    print_output(fmt::format("{}Wrote {}.\n", answer_of(traces, workload), arguments.output));
}

void check_amounts(std::string_view option, std::span<const double> amounts, std::size_t wanted,
                   std::string_view owner) {
    if (!amounts.empty() && amounts.size() != wanted) {
        throw InputError{fmt::format("{} needs one number for each {}: {}, not {}", option, owner,
                                     wanted, amounts.size())};
    }
    for (const double amount : amounts) {
        if (!(amount >= 1e-15 && amount <= 1e15)) {
            throw InputError{fmt::format("{} {} must be from 1e-15 to 1e15", option, amount)};
        }
    }
}

void check_lists(const ReportArguments& arguments, std::size_t traces) {
    const std::size_t platforms = arguments.replay.platforms.size();
    if (platforms > most_platforms) {
        throw InputError{fmt::format("a report compares up to {} platforms; vtime sweep takes more",
                                     most_platforms)};
    }
    if (traces > most_traces) {
        throw InputError{fmt::format("a report takes up to {} traces", most_traces)};
    }
    if (traces > 1 && platforms == 0) {
        throw InputError{"several traces need a --platform to be compared on"};
    }
    if (!arguments.prices.empty() && platforms < 2) {
        throw InputError{"--price needs several --platform to compare"};
    }
    check_amounts("--weight", arguments.weights, traces, "trace");
    check_amounts("--price", arguments.prices, platforms, "--platform");
}

void write_report(const ReportArguments& arguments) {
    if (std::string_view{report_page}.empty()) {
        throw InputError{"this vtime was built without Chart.js, which reports need. On Debian: "
                         "apt-get install libjs-chart.js, and configure again"};
    }
    if (arguments.output.empty()) {
        throw InputError{"--output needs a file's name"};
    }
    std::vector<std::string> paths = arguments.further_traces;
    paths.insert(paths.begin(), arguments.replay.trace);
    check_lists(arguments, paths.size());
    std::vector<double> weights = arguments.weights;
    weights.resize(paths.size(), 1);

    std::vector<std::unique_ptr<Trace>> opened;
    std::vector<StudiedTrace> traces;
    std::vector<std::string> inputs = paths;
    for (const std::string& path : paths) {
        const TraceInfo& info =
            opened.emplace_back(open_trace(path, arguments.replay.reading))->info();
        const std::string name = name_of_trace(path);
        traces.push_back({legible(std::ranges::count(paths, name, name_of_trace) > 1 ? path : name),
                          weights[traces.size()] / std::reduce(weights.begin(), weights.end()),
                          info, plan_replays(arguments.replay, info)});
        std::ranges::move(inputs_of(arguments.replay, info, traces.back().plans),
                          std::back_inserter(inputs));
    }
    if (!arguments.sharing.is_worker()) {
        check_outputs({arguments.output}, inputs);
    }
    const auto study = [&](const Workers& workers) {
        for (std::size_t index = 0; index < traces.size(); ++index) {
            StudiedTrace& trace = traces[index];
            trace.studies = make_studies(*opened[index], trace.plans, workers);
            trace.comparison = compare_studies(*opened[index], trace.studies, trace.plans,
                                               arguments.assumptions.value_or(true), workers);
        }
    };
    share_replays(arguments.sharing, first_plain_file({arguments.output}), inputs, study,
                  [&] { write_page(arguments, traces); });
}

} // namespace

void add_report_command(CLI::App& app) {
    const auto arguments = std::make_shared<ReportArguments>();
    CLI::App* const command =
        app.add_subcommand("report", "Write a page that says which network a trace needs, and why");
    add_replay_options(*command, arguments->replay, Platforms::several);
    command->add_option("TRACE...", arguments->further_traces, "To be weighed with the first")
        ->expected(1) // the parser lets only one list declare no limit
        ->allow_extra_args()
        ->take_all()
        ->type_name("");
    add_sampling_options(*command, arguments->replay);
    command->add_option("--output", arguments->output, "The page to write. It needs no network")
        ->required()
        ->type_name("FILE.html");
    const auto add_numbers = [command](const char* flag, std::vector<double>& numbers,
                                       const char* help) {
        command->add_option(flag, numbers, help)
            ->allow_extra_args(false)
            ->delimiter(',')
            ->type_name("A,B,C");
    };
    add_numbers("--weight", arguments->weights,
                "How much each TRACE counts, if several are given (default: all alike)");
    add_numbers("--price", arguments->prices,
                "What each --platform costs, with its nodes, in any one unit");
    add_assumptions_option(*command, arguments->assumptions);
    add_sharing_options(*command, arguments->sharing);
    command->footer("Examples:\n  vtime report run.trace --output run.html --platform efa "
                    "--platform infiniband-hdr\n"
                    "  vtime report a.trace b.trace --weight 3,1 --output both.html \\\n"
                    "      --platform efa --price 100 --platform infiniband-ndr:network.taper=2 "
                    "--price 120");
    command->callback([arguments] {
        take_launcher_arguments(arguments->further_traces, arguments->sharing);
        write_report(*arguments);
    });
}

} // namespace vtime
