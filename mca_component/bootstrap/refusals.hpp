// What vtime cannot model ends the job, with a message that says so.
#pragma once

namespace vtime {

// When the PML is selected: Sessions, and fault tolerance.
void refuse_unsupported_start();

// At the end of MPI_Init, before any communication: other hosts, ranks without vtime, a parent.
void refuse_unsupported_job();

// From now on: spawn, connect, Sessions and partitioned communication.
void refuse_unsupported_calls();

// Before MPI_Init's exchange: tells the other ranks which vtime this one runs.
void announce_vtime();

} // namespace vtime
