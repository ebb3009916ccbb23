// Where the installed parts are, and how Open MPI is told.
#pragma once

#include <filesystem>

namespace vtime {

// Found from this program's own place, so an installation may be moved. Both throw if it is absent.
std::filesystem::path find_plugin();
std::filesystem::path find_probe();

// Puts the plugin's folder first in Open MPI's search path, for the programs that we start.
void expose_plugin(const std::filesystem::path& plugin);

} // namespace vtime
