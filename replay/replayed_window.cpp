#include "replay/replayed_window.hpp"

#include "replay/poll_loops.hpp"

namespace vtime::replaying {

Task ReplayedWindow::perform(const event::OneSided& call, RequestId request) {
    using Call = event::OneSided::Call;
    const Window::Place target =
        call.target == any_source ? Window::all_targets : place_of(call.target);
    switch (call.call) {
    case Call::access:
        return access(call, request);
    case Call::fence:
        return window_.fence(!call.no_succeed);
    case Call::post:
        if (window_.is_exposed()) {
            rank_.refuse("exposes a window that is exposed already");
        }
        window_.expose(places_of(call.group), call.no_check);
        return {};
    case Call::start:
        return window_.start(places_of(call.group), call.no_check);
    case Call::complete:
        if (!window_.is_started()) {
            rank_.refuse("completes an epoch that it has not started");
        }
        return window_.complete();
    case Call::wait:
        return window_.wait();
    case Call::test:
        return test_until_complete(call);
    case Call::lock:
        return window_.lock({target, call.exclusive, call.no_check});
    case Call::unlock:
        if (!window_.has_lock(target)) {
            rank_.refuse("unlocks a window that it has not locked");
        }
        return window_.unlock(target);
    case Call::flush:
        return window_.flush(target);
    case Call::flush_local:
        return window_.flush_local(target);
    case Call::sync:
        return window_.sync();
    default:
        return window_.prepare_to_free();
    }
}

std::optional<event::OneSided> ReplayedWindow::lock_for(const event::OneSided& access) const {
    const Window::Lock* const lock = window_.lock_on(place_of(access.target));
    if (lock == nullptr) {
        return {};
    }
    return event::OneSided{.call = event::OneSided::Call::lock,
                           .window = access.window,
                           .target = window_.rank_at(lock->target),
                           .exclusive = lock->exclusive,
                           .no_check = lock->no_check};
}

Window::Access ReplayedWindow::access_of(const event::OneSided& call) const {
    return {call.kind, place_of(call.target), call.written, call.read, call.atomic, call.has_slot};
}

Task ReplayedWindow::prepare(const event::OneSided& access) {
    return std::exchange(is_prepared_, true) ? Task{} : window_.wait_to_access(access_of(access));
}

Task ReplayedWindow::access(const event::OneSided& call, RequestId request) {
    co_await prepare(call);
    is_prepared_ = false;
    const Window::Access what = access_of(call);
    co_await window_.access(what, request);
}

Task ReplayedWindow::test_until_complete(const event::OneSided& call) {
    const Awaited awaited = window_.exposure();
    const PollLoop loop{"MPI_Win_test", call.loop, id_at<PollSite>(index_of(call.window) + 1)};
    co_await poll_until_due(rank_, awaited, loop);
    co_await window_.wait();
}

Window::Place ReplayedWindow::place_of(Rank rank) const {
    const std::optional<Window::Place> place = group_.place_of(rank);
    if (!place) {
        rank_.refuse("names a rank that is not in its window");
    }
    return *place;
}

std::vector<Window::Place> ReplayedWindow::places_of(std::span<const MemberRun> group) const {
    const Group* const named = rank_.job().groups.find(group);
    if (named == nullptr && !group.empty()) {
        rank_.refuse("names a group that cannot exist");
    }
    std::vector<Window::Place> places;
    for (std::size_t next = 0; named != nullptr && next < named->members->size(); ++next) {
        places.push_back(place_of((*named->members)[next]));
    }
    return places;
}

} // namespace vtime::replaying
