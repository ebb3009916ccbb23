#include "replay/background.hpp"

#include "replay/replayed_rank.hpp"

namespace vtime::replaying {

bool BackgroundOps::Named::are_complete(WaitsFor /*wanted*/) {
    while (!left_.empty() && ops_.all().finished.contains(left_.front())) {
        left_ = left_.subspan(1);
    }
    return left_.empty();
}

void BackgroundOps::forget(std::span<const BackgroundId> ids) {
    if (rank_.threads() != nullptr) {
        return; // another may wait for the same
    }
    for (const BackgroundId id : ids) {
        all().finished.erase(id);
    }
}

BackgroundOps::Running& BackgroundOps::add(BackgroundId id) {
    const auto place =
        all().running.insert(all().running.end(), Running{id, reader_.background_op(id)});
    place->place = place;
    return *place;
}

void BackgroundOps::spawn(BackgroundId id) {
    schedule(add(id));
    run();
}

void BackgroundOps::begin(BackgroundId id) {
    end();
    starting_ = &add(id);
}

void BackgroundOps::end() {
    if (starting_ != nullptr) {
        schedule(*std::exchange(starting_, nullptr));
        may_move_ = true;
    }
}

void BackgroundOps::add_to_first_round(RequestId id) {
    if (starting_ == nullptr) {
        rank_.refuse("has a message of a nonblocking collective outside of one");
    }
    add_request(*starting_, id);
}

void BackgroundOps::add_request(Running& operation, RequestId id) {
    operation.requests.push_back(id);
    rank_.model().requests().move_to_background(id);
}

// An operation is either ready, or waits for one request. One that the trace lacks never goes on.
void BackgroundOps::schedule(Running& operation) {
    if (!operation.steps) {
        return;
    }
    if (operation.next == operation.steps->size()) {
        all().ready.emplace(0, &operation);
        return;
    }
    const BackgroundStep& step = (*operation.steps)[operation.next];
    if (const auto* const wait = std::get_if<event::Free>(&step.event)) {
        const std::size_t slot = index_of(wait->slot);
        if (slot >= operation.requests.size() || operation.requests[slot] == no_request) {
            rank_.refuse("waits in the background for a request that it does not have");
        }
        if (const RequestId id = operation.requests[slot];
            !rank_.model().requests()[id].is_applied) {
            grown_to(all().waiters, id) = &operation;
            return;
        }
    }
    all().ready.emplace(step.order, &operation);
}

void BackgroundOps::wake(RequestId applied) {
    if (index_of(applied) < all().waiters.size() && all().waiters[index_of(applied)] != nullptr) {
        schedule(*std::exchange(all().waiters[index_of(applied)], nullptr));
    }
}

void BackgroundOps::take_step(Running& operation) {
    const Event& step = (*operation.steps)[operation.next++].event;
    if (const auto* sent = std::get_if<event::Send>(&step)) {
        add_request(operation, rank_.start_send(*sent));
    } else if (const auto* received = std::get_if<event::Receive>(&step)) {
        add_request(operation, rank_.start_receive(*received));
    } else if (const auto* wait = std::get_if<event::Free>(&step)) {
        rank_.model().free(std::exchange(operation.requests[index_of(wait->slot)], no_request));
    } else if (const auto* burst = std::get_if<event::Burst>(&step)) {
        rank_.compute(*burst);
    } else if (const auto* child = std::get_if<event::Spawn>(&step)) {
        schedule(add(child->background_op));
    } else if (const auto* communicator = std::get_if<event::Communicator>(&step)) {
        rank_.define(*communicator);
        rank_.model().post(post::OpenContext{communicator->context});
    } else {
        rank_.refuse("has an event in the background that cannot be there");
    }
}

void BackgroundOps::run() {
    may_move_ = false;
    while (operations_ && !all().ready.empty()) {
        Running& operation = *all().ready.extract(all().ready.begin()).mapped();
        if (operation.next < operation.steps->size()) {
            take_step(operation);
            schedule(operation);
        } else {
            all().finished[operation.id] = rank_.timeline().now();
            all().running.erase(operation.place);
            // It may have ended with no completion, which would wake a thread that waits for it.
            if (ThreadTurns* const threads = rank_.model().threads()) {
                threads->stir();
            }
        }
    }
}

} // namespace vtime::replaying
