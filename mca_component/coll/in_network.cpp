#include "mca_component/coll/in_network.hpp"

#include "mca_component/coll/real_collective.hpp"

#include <algorithm>

namespace vtime {

bool switches_can_reduce(MPI_Op operation) {
    const std::array known{MPI_SUM,  MPI_MIN, MPI_MAX,  MPI_LAND,   MPI_LOR,   MPI_LXOR,
                           MPI_BAND, MPI_BOR, MPI_BXOR, MPI_MINLOC, MPI_MAXLOC};
    return std::find(known.begin(), known.end(), operation) != known.end();
}

bool is_offloaded(LiveRank& live, ompi_communicator_t* comm, ByteCount bytes) {
    return is_offloaded(live.mpi(), bytes) && !OMPI_COMM_IS_INTER(comm) && live.spans_nodes(comm);
}

int run_in_network(ompi_communicator_t* comm, ByteCount bytes, const std::function<int()>& really) {
    const LiveRank::Entry live;
    run_to_end(reduce_in_network(live->model(), barrier_group_of(comm), bytes));
    return really ? run_untimed(*live, really) : OMPI_SUCCESS;
}

} // namespace vtime
