// How a rank waits and polls. Where no wait is needed, no coroutine is started.
#include "rank_model/rank_model.hpp"

#include "rank_model/algorithms/algorithms.hpp"

namespace vtime {

Task HostRequests::wait_a_step(RankModel& model, WaitsFor /*wanted*/) {
    return model.step();
}

Task RankModel::block(const post::Block& block, std::span<const RequestId> awaited) {
    quiet_until_ = {};
    last_committed_ = no_request;
    awaits_turn_ = block.until == post::Until::own_turn;
    return host_.block(block, awaited) ? Task{} : Task{blocked_};
}

void RankModel::hear(const notice::Released& release) {
    released_at_ = release.at;
    quiet_until_ = release.quiet_until;
    turn_until_ = std::max(turn_until_, release.turn_until);
    ordered_writes_ = awaits_turn_ ? release.ordered_writes : ordered_writes_;
}

bool RankModel::is_due(const Awaited& awaited, WaitsFor wanted) const {
    const auto is_committed = [this](RequestId id) { return requests_[id].is_committed(); };
    HostRequests* const others = awaited.host_requests;
    if (wanted == WaitsFor::any) {
        return std::ranges::any_of(awaited.requests, is_committed) ||
               (others != nullptr && others->are_complete(wanted));
    }
    return std::ranges::all_of(awaited.requests, is_committed) &&
           (others == nullptr || others->are_complete(wanted));
}

// Without mpi.async_progress the engine must hear of a wait or a poll, even if this rank happens to
// know its outcome already.
bool RankModel::drives_rendezvous(const Awaited& awaited) const {
    return !mpi().async_progress &&
           (awaited.others_pending || std::ranges::any_of(awaited.requests, [this](RequestId id) {
                return !requests_[id].is_applied;
            }));
}

Task RankModel::step() {
    Task blocked =
        requests_.oldest_due() == no_request ? block(post::Until::any_completion) : synchronize();
    co_await blocked;
    apply_all_due();
}

Task RankModel::settle() {
    co_await synchronize();
    while (requests_.oldest_due() != no_request) {
        apply_all_due();
        co_await synchronize();
    }
}

Task RankModel::wait_a_step(const Awaited& awaited, WaitsFor wanted) {
    return awaited.host_requests != nullptr ? awaited.host_requests->wait_a_step(*this, wanted)
                                            : step();
}

Task RankModel::wait_for_all(const Awaited& awaited) {
    return must_step(awaited) ? step_until_taken(awaited) : wait_in_place(awaited);
}

Task RankModel::wait_and_free(RequestId id) {
    const Awaited awaited{.requests = {&id, 1}};
    // As wait_for_all(), which would make one more coroutine frame for every blocking call.
    Task waiting = must_step(awaited) ? step_until_taken(awaited) : block_until_due(awaited);
    co_await waiting;
    take_in_turn(awaited.requests);
    free(id);
}

Task RankModel::wait_and_free_all(std::vector<RequestId> requests) {
    const Awaited awaited{.requests = requests};
    co_await wait_for_all(awaited);
    for (const RequestId id : requests) {
        free(id);
    }
}

// The engine releases the rank once, after the last completion.
Task RankModel::block_until_due(const Awaited& awaited) {
    post::Block until_complete{post::Until::all_awaited};
    for (const RequestId id : awaited.requests) {
        if (!requests_[id].is_committed()) {
            if (until_complete.awaited != no_request) {
                host_.await(until_complete.awaited);
            }
            until_complete.awaited = id;
        }
    }
    if (until_complete.awaited != no_request) {
        return block(until_complete, awaited.requests);
    }
    return drives_rendezvous(awaited) ? synchronize() : Task{};
}

Task RankModel::wait_in_place(const Awaited& awaited) {
    Task blocked = block_until_due(awaited);
    if (!blocked.await_ready()) {
        return take_after(std::move(blocked), awaited.requests);
    }
    take_those_due(awaited.requests);
    return {};
}

Task RankModel::take_after(Task block, std::span<const RequestId> requests) {
    co_await block;
    take_those_due(requests);
}

Task RankModel::step_until_taken(Awaited awaited) {
    for (const RequestId id : awaited.requests) {
        requests_[id].is_awaited = true;
        take(id);
    }
    for (const RequestId id : awaited.requests) {
        while (!requests_[id].is_applied) {
            co_await wait_a_step(awaited, WaitsFor::all);
        }
    }
    while (awaited.host_requests != nullptr &&
           !awaited.host_requests->are_complete(WaitsFor::all)) {
        co_await wait_a_step(awaited, WaitsFor::all);
    }
}

Task RankModel::wait_until_due(Awaited awaited, WaitsFor wanted) {
    if (must_step(awaited)) {
        co_await settle();
        while (!is_due(awaited, wanted)) {
            co_await wait_a_step(awaited, wanted);
            co_await settle();
        }
        co_return;
    }
    while (!is_due(awaited, wanted)) {
        co_await block(post::Until::any_completion);
        wait_until(released_at_, last_committed_);
    }
    co_await poll(awaited);
}

Task RankModel::poll(const Awaited& awaited) {
    if (must_step(awaited)) {
        return settle();
    }
    return !is_due(awaited) || drives_rendezvous(awaited) ? synchronize() : Task{};
}

bool RankModel::test(const Awaited& awaited, WaitsFor wanted) {
    const bool succeeds = is_due(awaited, wanted);
    if (!succeeds) {
        fail_poll();
    }
    return succeeds;
}

Task RankModel::wait_for_delegate(std::span<const CollectiveStep> steps) {
    for (const CollectiveStep& step : steps) {
        if (step.sends()) {
            timeline_.next_sequence();
            if (!step.is_flag) {
                timeline_.count_message(step.bytes);
            }
        }
    }
    failed_probes_.clear();
    co_await block(post::Until::delegated);
    wait_until(released_at_, no_request);
}

Task RankModel::wait_for_buffered_sends() {
    while (requests_.has_buffered_sends()) {
        co_await step();
    }
}

} // namespace vtime
