// The program that has started this process.
#pragma once

#include <optional>
#include <string>

namespace vtime {

// If a launcher other than Open MPI's has started this process as one of several: the variable that
// shows it, as in "PMI_SIZE=4".
std::optional<std::string> foreign_launch();

// What an environment variable was when this rank's mpirun, or its daemon, was started.
std::optional<std::string> launcher_variable(std::string_view name);

// Once a rank has failed, mpirun ends the job, but then waits for every host to confirm that, and a
// host that is cut off never does. This leaves a process behind which gives this rank's mpirun, or
// its daemon, five seconds to end by itself, and then ends it. Other launchers are left alone.
void end_launcher_soon();

} // namespace vtime
