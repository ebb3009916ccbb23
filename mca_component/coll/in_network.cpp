#include "mca_component/coll/in_network.hpp"

#include <algorithm>
#include <tuple>

namespace vtime {
namespace {

using Pml = mca_pml_base_module_t;

// A real send in flight keeps its communicator's context id in use, and host timing would show in
// the next one that is made. So the bytes travel on the private world, under their negative tags.
template <auto entry, class Buffer, class... Rest>
int on_private_world(Buffer buffer, std::size_t count, ompi_datatype_t* type, int peer,
                     Rest... given) {
    const DataPlane& plane = LiveRank::active()->data_plane();
    std::tuple rest{given...};
    ompi_communicator_t* const comm =
        std::exchange(std::get<ompi_communicator_t*>(rest), plane.world());
    const int world_peer = peer < 0 ? peer : static_cast<int>(world_rank_of(comm, peer));
    return std::apply(plane.real_pml().*entry,
                      std::tuple_cat(std::tuple{buffer, count, type, world_peer}, rest));
}

template <auto entry> void redirect() {
    mca_pml.*entry = on_private_world<entry>;
}

} // namespace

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
    if (!really) {
        return OMPI_SUCCESS;
    }
    const LiveRank::RealCall real{*live};
    redirect<&Pml::pml_send>();
    redirect<&Pml::pml_isend>();
    redirect<&Pml::pml_recv>();
    redirect<&Pml::pml_irecv>();
    return really();
}

} // namespace vtime
