// Where the plugin is, and how Open MPI is told.
#pragma once

#include <filesystem>

namespace vtime {

// Found from this program's own place, so an installation may be moved. Throws if it is missing.
std::filesystem::path find_plugin();

// Puts the plugin's folder first in Open MPI's search path, for the programs that we start.
void expose_plugin(const std::filesystem::path& plugin);

} // namespace vtime
