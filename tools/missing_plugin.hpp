// Why a job may run without the plugin, although it was asked for.
#pragma once

#include "tools/subprocess.hpp"

namespace vtime {

// If the site's parameter files override OMPI_MCA_pml=vtime: how, and the remedy.
std::optional<std::string> describe_pinned_pml();

// The likeliest cause, for a job that mpirun started with these arguments.
std::string why_plugin_never_ran(const Command& arguments);

} // namespace vtime
