// vtime calibrate: starts the probe through mpirun, shows its progress, and keeps its platform.
#include "calibration/probe_output.hpp"
#include "support/file_descriptor.hpp"
#include "support/output_file.hpp"
#include "tools/commands.hpp"
#include "tools/installation.hpp"
#include "tools/mpirun.hpp"
#include "tools/progress_bar.hpp"
#include "tools/results.hpp"

#include <CLI/CLI.hpp>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <system_error>

namespace vtime {
namespace {

struct CalibrateArguments {
    std::string output;
    std::string launcher = "mpirun";
    std::vector<std::string> mpirun;
    FitArguments fit;
};

// Where there is no terminal, a line for each stage.
void show_stage(ProgressBar& bar, const std::string& percent_and_stage) {
    std::size_t digits = 0;
    const double part = std::stod(percent_and_stage, &digits) / 100;
    const std::string stage = percent_and_stage.substr(digits + 1);
    if (bar.on_terminal()) {
        bar.show(part, stage);
    } else {
        fmt::print(stderr, "{}\n", ProgressBar::line(part, stage));
    }
}

struct ProbeOutput {
    std::string report;
    std::string file;
    bool is_whole = false;
};

// mpirun may put a tag or a time before each line.
std::optional<std::string> after_mark(const std::string& line, std::string_view mark) {
    const std::size_t place = line.find(mark);
    return place == std::string::npos ? std::nullopt
                                      : std::optional{line.substr(place + mark.size())};
}

ProbeOutput read_probe(const FileDescriptor& pipe) {
    std::ifstream lines{fmt::format("/proc/self/fd/{}", pipe.get())};
    ProgressBar bar;
    ProbeOutput output;
    for (std::string line; std::getline(lines, line);) {
        if (const auto progress = after_mark(line, calibration::progress_mark)) {
            show_stage(bar, *progress);
        } else if (const auto report = after_mark(line, calibration::report_mark)) {
            output.report += *report + '\n';
        } else if (const auto file = after_mark(line, calibration::file_mark)) {
            output.file += *file + '\n';
        } else if (after_mark(line, calibration::end_mark)) {
            output.is_whole = true;
        } else {
            fmt::print(stderr, "{}\n", line);
        }
    }
    return output;
}

void calibrate(CalibrateArguments arguments) {
    const std::filesystem::path path = writable_file(arguments.output, "platform");
    prepare_launcher(arguments.launcher);
    arguments.mpirun.push_back(find_probe());
    arguments.mpirun.insert(arguments.mpirun.begin(), arguments.launcher);
    Pipe pipe;
    const FileDescriptor nothing{open("/dev/null", O_RDONLY | O_CLOEXEC)};
    const pid_t mpirun = start_program(
        arguments.mpirun, {{STDIN_FILENO, nothing.get()}, {STDOUT_FILENO, pipe.writing.get()}});
    pipe.writing = FileDescriptor{};
    const ProbeOutput output = read_probe(pipe.reading);
    int status = 0;
    waitpid(mpirun, &status, 0);
    if (!output.is_whole) {
        throw std::runtime_error{fmt::format(
            "the calibration did not finish, and {} is not written. After --, give mpirun's "
            "options and no program; {} must be on every host",
            arguments.output, arguments.mpirun.back())};
    }
    fmt::print("{}", output.report);
    try {
        write_file(path, output.file, "platform");
    } catch (const std::system_error&) {
        fmt::print("{}", output.file); // so that the measurements are not lost
        throw;
    }
    fmt::print("Wrote {}.\n", arguments.output);
}

} // namespace

void add_calibrate_command(CLI::App& app) {
    const auto arguments = std::make_shared<CalibrateArguments>();
    CLI::App* const command = app.add_subcommand(
        "calibrate", "Write a platform file, from a real machine or from benchmarks' results");
    command->add_option("--output", arguments->output, "The platform file to write")
        ->required()
        ->type_name("FILE");
    CLI::Option* const from = add_fit_options(*command, arguments->fit);
    add_launcher_option(*command, arguments->launcher, "What starts the ranks (default: mpirun)");
    command
        ->add_option("MPIRUN_ARGS", arguments->mpirun,
                     "After --: mpirun's options, for two ranks or more, and no program")
        ->excludes(from)
        ->type_name("");
    command->footer("Example:\n  vtime calibrate --output cluster.toml -- -np 3 --map-by node "
                    "--hostfile hosts\n  vtime calibrate --from latency.txt@2x1 bw.txt@2x1 "
                    "--platform infiniband-hdr --output mine.toml");
    command->callback([arguments] {
        if (!arguments->fit.files.empty()) {
            fit_to_results(arguments->fit, arguments->output);
        } else if (!arguments->mpirun.empty()) {
            calibrate(*arguments);
        } else {
            throw CLI::RequiredError{"MPIRUN_ARGS or --from"};
        }
    });
}

} // namespace vtime
