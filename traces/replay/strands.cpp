// A session's background: what Open MPI's state machines did in the recorded run.
#include "traces/replay/session.hpp"

namespace vtime::replaying {

bool Session::are_finished(std::span<const StrandId> strands) const {
    return std::ranges::all_of(strands,
                               [this](StrandId id) { return finished_strands_.contains(id); });
}

void Session::forget(std::span<const StrandId> strands) {
    for (const StrandId id : strands) {
        finished_strands_.erase(id);
    }
}

Session::Strand& Session::add_strand(StrandId id) {
    const auto place = strands_.insert(strands_.end(), Strand{id, reader_.strand(id)});
    place->place = place;
    return *place;
}

void Session::spawn(StrandId id) {
    schedule(add_strand(id));
    run_strands();
}

void Session::begin_strand(StrandId id) {
    end_strand();
    starting_ = &add_strand(id);
}

void Session::end_strand() {
    if (starting_ != nullptr) {
        schedule(*std::exchange(starting_, nullptr));
        strands_may_move_ = true;
    }
}

void Session::add_to_strand(RequestId id) {
    if (starting_ == nullptr) {
        refuse("has a message of a nonblocking collective outside of one");
    }
    starting_->requests.push_back(id);
    request(id).in_background = !is_applied(id);
    pending_in_background_ += is_applied(id) ? 0 : 1;
}

// A strand is either ready, or waits for one request. One that the trace lacks never goes on.
void Session::schedule(Strand& strand) {
    if (!strand.steps) {
        return;
    }
    if (strand.next == strand.steps->size()) {
        ready_strands_.emplace(0, &strand);
        return;
    }
    const StrandStep& step = (*strand.steps)[strand.next];
    if (const auto* const wait = std::get_if<event::Free>(&step.event)) {
        if (index_of(wait->slot) >= strand.requests.size() ||
            strand.requests[index_of(wait->slot)] == no_request) {
            refuse("waits in the background for a request that it does not have");
        }
        if (Request& awaited = request(strand.requests[index_of(wait->slot)]);
            !awaited.is_applied) {
            awaited.waiter = &strand;
            return;
        }
    }
    ready_strands_.emplace(step.order, &strand);
}

void Session::take_step(Strand& strand) {
    const Event& step = (*strand.steps)[strand.next++].event;
    const auto add = [&](RequestId id) {
        Strand* const starting = std::exchange(starting_, &strand);
        add_to_strand(id);
        starting_ = starting;
    };
    if (const auto* sent = std::get_if<event::Send>(&step)) {
        add(send(*sent));
    } else if (const auto* received = std::get_if<event::Receive>(&step)) {
        add(receive(*received));
    } else if (const auto* wait = std::get_if<event::Free>(&step)) {
        free(std::exchange(strand.requests[index_of(wait->slot)], no_request));
    } else if (const auto* burst = std::get_if<event::Burst>(&step)) {
        compute(*burst);
    } else if (const auto* child = std::get_if<event::Spawn>(&step)) {
        schedule(add_strand(child->strand));
    } else if (const auto* communicator = std::get_if<event::Communicator>(&step)) {
        define(*communicator);
        post(post::OpenContext{communicator->context});
    } else {
        refuse("has an event in the background that cannot be there");
    }
}

void Session::run_strands() {
    strands_may_move_ = false;
    while (!ready_strands_.empty()) {
        Strand& strand = *ready_strands_.extract(ready_strands_.begin()).mapped();
        if (strand.next < strand.steps->size()) {
            take_step(strand);
            schedule(strand);
        } else {
            finished_strands_[strand.id] = timeline_.now();
            strands_.erase(strand.place);
        }
    }
}

} // namespace vtime::replaying
