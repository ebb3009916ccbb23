// The clocks that the application reads.
#pragma once

#include "coordination/clock/rank_clock.hpp"
#include "hwcounters/wall_clock_origins.hpp"

namespace vtime {

// MPI_Wtime and MPI_Wtick. Open MPI has no hook for them, so they are patched in memory, which
// reaches every language binding and every way of linking. `clock` must never be destroyed.
void start_virtual_clocks(RankClock& clock);

// From here on, time goes on from the rank's last reading at the host's pace.
void stop_virtual_clocks();

// Safe from any thread, and from a signal handler.
Instant read_virtual_clock();

// Makes libc's wall clocks follow `read`, from the values that they had at its zero.
void redirect_wall_clocks(const WallClockOrigins& at_zero, Instant (*read)() = read_virtual_clock);

} // namespace vtime
