// MPI-IO. Open MPI's own components do the work. The time that they take outside the PML is booked
// as I/O wait even where the host spends it on a CPU, copying into its page cache.
#pragma once

namespace vtime {

void install_file_brackets();

} // namespace vtime
