// The pml_vtime_* MCA parameters.
#pragma once

#include "launch/options.hpp"
#include "mca_component/compat/ompi.hpp"

namespace vtime {

void register_parameters(const mca_base_component_t& component);

// Throws InputError for a pml_vtime_* parameter that does not exist, which Open MPI would ignore.
Options read_parameters();

} // namespace vtime
