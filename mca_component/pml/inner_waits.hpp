// Where Open MPI waits by spinning on its progress engine. As waits of our own, they cost no
// compute time, and a trace can say what they were for.
#pragma once

namespace vtime {

// The making of a communicator, MPI_Buffer_detach and MPI_Request_get_status.
void replace_inner_waits();

} // namespace vtime
