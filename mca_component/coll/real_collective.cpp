#include "mca_component/coll/real_collective.hpp"

#include <algorithm>
#include <tuple>

namespace vtime {
namespace {

using Pml = mca_pml_base_module_t;

// A real send in flight keeps its communicator's context id in use, and host timing would show in
// the next one that is made. So the bytes travel on the private world, under their negative tags.
template <auto entry, class Buffer, class... Rest>
int on_private_world(Buffer buffer, std::size_t count, ompi_datatype_t* type, int peer, int tag,
                     Rest... given) {
    const DataPlane& plane = LiveRank::active()->data_plane();
    std::tuple rest{given...};
    ompi_communicator_t* const comm =
        std::exchange(std::get<ompi_communicator_t*>(rest), plane.world());
    const int world_peer = peer < 0 ? peer : static_cast<int>(world_rank_of(comm, peer));
    return std::apply(plane.real_pml().*entry,
                      std::tuple_cat(std::tuple{buffer, count, type, world_peer,
                                                DataPlane::private_tag(context_of(comm), tag)},
                                     rest));
}

template <auto entry> void redirect() {
    mca_pml.*entry = on_private_world<entry>;
}

} // namespace

int run_untimed(LiveRank& live, const std::function<int()>& really) {
    const LiveRank::RealCall real{live};
    redirect<&Pml::pml_send>();
    redirect<&Pml::pml_isend>();
    redirect<&Pml::pml_recv>();
    redirect<&Pml::pml_irecv>();
    return really();
}

RealCollective::RealCollective(LiveRank& live, ompi_communicator_t* comm,
                               const std::function<int()>& really)
    : live_{live}, really_{really}, context_{context_of(comm)} {
    const int own = ompi_comm_rank(comm);
    for (const int place : {(own + 1) / 2 - 1, 2 * own + 1, 2 * own + 2}) {
        if (0 <= place && place < ompi_comm_size(comm)) {
            const Rank rank = world_rank_of(comm, place);
            neighbours_.push_back({rank, live.data_plane().receive_signal(rank, context_)});
        }
    }
}

bool RealCollective::is_needed() const {
    return side_call_ ? !side_call_->has_ended()
                      : std::ranges::any_of(neighbours_, [](const Neighbour& each) {
                            return REQUEST_COMPLETE(each.heard);
                        });
}

void RealCollective::serve() {
    if (!live_.has_threads()) {
        return run();
    }
    if (!side_call_) {
        side_call_.emplace(live_, [this] { run(); });
    }
    side_call_->run_for_a_while();
}

void RealCollective::run() {
    std::vector<Neighbour> neighbours = std::exchange(neighbours_, {});
    for (Neighbour& each : neighbours) {
        each.told = live_.data_plane().send_signal(each.rank, context_);
    }
    for (Neighbour& each : neighbours) {
        const auto has_met = [&each] {
            return REQUEST_COMPLETE(each.heard) && REQUEST_COMPLETE(each.told);
        };
        if (side_call_) {
            for (const LiveRank::RealCall real{live_, each.rank}; !has_met();) {
                opal_progress();
            }
        } else {
            live_.wait_for_peer(each.rank, has_met);
        }
        ompi_request_free(&each.heard);
        ompi_request_free(&each.told);
    }
    error_ = run_untimed(live_, really_);
}

int RealCollective::finish() {
    if (!neighbours_.empty()) {
        serve();
    }
    while (is_needed()) {
        live_.move_bytes();
        serve();
    }
    return error_;
}

} // namespace vtime
