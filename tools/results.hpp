// The commands that read benchmarks' results: vtime calibrate --from, and vtime platform check.
#pragma once

#include <CLI/App.hpp>

namespace vtime {

struct FitArguments {
    std::vector<std::string> files;
    std::string machine;
    std::string base = "default";
    std::vector<std::string> overrides;
};

// Returns --from, which the others need.
CLI::Option* add_fit_options(CLI::App& calibrate, FitArguments& arguments);
void fit_to_results(const FitArguments& arguments, const std::string& output);

void add_check_command(CLI::App& platform);

} // namespace vtime
