// The user's mpirun, or srun.
#pragma once

#include "tools/subprocess.hpp"

#include <CLI/App.hpp>

#include <functional>

namespace vtime {

// If the one in PATH is not that of the Open MPI that vtime was built for: how, and the remedy.
std::optional<std::string> fault_of_mpirun();

// `name` must outlive `command`. It becomes "mpirun" or "srun".
void add_launcher_option(CLI::App& command, std::string& name, const std::string& help);
// Before it starts an MPI program. Throws InputError if it is the wrong one.
void prepare_launcher(const std::string& name);

struct MpirunStreams {
    int input = STDIN_FILENO;
    // If set, it gets standard output and error, and they are not shown.
    std::function<void(std::string_view)> take_output{};
};

// Stands in for the launcher, which is the first of `arguments`, until it ends: passes signals to
// it, and its standard error back, which `watch` sees too. Returns its exit status, as a shell
// would give it.
int run_mpirun(Command arguments, const std::function<void(std::string_view)>& watch,
               const MpirunStreams& streams = {});

// Whether a signal such as Ctrl-C's has come since run_mpirun was first called. It ends only
// mpirun.
bool was_told_to_end();

} // namespace vtime
