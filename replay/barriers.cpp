#include "replay/barriers.hpp"

namespace vtime::replaying {

Task meet(ReplayedRank& rank, Membership members, Meeting meeting) {
    using Kind = post::Barrier::Kind;
    const auto enter = [&](Kind kind, ByteCount bytes) {
        const RequestId id = rank.start();
        // By its serial, so that ranks agree on the members even if the trace is wrong.
        rank.post(post::Barrier{.request = id,
                                .context = id_at<ContextId>(members.serial),
                                .first_member = members.members->front(),
                                .place = members.place,
                                .members = static_cast<std::uint32_t>(members.members->size()),
                                .kind = kind,
                                .is_busy = rank.has_background_work(),
                                .bytes = bytes});
        return id;
    };
    RequestId id = enter(meeting.in_network ? Kind::in_network : Kind::by_messages,
                         meeting.in_network.value_or(0));
    const Awaited awaited{.requests = {&id, 1}};
    co_await rank.wait_for_all(awaited);
    const bool some_were_busy = rank.is_empty(id);
    rank.free(id);
    if (meeting.for_real_call && some_were_busy && members.members->size() > 1) {
        id = enter(Kind::shortest, 0);
        rank.job().engine.post(rank.rank(), {rank.timeline().now(), post::Await{id}});
        static_cast<void>(co_await rank.block(post::Until::all_awaited));
        rank.apply(id);
        rank.free(id);
    }
}

} // namespace vtime::replaying
