// What vtime run and vtime record share: they find the plugin, run mpirun, and check that the
// plugin has run.
#pragma once

#include "launch/options.hpp"
#include "tools/mpirun.hpp"

#include <CLI/App.hpp>

namespace vtime {

struct RunArguments {
    Options options;
    std::vector<std::string> overrides;
    std::string launcher = "mpirun";
    Command mpirun; // or srun's
};

// `arguments` must outlive `command`.
void add_run_option(CLI::App& command, const OptionInfo& option, RunArguments& arguments);
void add_mpirun_arguments(CLI::App& command, RunArguments& arguments);

// Checks the options, and puts them and the plugin in the environment. Throws InputError.
RunPlan prepare_job(RunArguments& arguments);

// Returns mpirun's status. Throws if the job ends well without the plugin, since it has then
// printed host times.
int run_job(const RunArguments& job, const RunPlan& plan, const MpirunStreams& streams = {});

} // namespace vtime
