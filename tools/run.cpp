#include "tools/run.hpp"

#include "launch/launcher.hpp"
#include "launch/receipt.hpp"
#include "support/input_error.hpp"
#include "support/output_file.hpp"
#include "tools/commands.hpp"
#include "tools/installation.hpp"
#include "tools/missing_plugin.hpp"

#include <CLI/CLI.hpp>
#include <fmt/ranges.h>

#include <algorithm>

namespace vtime {
namespace {

// Another PML there would win, and the application would print host times.
void refuse_other_pml(const std::vector<std::string>& words) {
    for (std::size_t i = 0; i + 2 < words.size(); ++i) {
        if (words[i].starts_with('-') && words[i].ends_with("mca") && words[i + 1] == "pml" &&
            words[i + 2] != "vtime") {
            throw InputError{fmt::format("\"{} pml {}\" would switch vtime off; to choose the PML "
                                         "that moves the bytes, use --real-pml",
                                         words[i], words[i + 2])};
        }
    }
}

void refuse_several_copies() {
    if (const std::optional<std::string> sign = foreign_launch()) {
        throw InputError{fmt::format(
            "a launcher has started several copies of this command ({}), and each would run a job "
            "of its own. Start it once, without srun or mpirun before it: it starts the ranks "
            "itself, through srun with --launcher srun. If you do mean several jobs, unset that "
            "variable.",
            *sign)};
    }
}

// The site's own choice goes on to move the bytes.
void select_vtime() {
    if (const char* const site = std::getenv("OMPI_MCA_pml");
        site != nullptr && std::string_view{site}.find("vtime") == std::string_view::npos) {
        setenv("OMPI_MCA_pml_vtime_real_pml", site, 0);
    }
    setenv("OMPI_MCA_pml", "vtime", 1);
}

} // namespace

int run_job(const RunArguments& job, const RunPlan& plan, const MpirunStreams& streams) {
    const Command& arguments = job.mpirun;
    Command command = arguments;
    command.insert(command.begin(), job.launcher);
    ReceiptListener receipts;
    const int status = run_mpirun(
        command, [&receipts](std::string_view errors) { receipts.scan(errors); }, streams);
    const RunStage stage = receipts.stage_reached();
    constexpr auto queries = std::to_array<std::string_view>({"--version", "-V", "--help", "-h"});
    const bool is_query = std::ranges::find(queries, arguments.front()) != queries.end();
    if (is_query || status != EXIT_SUCCESS || stage == RunStage::finished) {
        return status;
    }
    const std::string_view loss =
        plan.only_records ? "there is no whole trace" : "there is no prediction";
    throw std::runtime_error{
        stage == RunStage::started
            ? fmt::format("the job ended before MPI_Finalize, so {}.", loss)
            : fmt::format("the plugin never ran, so {}, and any time that the program has printed "
                          "is this host's. {}",
                          loss, why_plugin_never_ran(arguments))};
}

RunPlan prepare_job(RunArguments& arguments) {
    arguments.options.set = fmt::format("{}", fmt::join(arguments.overrides, ","));
    refuse_other_pml(arguments.mpirun);
    refuse_several_copies();
    prepare_launcher(arguments.launcher);
    expose_plugin(find_plugin());
    select_vtime();
    for (const OptionInfo& option : option_table) {
        const std::string variable = fmt::format("OMPI_MCA_pml_vtime_{}", option.name);
        std::string& value = arguments.options.*option.value;
        if (!value.empty()) {
            setenv(variable.c_str(), value.c_str(), 1);
        } else if (const char* const inherited = std::getenv(variable.c_str())) {
            value = inherited;
        }
    }
    // A mistake gets one line here, before any rank starts.
    RunPlan plan = plan_run(arguments.options);
    // The files are named from here, even if mpirun's --wdir starts the ranks elsewhere.
    if (!plan.platform_file.empty()) {
        setenv("OMPI_MCA_pml_vtime_platform", plan.platform_file.c_str(), 1);
    }
    if (!plan.summary_file.empty()) {
        setenv("OMPI_MCA_pml_vtime_summary", plan.summary_file.c_str(), 1);
        remove_old_result(plan.summary_file);
    }
    if (!plan.trace_folder.empty()) {
        setenv("OMPI_MCA_pml_vtime_record", plan.trace_folder.c_str(), 1);
    }
    return plan;
}

void add_run_option(CLI::App& command, const OptionInfo& option, RunArguments& arguments) {
    std::string flag = fmt::format("--{}", option.name);
    std::replace(flag.begin(), flag.end(), '_', '-');
    std::string& value = arguments.options.*option.value;
    if (option.value_name == nullptr) {
        command.add_flag_callback(
            flag, [&value] { value = "true"; }, option.help);
    } else if (option.value == &Options::set) {
        command.add_option(flag, arguments.overrides, option.help)
            ->allow_extra_args(false)
            ->type_name(option.value_name);
    } else {
        command.add_option(flag, value, option.help)->type_name(option.value_name);
    }
}

void add_mpirun_arguments(CLI::App& command, RunArguments& arguments) {
    add_launcher_option(command, arguments.launcher, "What starts the ranks (default: mpirun)");
    command
        .add_option("MPIRUN_ARGS", arguments.mpirun,
                    "After --: what you would give to mpirun, or to srun")
        ->required()
        ->type_name("");
}

void add_run_command(CLI::App& app, int& status) {
    const auto arguments = std::make_shared<RunArguments>();
    CLI::App* const command = app.add_subcommand("run", "Run a program under the plugin");
    for (const OptionInfo& option : option_table) {
        if (!option.is_internal) {
            add_run_option(*command, option, *arguments);
        }
    }
    command->footer("Example:\n  vtime run --platform cluster.toml --summary run.json -- -np 64 "
                    "--oversubscribe ./app");
    add_mpirun_arguments(*command, *arguments);
    command->callback(
        [arguments, &status] { status = run_job(*arguments, prepare_job(*arguments)); });
}

} // namespace vtime
