#include "replay/window.hpp"

#include "replay/barriers.hpp"

namespace vtime::replaying {

using WindowCall = event::OneSided::Call;

Task Window::perform(const event::OneSided& call, RequestId& request) {
    const Place target = call.target == any_source ? all_targets : place_of(call.target);
    switch (call.call) {
    case WindowCall::access:
        return access(call, place_of(call.target), request);
    case WindowCall::fence:
        fenced_ = !call.no_succeed;
        return synchronize_all(false);
    case WindowCall::post:
        return expose(call);
    case WindowCall::start:
        return start(call);
    case WindowCall::complete:
        return complete();
    case WindowCall::wait:
    case WindowCall::test:
        return end_exposure(call);
    case WindowCall::lock:
        return lock(call, target);
    case WindowCall::unlock:
        return unlock(target);
    case WindowCall::flush:
        return flush(target);
    case WindowCall::flush_local:
        return flush_local(target);
    case WindowCall::sync:
        return sync();
    default:
        return synchronize_all(true);
    }
}

std::optional<event::OneSided> Window::lock_for(Rank target) const {
    const auto lock =
        locks_.contains(all_targets) ? locks_.find(all_targets) : locks_.find(place_of(target));
    return lock != locks_.end() ? std::optional{lock->second} : std::nullopt;
}

bool Window::is_passive(Rank target) const {
    return locks_.contains(all_targets) || locks_.contains(place_of(target)) ||
           !(fenced_ || started_);
}

Task Window::prepare(const event::OneSided& access) {
    if (std::exchange(is_prepared_, true) || !is_ordered(access)) {
        return {};
    }
    const bool reads_own = access.target == rank_.rank() && access.way != AccessKind::write;
    return reads_own ? look_at_own_memory() : rank_.take_turn();
}

Task Window::access(const event::OneSided& call, Place target, RequestId& request) {
    using Way = AccessKind;
    const bool ordered = is_ordered(call);
    co_await prepare(call);
    is_prepared_ = false;
    const bool copied_at_once = call.way == Way::write && rank_.mpi().is_eager(call.written);
    Traffic& traffic = traffic_[target];
    traffic.holds_buffers |= !copied_at_once;
    traffic.has_read |= call.way != Way::write;
    traffic.has_long_read |= !rank_.mpi().is_eager(call.read);

    const bool blocks = call.way == Way::exchange && !call.has_slot;
    request = blocks || call.has_slot ? rank_.start() : no_request;
    rank_.timeline().count_message(call.written + call.read);
    rank_.post(post::Access{.request = copied_at_once ? no_request : request,
                            .target = call.target,
                            .window = id_,
                            .kind = call.way,
                            .ordered = ordered,
                            .written = call.written,
                            .read = call.read,
                            .sequence = rank_.timeline().next_sequence()});
    if (blocks) {
        co_await rank_.wait_and_free(request);
    } else if (call.has_slot && copied_at_once) {
        rank_.complete_at_once(request);
    }
}

Task Window::synchronize_all(bool frees) {
    if (!traffic_.empty()) {
        co_await drain(all_targets);
        traffic_.clear();
    }
    co_await meet(rank_, context_.membership, {.for_real_call = frees});
}

Task Window::expose(const event::OneSided& call) {
    for (const Place origin : places_of(call.group)) {
        exposed_.push_back(receive_signal(origin, window_completed_tag));
        if (!call.no_check) {
            send_signal(origin, window_posted_tag, post::SendMode::control);
        }
    }
    return {};
}

Task Window::start(const event::OneSided& call) {
    started_ = places_of(call.group);
    Requests posts;
    for (std::size_t next = 0; next < started_->size() && !call.no_check; ++next) {
        posts.push_back(receive_signal((*started_)[next], window_posted_tag));
    }
    return wait_and_free_all(std::move(posts));
}

Task Window::complete() {
    if (!started_) {
        rank_.refuse("completes an epoch that it has not started");
    }
    const std::vector<Place> targets = *std::exchange(started_, std::nullopt);
    for (const Place target : targets) {
        if (traffic_.contains(target) && traffic_[target].has_read) {
            co_await drain(target);
        }
        send_signal(target, window_completed_tag, post::SendMode::after_writes);
    }
    for (const auto& issued : traffic_) {
        if (issued.second.holds_buffers) {
            co_await drain(issued.first);
        }
    }
    traffic_.clear();
}

Task Window::end_exposure(const event::OneSided& call) {
    if (call.call == WindowCall::test) {
        const Awaited awaited{.requests = exposed_};
        const PollLoop loop{"MPI_Win_test", call.loop, id_at<PollSite>(index_of(id_) + 1)};
        co_await rank_.poll_until_due(awaited, loop);
    }
    Task waiting = wait_and_free_all(std::exchange(exposed_, {}));
    co_await waiting;
}

Task Window::lock(const event::OneSided& call, Place target) {
    locks_[target] = {.call = call.call,
                      .window = id_,
                      .target = call.target,
                      .exclusive = call.exclusive,
                      .no_check = call.no_check};
    fenced_ = false;
    if (call.no_check) {
        co_return;
    }
    Requests grants;
    for (const Place member : targets_named(target)) {
        grants.push_back(rank_.start());
        rank_.post(post::Lock{grants.back(), rank_at(member), id_, call.exclusive,
                              rank_.timeline().next_sequence()});
    }
    co_await wait_and_free_all(grants);
    co_await see_writes_if_among(target);
}

Task Window::unlock(Place target) {
    if (!locks_.contains(target)) {
        rank_.refuse("unlocks a window that it has not locked");
    }
    if (locks_.extract(target).mapped().no_check) {
        co_await flush(target);
        co_return;
    }
    const Instant since = rank_.timeline().now();
    Requests answers;
    for (const Place member : targets_named(target)) {
        answers.push_back(start_flush(member, true));
    }
    co_await wait_and_free_all(answers);
    cost_at_least_a_poll(since);
}

Task Window::flush(Place target) {
    const Instant since = rank_.timeline().now();
    Requests answers;
    if (target != all_targets) {
        answers.push_back(start_flush(target, false));
    }
    while (target == all_targets && !traffic_.empty()) {
        answers.push_back(start_flush(traffic_.begin()->first, false));
    }
    co_await wait_and_free_all(answers);
    cost_at_least_a_poll(since);
    co_await see_writes_if_among(target);
}

Task Window::flush_local(Place target) {
    const Instant since = rank_.timeline().now();
    for (auto& issued : traffic_) {
        if ((target == all_targets || target == issued.first) && issued.second.holds_buffers) {
            co_await drain(issued.first);
            issued.second = {};
        }
    }
    cost_at_least_a_poll(since);
}

Task Window::sync() {
    if (rank_.has_background_work()) {
        co_await rank_.settle();
    }
    rank_.fail_poll();
    co_await look_at_own_memory();
}

Window::Place Window::place_of(Rank rank) const {
    const std::optional<Place> place = context_.group->place_of(rank);
    if (!place) {
        rank_.refuse("names a rank that is not in its window");
    }
    return *place;
}

Rank Window::rank_at(Place place) const {
    return place == all_targets ? any_source : (*context_.group->members)[place];
}

std::vector<Window::Place> Window::places_of(std::span<const MemberRun> group) const {
    const Group* const named = rank_.job().groups.find(group);
    if (named == nullptr && !group.empty()) {
        rank_.refuse("names a group that cannot exist");
    }
    std::vector<Place> places;
    for (std::size_t next = 0; named != nullptr && next < named->members->size(); ++next) {
        places.push_back(place_of((*named->members)[next]));
    }
    return places;
}

std::vector<Window::Place> Window::targets_named(Place target) const {
    return target == all_targets ? places_of(context_.group->runs) : std::vector{target};
}

Task Window::wait_and_free_all(Requests requests) {
    const Awaited awaited{.requests = requests};
    co_await rank_.wait_for_all(awaited);
    for (const RequestId id : requests) {
        rank_.free(id);
    }
}

Task Window::look_at_own_memory() {
    co_await rank_.take_turn();
    const std::uint64_t issued = rank_.ordered_writes();
    if (std::exchange(writes_awaited_, issued) != issued) {
        const RequestId id = rank_.start();
        rank_.post(post::AwaitWrites{id, id_});
        co_await rank_.wait_and_free(id);
        co_await rank_.take_turn();
    }
}

Task Window::see_writes_if_among(Place target) {
    if (target == context_.membership.place) {
        return look_at_own_memory();
    }
    return target == all_targets ? rank_.take_turn() : Task{};
}

Task Window::drain(Place target) {
    const RequestId id = rank_.start();
    rank_.post(post::Drain{id, rank_at(target), id_});
    return rank_.wait_and_free(id);
}

void Window::cost_at_least_a_poll(Instant since) {
    if (rank_.timeline().now() == since) {
        rank_.fail_poll();
    }
}

void Window::send_signal(Place member, Tag tag, post::SendMode mode) {
    rank_.post(post::Send{.request = no_request,
                          .destination = rank_at(member),
                          .context = id_,
                          .tag = tag,
                          .mode = mode,
                          .sequence = rank_.timeline().next_sequence()});
}

RequestId Window::receive_signal(Place member, Tag tag) {
    const RequestId id = rank_.start();
    rank_.post(post::Receive{id, {id_, rank_at(member), tag}});
    return id;
}

RequestId Window::start_flush(Place target, bool unlocks) {
    using Unlock = post::Flush::Unlock;
    const auto traffic = traffic_.extract(target);
    const Unlock when =
        traffic && traffic.mapped().has_long_read ? Unlock::with_answer : Unlock::on_request;
    const RequestId id = rank_.start();
    rank_.post(post::Flush{id, rank_at(target), id_, unlocks ? when : Unlock::no,
                           rank_.timeline().next_sequence()});
    return id;
}

} // namespace vtime::replaying
