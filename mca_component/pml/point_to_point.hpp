// The PML's sends, receives and probes (timing rules 4 to 6).
#pragma once

#include "mca_component/live_rank.hpp"

namespace vtime {

// Each replaces its own family of entries.
void install_sends_and_receives(mca_pml_base_module_t& pml);
void install_probes(mca_pml_base_module_t& pml);

// A request with vtime's callbacks for start, cancel and free.
Request& create_request(LiveRank& live, Request::Kind kind, const Buffer& buffer, int peer, int tag,
                        ompi_communicator_t* comm);
// The same, for one that the rank model has already.
Request& create_request(LiveRank& live, RequestId id, Request::Kind kind, const Buffer& buffer,
                        int peer, int tag, ompi_communicator_t* comm);

// Ends a blocking call: waits, copies the status out, frees the request and returns its error.
int wait_and_free(LiveRank& live, Request& request, ompi_status_public_t* status);

} // namespace vtime
