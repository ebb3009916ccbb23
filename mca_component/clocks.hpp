// MPI_Wtime and MPI_Wtick. Open MPI has no hook for them, so they are patched in memory, which
// reaches every language binding and every way of linking.
#pragma once

#include "coordination/rank_clock.hpp"

namespace vtime {

// `clock` must outlive stop_virtual_clocks().
void start_virtual_clocks(RankClock& clock);

// From here on, time goes on from the rank's last reading at the host's pace.
void stop_virtual_clocks();

} // namespace vtime
