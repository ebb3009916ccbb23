// vtime record: one real run, or several that are merged.
#include "launch/diagnostics.hpp"
#include "launch/solo_log.hpp"
#include "support/input_error.hpp"
#include "support/text_file.hpp"
#include "tools/commands.hpp"
#include "tools/repeated_input.hpp"
#include "tools/run.hpp"
#include "traces/format/folder.hpp"
#include "traces/transform/merge.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

namespace vtime {
namespace {

namespace fs = std::filesystem;

constexpr int most_repeats = 100;

struct RecordArguments {
    RunArguments run;
    int repeats = 1;
    bool is_solo = false;
};

void tell(std::string_view label, std::string_view text) {
    print_diagnostic(fmt::format("vtime: {:<10} {}\n", label, text));
}

std::string time_since(HostTime start) {
    return format_seconds(std::chrono::duration<double>{HostClock::now() - start}.count());
}

// The end of what a run has printed, which is shown only if it fails.
class HiddenOutput {
public:
    void add(std::string_view text) {
        constexpr std::size_t most_kept = std::size_t{1} << 20U;
        text_ += text;
        if (text_.size() > 2 * most_kept) {
            text_.erase(0, text_.size() - most_kept);
        }
    }

    // vtime's own complaints if there are any, or else the last lines.
    void show() const {
        constexpr std::size_t most_shown = 30;
        const std::vector<Line> all = every_line_of(text_);
        std::vector<std::string_view> own;
        std::vector<std::string_view> last;
        for (const auto [number, text] : all) {
            const std::size_t start =
                std::min(text.find("vtime: error: "), text.find("vtime: warning: "));
            if (start != std::string_view::npos && own.size() < most_shown) {
                own.push_back(text.substr(start));
            }
            if (number + most_shown > all.size()) {
                last.push_back(text);
            }
        }
        for (const std::string_view line : own.empty() ? last : own) {
            print_diagnostic(fmt::format("{}\n", line));
        }
    }

private:
    std::string text_;
};

// The runs write their traces to a folder of their own, inside the output, so that a trace that is
// there already stays until the new one is whole.
fs::path make_folder_for_runs(const fs::path& output) {
    fs::create_directories(output);
    std::string name = output / "runs-XXXXXX";
    check_errno(mkdtemp(name.data()) != nullptr, fmt::format("cannot make {}", name));
    return name;
}

class RepeatedRecording {
public:
    RepeatedRecording(const RecordArguments& arguments, const RunPlan& plan)
        : arguments_{arguments}, plan_{plan}, output_{plan.trace_folder},
          is_output_new_{!fs::exists(output_)}, folder_{make_folder_for_runs(output_)},
          input_{folder_ / "input"} {}
    RepeatedRecording(const RepeatedRecording&) = delete;
    RepeatedRecording& operator=(const RepeatedRecording&) = delete;
    ~RepeatedRecording() {
        std::error_code ignored;
        fs::remove_all(keeps_runs_ ? log() : folder_, ignored);
        if (is_output_new_) {
            fs::remove(output_, ignored); // if it is empty
        }
    }

    // Returns the command's status.
    int record() {
        tell("runs", fmt::format("{}{}. Each has the program's side effects, and only the first "
                                 "shows its output",
                                 arguments_.is_solo ? "1 logged, then " : "",
                                 arguments_.is_solo ? fmt::format("{} solo", arguments_.repeats)
                                                    : fmt::format("{}", arguments_.repeats)));
        try {
            make_runs();
        } catch (const std::exception& error) {
            fs::remove_all(log());
            print_diagnostic(fmt::format("vtime: error: {}\n", error.what()));
            salvage();
            return status_ != EXIT_SUCCESS ? status_ : EXIT_FAILURE;
        }
        fs::remove_all(log());
        merge(finished_);
        tell("trace", output_.string());
        return EXIT_SUCCESS;
    }

private:
    [[nodiscard]] fs::path log() const { return folder_ / "log"; }

    void make_runs() {
        if (arguments_.is_solo) {
            write_log();
        }
        for (int number = 1; number <= arguments_.repeats; ++number) {
            const std::string name = fmt::format(
                "{}run {} of {}", arguments_.is_solo ? "solo " : "", number, arguments_.repeats);
            const HostTime start = HostClock::now();
            finished_.push_back(run(name, fmt::format("run-{}", number)));
            tell("took", fmt::format("{} for {}", time_since(start), name));
        }
    }

    void write_log() {
        const HostTime start = HostClock::now();
        fs::create_directory(log());
        setenv("OMPI_MCA_pml_vtime_write_log", log().c_str(), 1);
        run("the logged run", "logged");
        unsetenv("OMPI_MCA_pml_vtime_write_log");
        setenv("OMPI_MCA_pml_vtime_read_log", log().c_str(), 1);
        if (const std::optional<std::string> refusal = refusal_of_log(log())) {
            throw InputError{fmt::format("there can be no solo run: {}", *refusal)};
        }
        tell("took", fmt::format("{} for the logged run, and {} of disk for its log",
                                 time_since(start), format_size(size_of_log(log()))));
    }

    // Returns its trace, or throws.
    fs::path run(const std::string& name, const std::string& trace_name) {
        if (was_told_to_end()) {
            throw std::runtime_error{fmt::format("interrupted before {}", name)};
        }
        fs::path trace = folder_ / trace_name;
        setenv("OMPI_MCA_pml_vtime_record", trace.c_str(), 1);
        HiddenOutput hidden;
        MpirunStreams streams{input_.for_next_run()};
        if (first_.empty()) {
            first_ = trace;
        } else {
            streams.take_output = [&hidden](std::string_view text) { hidden.add(text); };
        }
        try {
            status_ = run_job(arguments_.run, plan_, streams);
            if (status_ != EXIT_SUCCESS) {
                throw std::runtime_error{
                    fmt::format("{} ended with status {}", arguments_.run.launcher, status_)};
            }
            require_whole(trace);
        } catch (const std::exception& error) {
            if (was_told_to_end()) {
                throw std::runtime_error{fmt::format("interrupted in {}", name)};
            }
            hidden.show();
            throw std::runtime_error{fmt::format("{} has failed: {}", name, error.what())};
        }
        return trace;
    }

    static void require_whole(const fs::path& trace) {
        const format::Manifest manifest = format::read_manifest(trace);
        if (!manifest.finished) {
            throw std::runtime_error{"its trace is incomplete"};
        }
        for (std::size_t rank = 0; rank < manifest.info.ranks; ++rank) {
            if (!fs::exists(format::rank_file_in(trace, id_at<Rank>(rank)))) {
                throw std::runtime_error{fmt::format(
                    "rank {}'s trace is not here. --output must be a folder that all hosts share",
                    rank)};
            }
        }
    }

    void merge(std::span<const fs::path> traces) {
        const HostTime start = HostClock::now();
        try {
            MergeReport report = merge_traces(traces, output_, {plan_.overwrites});
            report.caveats = format::read_manifest(output_).info.caveats; // the runs' too
            print_diagnostic(merge_text(report));
        } catch (const std::exception& error) {
            keeps_runs_ = true;
            throw std::runtime_error{fmt::format("cannot merge the runs, which stay in {}: {}",
                                                 folder_.string(), error.what())};
        }
        tell("took", fmt::format("{} to merge", time_since(start)));
    }

    // After a failure, leaves the user the best that has been recorded.
    void salvage() {
        if (first_.empty() || !fs::exists(format::manifest_in(first_))) {
            return;
        }
        if (fs::exists(format::manifest_in(output_))) {
            keeps_runs_ = true;
            tell("trace", fmt::format("{} is as it was, and what has been recorded is in {}",
                                      output_.string(), folder_.string()));
        } else if (!finished_.empty()) {
            merge(finished_);
            tell("trace", fmt::format("{}, from only {} of {} runs", output_.string(),
                                      finished_.size(), arguments_.repeats));
        } else {
            for (const fs::directory_entry& file : fs::directory_iterator{first_}) {
                fs::rename(file, output_ / file.path().filename());
            }
            tell("trace",
                 fmt::format("{}, from the first run alone, as without --repeat and --solo",
                             output_.string()));
        }
    }

    const RecordArguments& arguments_;
    const RunPlan& plan_;
    fs::path output_;
    bool is_output_new_;
    fs::path folder_;
    RepeatedInput input_;
    fs::path first_;                 // the first run's trace, whole or not
    std::vector<fs::path> finished_; // the traces to merge
    int status_ = EXIT_SUCCESS;
    bool keeps_runs_ = false;
};

int record(RecordArguments& arguments) {
    const RunPlan plan = prepare_job(arguments.run);
    if (arguments.repeats == 1 && !arguments.is_solo) {
        return run_job(arguments.run, plan);
    }
    if (plan.settings.compute == ComputeModel::off) {
        throw InputError{
            "--repeat and --solo measure bursts again, and compute = off measures none"};
    }
    return RepeatedRecording{arguments, plan}.record();
}

} // namespace

void add_record_command(CLI::App& app, int& status) {
    const auto arguments = std::make_shared<RecordArguments>();
    Options& options = arguments->run.options;
    options.platform = no_platform;
    CLI::App* const command =
        app.add_subcommand("record", "Trace a real run: no model, real clocks, and no engine");
    command->add_option("--output", options.record, "The folder to write the trace to")
        ->required()
        ->type_name("FOLDER");
    command
        ->add_option("--repeat", arguments->repeats,
                     "Run the program this often, and merge the runs, to remove the host's noise")
        ->check(CLI::Range(1, most_repeats))
        ->type_name("N");
    command->add_flag("--solo", arguments->is_solo,
                      "Log a first run, and then measure each rank alone on a core, with warm "
                      "caches. The program's side effects happen again");
    for (const OptionInfo& option : option_table) {
        if (const std::array taken{&Options::overwrite, &Options::compute, &Options::meter,
                                   &Options::set, &Options::real_pml, &Options::frames};
            std::ranges::find(taken, option.value) != taken.end()) {
            add_run_option(*command, option, arguments->run);
        }
    }
    command->get_option("--set")->description("The counters.* keys, for --compute counters");
    command->footer("Example:\n  vtime record --repeat 3 --solo --output run.trace -- "
                    "--oversubscribe -np 64 ./app");
    add_mpirun_arguments(*command, arguments->run);
    command->callback([arguments, &status] { status = record(*arguments); });
}

} // namespace vtime
