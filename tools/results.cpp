#include "tools/results.hpp"

#include "analysis/sweep/plot.hpp"
#include "calibration/published/comparison.hpp"
#include "calibration/published/fit_to_curves.hpp"
#include "calibration/published/results.hpp"
#include "platform_models/config/platform_file.hpp"
#include "support/output_file.hpp"
#include "tools/output_files.hpp"
#include "tools/worker_options.hpp"

#include <CLI/CLI.hpp>
#include <fmt/ranges.h>

namespace vtime {
namespace {

using calibration::ComparedPoint;

// An alltoall of 1,024 ranks, which takes some seconds for each size.
constexpr std::uint64_t usual_most_messages = 1'100'000;

CLI::Option* add_files_options(CLI::App& command, const std::string& name,
                               std::vector<std::string>& files, std::string& machine) {
    CLI::Option* const option =
        command
            .add_option(name, files,
                        "Output of OSU or IMB, or CSV; with the nodes, and the ranks on each")
            ->type_name("FILE[@NODESxRANKS]");
    command.add_option("--machine", machine, "The machine to take from a CSV file of several")
        ->needs(option)
        ->type_name("NAME");
    return option;
}

CLI::Option* add_overrides_option(CLI::App& command, std::vector<std::string>& overrides,
                                  const std::string& help) {
    return command.add_option("--set", overrides, help)
        ->allow_extra_args(false)
        ->type_name("KEY=VALUE,...");
}

// A file's name may end in @NODESxRANKS, or have an @ of its own.
void check_outputs_beside(const std::vector<std::string>& outputs,
                          const std::vector<std::string>& files, const std::string& platform) {
    std::vector<std::string> inputs{platform};
    for (const std::string& file : files) {
        inputs.insert(inputs.end(), {file, file.substr(0, file.rfind('@'))});
    }
    check_outputs(outputs, inputs);
}

calibration::Results read_and_tell(const std::vector<std::string>& files,
                                   const std::string& machine) {
    calibration::Results results = calibration::read_results(files, machine);
    for (const std::string& note : results.notes) {
        fmt::print(stderr, "vtime: note: {}\n", note);
    }
    return results;
}

std::vector<ComparedPoint> compare(const Platform& platform,
                                   std::span<const calibration::Curve> curves,
                                   std::optional<std::size_t> jobs, std::uint64_t most_messages) {
    std::vector<ComparedPoint> points = calibration::points_to_compare(curves);
    workers_with_bar(jobs).run(points.size(), "comparing",
                               [&](std::size_t index, const PartDone& done) {
                                   predict(points[index], platform, most_messages);
                                   done(1);
                               });
    return points;
}

std::string plot_of(std::span<const ComparedPoint> points) {
    std::vector<RatioSeries> series;
    for (const ComparedPoint& point : points) {
        if (point.predicted_seconds) {
            if (series.empty() || series.back().name != point.curve->name()) {
                series.push_back({point.curve->name(), {}});
            }
            series.back().by_size[point.bytes] = 1 + point.error();
        }
    }
    return ratios_svg("Predicted time over measured time", series);
}

struct CheckArguments {
    std::string source;
    std::vector<std::string> overrides;
    std::vector<std::string> files;
    std::string machine;
    std::string csv;
    std::string plot;
    std::uint64_t most_messages = usual_most_messages;
    std::optional<std::size_t> jobs;
};

void check(const CheckArguments& arguments) {
    const Platform platform =
        load_platform(arguments.source, fmt::format("{}", fmt::join(arguments.overrides, ",")));
    check_outputs_beside({arguments.csv, arguments.plot}, arguments.files, arguments.source);
    const calibration::Results results = read_and_tell(arguments.files, arguments.machine);
    const std::vector<ComparedPoint> points =
        compare(platform, results.curves, arguments.jobs, arguments.most_messages);
    print_output(listing_of(points) + '\n' + summary_of(points));
    if (!arguments.csv.empty()) {
        write_file(arguments.csv, csv_of(points), "table");
    }
    if (!arguments.plot.empty()) {
        write_file(arguments.plot, plot_of(points), "plot");
    }
}

} // namespace

CLI::Option* add_fit_options(CLI::App& calibrate, FitArguments& arguments) {
    CLI::Option* const from =
        add_files_options(calibrate, "--from", arguments.files, arguments.machine);
    calibrate
        .add_option("--platform", arguments.base,
                    "With --from: the preset or file that gives what the results do not")
        ->needs(from)
        ->type_name("BASE");
    add_overrides_option(calibrate, arguments.overrides,
                         "With --from: platform keys that are known, and so not fitted")
        ->needs(from);
    return from;
}

void fit_to_results(const FitArguments& arguments, const std::string& output) {
    check_outputs_beside({output}, arguments.files, arguments.base);
    const calibration::Results results = read_and_tell(arguments.files, arguments.machine);
    const calibration::CurveFit fit = fit_to_curves(
        results.curves, arguments.base, fmt::format("{}", fmt::join(arguments.overrides, ",")));
    const std::string report =
        summary_of(compare(fit.platform, fit.curves, available_jobs(), ~std::uint64_t{})) +
        fit.remarks;
    write_file(output,
               as_comment("Fitted by vtime calibrate --from.") + text_of(fit.platform) + '\n' +
                   as_comment(report),
               "platform");
    print_output(fmt::format("{}Wrote {}.\n", report, output));
}

void add_check_command(CLI::App& platform) {
    const auto arguments = std::make_shared<CheckArguments>();
    CLI::App* const command =
        platform.add_subcommand("check", "Compare a platform with benchmarks' results");
    command->add_option("PLATFORM", arguments->source, "A preset's name, or a file")
        ->required()
        ->type_name("");
    add_files_options(*command, "--against", arguments->files, arguments->machine)->required();
    add_overrides_option(*command, arguments->overrides, "Overrides of platform keys");
    command->add_option("--csv", arguments->csv, "Also write each point")->type_name("FILE.csv");
    command->add_option("--plot", arguments->plot, "Also draw the errors")->type_name("FILE.svg");
    command
        ->add_option("--most-messages", arguments->most_messages,
                     "Leave out points with more messages (default: 1100000)")
        ->check(CLI::Range(std::uint64_t{1}, std::uint64_t{1} << 40U).description(""))
        ->type_name("N");
    add_jobs_option(*command, arguments->jobs, "Simulations at once (default: one for each CPU)");
    command->footer("Example:\n  vtime platform check mine.toml --against allreduce.txt@8x128 "
                    "--plot errors.svg");
    command->callback([arguments] { check(*arguments); });
}

} // namespace vtime
