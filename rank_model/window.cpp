#include "rank_model/window.hpp"

#include <numeric>

namespace vtime {

const Window::Lock* Window::lock_on(Place target) const {
    const auto lock = locks_.find(locks_.contains(all_targets) ? all_targets : target);
    return lock != locks_.end() ? &lock->second : nullptr;
}

Task Window::wait_to_access(const Access& access) {
    if (!is_ordered(access)) {
        return {};
    }
    const bool reads_own = access.target == group_.place && access.kind != AccessKind::write;
    return reads_own ? look_at_own_memory() : model_.take_turn();
}

Task Window::access(const Access& access, RequestId request) {
    const bool copied_at_once =
        access.kind == AccessKind::write && model_.mpi().is_eager(access.written);
    Traffic& traffic = traffic_[access.target];
    traffic.holds_buffers |= !copied_at_once;
    traffic.has_read |= access.kind != AccessKind::write;
    traffic.has_long_read |= !model_.mpi().is_eager(access.read);

    const bool blocks = access.kind == AccessKind::exchange && !access.has_request;
    if (access.has_request) {
        model_.requests().start(request, {});
    } else {
        request = blocks ? model_.start() : no_request;
    }
    model_.timeline().count_message(access.written + access.read);
    model_.post(post::Access{.request = copied_at_once ? no_request : request,
                             .target = rank_at(access.target),
                             .window = id_,
                             .kind = access.kind,
                             .ordered = is_ordered(access),
                             .written = access.written,
                             .read = access.read,
                             .sequence = model_.timeline().next_sequence()});
    if (access.has_request && copied_at_once) {
        model_.complete_at_once(request);
    }
    return blocks ? model_.wait_and_free(request) : Task{};
}

Task Window::finish_accesses() {
    return std::exchange(traffic_, {}).empty() ? Task{} : drain(all_targets);
}

Task Window::fence(bool opens_epoch) {
    fenced_ = opens_epoch;
    co_await finish_accesses();
    co_await barrier(model_, group_);
}

Task Window::prepare_to_free() {
    co_await finish_accesses();
    co_await barrier_before_real_call(model_, group_);
}

void Window::expose(std::span<const Place> origins, bool no_check) {
    exposed_.emplace();
    for (const Place origin : origins) {
        exposed_->push_back(receive_signal(origin, window_completed_tag));
        if (!no_check) {
            send_signal(origin, window_posted_tag, post::SendMode::control);
        }
    }
}

Task Window::start(std::vector<Place> targets, bool no_check) {
    Requests posts;
    for (std::size_t next = 0; next < targets.size() && !no_check; ++next) {
        posts.push_back(receive_signal(targets[next], window_posted_tag));
    }
    started_ = std::move(targets);
    return model_.wait_and_free_all(std::move(posts));
}

Task Window::complete() {
    const std::vector<Place> targets = *std::exchange(started_, std::nullopt);
    // The message can follow writes down the wire, but it must wait here for reads.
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

Task Window::wait() {
    return model_.wait_and_free_all(std::exchange(exposed_, std::nullopt).value_or(Requests{}));
}

Task Window::lock(Lock lock) {
    locks_[lock.target] = lock;
    fenced_ = false;
    if (lock.no_check) {
        co_return;
    }
    Requests grants;
    for (const Place member : targets_named(lock.target)) {
        grants.push_back(model_.start());
        model_.post(post::Lock{grants.back(), rank_at(member), id_, lock.exclusive,
                               model_.timeline().next_sequence()});
    }
    co_await model_.wait_and_free_all(grants);
    // The rank may now load from its own window, and must see all that was issued before.
    co_await see_writes_if_among(lock.target);
}

Task Window::unlock(Place target) {
    if (locks_.extract(target).mapped().no_check) {
        co_await flush(target);
        co_return;
    }
    const Instant since = model_.timeline().now();
    Requests answers;
    for (const Place member : targets_named(target)) {
        answers.push_back(start_flush(member, true));
    }
    co_await model_.wait_and_free_all(answers);
    cost_at_least_a_poll(since);
}

Task Window::flush(Place target) {
    const Instant since = model_.timeline().now();
    Requests answers;
    if (target != all_targets) {
        answers.push_back(start_flush(target, false));
    }
    while (target == all_targets && !traffic_.empty()) {
        answers.push_back(start_flush(traffic_.begin()->first, false));
    }
    co_await model_.wait_and_free_all(answers);
    cost_at_least_a_poll(since);
    // Programs use a flush to look for others' writes, too.
    co_await see_writes_if_among(target);
}

Task Window::flush_local(Place target) {
    const Instant since = model_.timeline().now();
    for (auto& issued : traffic_) {
        if ((target == all_targets || target == issued.first) && issued.second.holds_buffers) {
            co_await drain(issued.first);
            issued.second = {};
        }
    }
    cost_at_least_a_poll(since);
}

Task Window::sync() {
    if (model_.requests().has_background_work()) {
        co_await model_.settle();
    }
    model_.fail_poll();
    co_await look_at_own_memory();
}

std::vector<Window::Place> Window::targets_named(Place target) const {
    std::vector<Place> targets(target == all_targets ? group_.members : 1);
    std::iota(targets.begin(), targets.end(), target == all_targets ? 0 : target);
    return targets;
}

// Writes are in the memory from their issue time. A rank that may now see them waits until they
// have arrived, or a flag in a window would cross the network for free.
Task Window::look_at_own_memory() {
    co_await model_.take_turn();
    const std::uint64_t issued = model_.ordered_writes();
    if (std::exchange(writes_awaited_, issued) != issued) {
        const RequestId id = model_.start();
        model_.post(post::AwaitWrites{id, id_});
        co_await model_.wait_and_free(id);
        co_await model_.take_turn();
    }
}

Task Window::see_writes_if_among(Place target) {
    if (target == group_.place) {
        return look_at_own_memory();
    }
    return target == all_targets ? model_.take_turn() : Task{};
}

Task Window::drain(Place target) {
    const RequestId id = model_.start();
    model_.post(post::Drain{id, rank_at(target), id_});
    return model_.wait_and_free(id);
}

// A call on the rank's own window takes no latency. It costs a poll, so that spin loops end.
void Window::cost_at_least_a_poll(Instant since) {
    if (model_.timeline().now() == since) {
        model_.fail_poll();
    }
}

void Window::send_signal(Place member, Tag tag, post::SendMode mode) {
    model_.post(post::Send{.request = no_request,
                           .destination = rank_at(member),
                           .context = id_,
                           .tag = tag,
                           .mode = mode,
                           .sequence = model_.timeline().next_sequence()});
}

RequestId Window::receive_signal(Place member, Tag tag) {
    const RequestId id = model_.start();
    model_.post(post::Receive{id, {id_, rank_at(member), tag}});
    return id;
}

RequestId Window::start_flush(Place target, bool unlocks) {
    using Unlock = post::Flush::Unlock;
    const auto traffic = traffic_.extract(target);
    // A long read is still leaving the window when the request arrives, so it keeps the lock.
    const Unlock when =
        traffic && traffic.mapped().has_long_read ? Unlock::with_answer : Unlock::on_request;
    const RequestId id = model_.start();
    model_.post(post::Flush{id, rank_at(target), id_, unlocks ? when : Unlock::no,
                            model_.timeline().next_sequence()});
    return id;
}

} // namespace vtime
