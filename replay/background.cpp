// A rank's background: what Open MPI's state machines did in the recorded run.
#include "replay/replayed_rank.hpp"

namespace vtime::replaying {

bool ReplayedRank::are_finished(std::span<const BackgroundId> background_ops) const {
    return std::ranges::all_of(
        background_ops, [this](BackgroundId id) { return finished_background_.contains(id); });
}

void ReplayedRank::forget(std::span<const BackgroundId> background_ops) {
    for (const BackgroundId id : background_ops) {
        finished_background_.erase(id);
    }
}

ReplayedRank::BackgroundOp& ReplayedRank::add_background(BackgroundId id) {
    const auto place =
        background_ops_.insert(background_ops_.end(), BackgroundOp{id, reader_.background_op(id)});
    place->place = place;
    return *place;
}

void ReplayedRank::spawn(BackgroundId id) {
    schedule(add_background(id));
    run_background();
}

void ReplayedRank::begin_background(BackgroundId id) {
    end_background();
    starting_ = &add_background(id);
}

void ReplayedRank::end_background() {
    if (starting_ != nullptr) {
        schedule(*std::exchange(starting_, nullptr));
        background_may_move_ = true;
    }
}

void ReplayedRank::add_to_background(RequestId id) {
    if (starting_ == nullptr) {
        refuse("has a message of a nonblocking collective outside of one");
    }
    starting_->requests.push_back(id);
    request(id).in_background = !is_applied(id);
    pending_in_background_ += is_applied(id) ? 0 : 1;
}

// A background operation is either ready, or waits for one request. One that the trace lacks never
// goes on.
void ReplayedRank::schedule(BackgroundOp& background_op) {
    if (!background_op.steps) {
        return;
    }
    if (background_op.next == background_op.steps->size()) {
        ready_background_.emplace(0, &background_op);
        return;
    }
    const BackgroundStep& step = (*background_op.steps)[background_op.next];
    if (const auto* const wait = std::get_if<event::Free>(&step.event)) {
        if (index_of(wait->slot) >= background_op.requests.size() ||
            background_op.requests[index_of(wait->slot)] == no_request) {
            refuse("waits in the background for a request that it does not have");
        }
        if (Request& awaited = request(background_op.requests[index_of(wait->slot)]);
            !awaited.is_applied) {
            awaited.waiter = &background_op;
            return;
        }
    }
    ready_background_.emplace(step.order, &background_op);
}

void ReplayedRank::take_step(BackgroundOp& background_op) {
    const Event& step = (*background_op.steps)[background_op.next++].event;
    const auto add = [&](RequestId id) {
        BackgroundOp* const starting = std::exchange(starting_, &background_op);
        add_to_background(id);
        starting_ = starting;
    };
    if (const auto* sent = std::get_if<event::Send>(&step)) {
        add(send(*sent));
    } else if (const auto* received = std::get_if<event::Receive>(&step)) {
        add(receive(*received));
    } else if (const auto* wait = std::get_if<event::Free>(&step)) {
        free(std::exchange(background_op.requests[index_of(wait->slot)], no_request));
    } else if (const auto* burst = std::get_if<event::Burst>(&step)) {
        compute(*burst);
    } else if (const auto* child = std::get_if<event::Spawn>(&step)) {
        schedule(add_background(child->background_op));
    } else if (const auto* communicator = std::get_if<event::Communicator>(&step)) {
        define(*communicator);
        post(post::OpenContext{communicator->context});
    } else {
        refuse("has an event in the background that cannot be there");
    }
}

void ReplayedRank::run_background() {
    background_may_move_ = false;
    while (!ready_background_.empty()) {
        BackgroundOp& background_op =
            *ready_background_.extract(ready_background_.begin()).mapped();
        if (background_op.next < background_op.steps->size()) {
            take_step(background_op);
            schedule(background_op);
        } else {
            finished_background_[background_op.id] = timeline_.now();
            background_ops_.erase(background_op.place);
        }
    }
}

} // namespace vtime::replaying
