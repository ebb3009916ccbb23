#pragma once

namespace vtime {

// From now on MPI_Comm_split_type follows the modelled machine, and not the host.
void install_split_type();

} // namespace vtime
