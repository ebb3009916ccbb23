// MPI's Wait and Test families, from Open MPI's handles to the rank model's waits.
#pragma once

#include "mca_component/live_rank.hpp"

namespace vtime {

// vtime's eight functions. They decide which requests are complete, and when; `standard`, Open
// MPI's own, then fills in the statuses and frees the requests.
ompi_request_fns_t virtual_request_functions(const ompi_request_fns_t& standard);

// Ends an MPI_Waitall whose requests are all complete, through Open MPI's own `functions`.
int return_all(const ompi_request_fns_t& functions, std::span<ompi_request_t*> handles,
               ompi_status_public_t* statuses);

// PMPI_Request_get_status. Open MPI's own polls through opal_progress, which to us means a wait.
int get_request_status(MPI_Request request, int* flag, MPI_Status* status);

// Lets MPI_Waitany and MPI_Testany see when a nonblocking collective completed.
void note_completion_time_of(ompi_request_t* collective);

} // namespace vtime
