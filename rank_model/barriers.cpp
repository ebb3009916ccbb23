#include "rank_model/barriers.hpp"

#include "rank_model/thread_turns.hpp"

namespace vtime {
namespace {

using BarrierKind = post::Barrier::Kind;

RequestId enter_barrier(RankModel& model, const BarrierGroup& group, BarrierKind kind,
                        ByteCount bytes) {
    const RequestId id = model.start();
    // By this, all members put barriers that end at one instant in the same order.
    model.requests()[id].envelope.context = group.context;
    const bool has_threads = model.threads() != nullptr && model.threads()->are_several();
    model.post(post::Barrier{.request = id,
                             .context = group.context,
                             .first_member = group.first_member,
                             .place = group.place,
                             .members = group.members,
                             .kind = kind,
                             .is_busy = model.requests().has_background_work() || has_threads,
                             .bytes = bytes});
    return id;
}

// Background work or another thread can carry a member past the release and into another wait for
// the engine, while the rest hold time back in the real call. So they meet again, with those
// standing still.
Task meet_for_real_call(RankModel& model, BarrierGroup group, BarrierKind kind, ByteCount bytes) {
    RequestId id = enter_barrier(model, group, kind, bytes);
    const Awaited awaited{.requests = {&id, 1}};
    co_await model.wait_for_all(awaited);
    if (model.requests()[id].outcome == notice::Outcome::some_busy && group.members > 1) {
        model.free(id);
        id = enter_barrier(model, group, BarrierKind::shortest, 0);
        if (model.threads() != nullptr) {
            model.threads()->keep_turn_in_next_wait();
        }
        co_await model.wait_in_place(awaited);
    }
    model.free(id);
}

} // namespace

Task barrier(RankModel& model, BarrierGroup group) {
    return model.wait_and_free(enter_barrier(model, group, BarrierKind::by_messages, 0));
}

Task barrier_before_real_call(RankModel& model, BarrierGroup group) {
    return meet_for_real_call(model, group, BarrierKind::by_messages, 0);
}

Task reduce_in_network(RankModel& model, BarrierGroup group, ByteCount bytes) {
    model.pay_for_send(bytes, across_network);
    if (bytes > 0) {
        co_await meet_for_real_call(model, group, BarrierKind::in_network, bytes);
    } else {
        co_await model.wait_and_free(enter_barrier(model, group, BarrierKind::in_network, 0));
    }
    model.pay_for_receive(bytes, across_network);
}

} // namespace vtime
