#include "mca_component/coll/barriers.hpp"

#include "mca_component/pml/point_to_point.hpp"
#include "mca_component/pml/waiting.hpp"

namespace vtime {
namespace {

using BarrierKind = post::Barrier::Kind;

Request& enter(LiveRank& live, ompi_communicator_t* comm, BarrierKind kind, ByteCount bytes) {
    Request& request = create_request(live, Request::Kind::one_sided, {}, 0, 0, comm);
    live.start(request);
    live.post(post::Barrier{.request = request.id,
                            .context = context_of(comm),
                            .first_member = world_rank_of(comm, 0),
                            .place = static_cast<std::uint32_t>(ompi_comm_rank(comm)),
                            .members = static_cast<std::uint32_t>(ompi_comm_size(comm)),
                            .kind = kind,
                            .is_busy = live.has_background_work(),
                            .bytes = bytes});
    return request;
}

// Returns whether some member had background work.
bool pass_barrier(LiveRank& live, ompi_communicator_t* comm, std::optional<ByteCount> in_network) {
    Request& request =
        enter(live, comm, in_network ? BarrierKind::in_network : BarrierKind::by_messages,
              in_network.value_or(0));
    wait_for(live, request);
    const bool some_were_busy = request.run.empty;
    live.free(request);
    return some_were_busy;
}

} // namespace

void virtual_barrier(LiveRank& live, ompi_communicator_t* comm,
                     std::optional<ByteCount> in_network) {
    pass_barrier(live, comm, in_network);
}

// Background work can carry a member past the release and into another wait for the engine, while
// the rest hold time back in the real call. So they meet again, with that work standing still.
void meet_for_real_call(LiveRank& live, ompi_communicator_t* comm,
                        std::optional<ByteCount> in_network) {
    if (!pass_barrier(live, comm, in_network) || ompi_comm_size(comm) == 1) {
        return;
    }
    Request& request = enter(live, comm, BarrierKind::shortest, 0);
    live.post(post::Await{request.id});
    live.block(post::Until::all_awaited);
    live.apply(request);
    live.free(request);
}

} // namespace vtime
