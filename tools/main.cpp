#include "tools/commands.hpp"
#include "tools/output_files.hpp"
#include "vtime_config.h"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <cstdlib>

namespace {

std::string error_with_example(const CLI::App* app, const CLI::Error& error) {
    const CLI::App* command = app;
    while (!command->get_subcommands().empty()) {
        command = command->get_subcommands().back();
    }
    return CLI::FailureMessage::simple(app, error) + "\n" + command->get_footer() + "\n";
}

int run_command_line(int argc, char** argv) {
    CLI::App app{"Runs MPI programs in the virtual time of a modelled machine.", "vtime"};
    app.set_version_flag("--version", "vtime " PACKAGE_VERSION);
    app.footer("Example:\n  vtime run --set network.bandwidth=10Gbps -- -np 4 ./app");
    app.failure_message(error_with_example);
    app.require_subcommand(0, 1);
    int status = EXIT_SUCCESS;
    vtime::add_run_command(app, status);
    vtime::add_record_command(app, status);
    vtime::add_merge_command(app);
    vtime::add_extrapolate_command(app);
    vtime::add_replay_command(app);
    vtime::add_sweep_command(app);
    vtime::add_report_command(app);
    vtime::add_profile_command(app);
    vtime::add_diff_command(app);
    vtime::add_place_command(app);
    vtime::add_export_command(app);
    vtime::add_calibrate_command(app);
    vtime::add_platform_command(app);
    vtime::add_doctor_command(app, status);
    CLI11_PARSE(app, argc, argv);
    if (app.get_subcommands().empty()) {
        fmt::print(stderr, "{}", app.help());
        return EXIT_FAILURE;
    }
    return status;
}

} // namespace

int main(int argc, char** argv) {
    try {
        const int status = run_command_line(argc, argv);
        vtime::print_output(""); // what is still buffered may not fit the disk
        return status;
    } catch (const std::bad_alloc&) {
        static_cast<void>(std::fputs("vtime: error: out of memory for the trace's ranks, the "
                                     "platform's links or the results\n",
                                     stderr));
        return EXIT_FAILURE;
    } catch (const std::exception& error) {
        static_cast<void>(std::fprintf(stderr, "vtime: error: %s\n", error.what()));
        return EXIT_FAILURE;
    }
}
