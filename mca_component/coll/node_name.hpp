// MPI_Get_processor_name gives the modelled node: the option node_names.
#pragma once

namespace vtime {

void install_node_name();

} // namespace vtime
