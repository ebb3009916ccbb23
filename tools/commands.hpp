// The subcommands. Each adds itself to the command line, and throws to report an error.
#pragma once

#include <CLI/App.hpp>

namespace vtime {

void add_run_command(CLI::App& app, int& status);
void add_record_command(CLI::App& app, int& status);
void add_merge_command(CLI::App& app);
void add_extrapolate_command(CLI::App& app);
void add_replay_command(CLI::App& app);
void add_sweep_command(CLI::App& app);
void add_report_command(CLI::App& app);
void add_profile_command(CLI::App& app);
void add_diff_command(CLI::App& app);
void add_place_command(CLI::App& app);
void add_export_command(CLI::App& app);
void add_calibrate_command(CLI::App& app);
void add_platform_command(CLI::App& app);
void add_doctor_command(CLI::App& app, int& status);

} // namespace vtime
