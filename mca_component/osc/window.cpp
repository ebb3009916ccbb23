#include "mca_component/osc/window.hpp"

#include "mca_component/coll/barriers.hpp"
#include "mca_component/pml/point_to_point.hpp"
#include "mca_component/pml/waiting.hpp"

#include <numeric>

namespace vtime {
namespace {

using Way = AccessKind;

Request& start_request(LiveRank& live, ompi_communicator_t* comm) {
    Request& request = create_request(live, Request::Kind::one_sided, {}, 0, 0, comm);
    live.start(request);
    return request;
}

void wait_and_free_all(LiveRank& live, std::span<ompi_request_t* const> handles) {
    wait_for_all(live, handles);
    for (ompi_request_t* const handle : handles) {
        live.free(*Request::from(handle));
    }
}

// A call on the rank's own window takes no latency. It costs a poll, so that spin loops end.
void cost_at_least_a_poll(LiveRank& live, Instant since) {
    if (live.timeline().now() == since) {
        live.fail_poll();
    }
}

} // namespace

int Window::access(LiveRank& live, const Access& access, const std::function<int()>& do_really) {
    const bool passive = is_locked(access.target) || !(fenced_ || started_);
    // Open MPI does not check epochs on a shared window, and programs rely on it.
    if (passive && !is_locked(access.target) && handle_->w_flavor != MPI_WIN_FLAVOR_SHARED) {
        return OMPI_ERR_RMA_SYNC;
    }
    const bool ordered = passive || access.atomic || access.request != nullptr;
    const bool is_own = access.target == ompi_comm_rank(comm_);
    if (ordered && is_own && access.kind != Way::write) {
        look_at_own_memory(live);
    } else if (ordered) {
        live.take_turn();
    }
    int error = OMPI_SUCCESS;
    {
        const LiveRank::RealCall real{live, world_rank(access.target)};
        error = do_really();
    }
    if (error != OMPI_SUCCESS) {
        return error;
    }
    const bool copied_at_once = access.kind == Way::write && live.mpi().is_eager(access.written);
    Traffic& traffic = traffic_[access.target];
    traffic.really_unflushed = true;
    traffic.holds_buffers |= !copied_at_once;
    traffic.has_read |= access.kind != Way::write;
    traffic.has_long_read |= !live.mpi().is_eager(access.read);
    if (ordered) {
        error = really_flush(live, access.target);
    }

    const bool blocks = access.kind == Way::exchange && access.request == nullptr;
    Request* const request =
        blocks || access.request != nullptr ? &start_request(live, comm_) : nullptr;
    live.timeline().count_message(access.written + access.read);
    live.post(
        post::Access{.request = request == nullptr || copied_at_once ? no_request : request->id,
                     .target = world_rank(access.target),
                     .window = context_of(comm_),
                     .kind = access.kind,
                     .ordered = ordered,
                     .written = access.written,
                     .read = access.read,
                     .sequence = live.timeline().next_sequence()});
    if (blocks) {
        wait_and_free(live, *request, nullptr);
    } else if (request != nullptr) {
        *access.request = &request->ompi;
        if (copied_at_once) {
            live.complete_at_once(*request);
        }
    }
    return error;
}

int Window::finish_accesses(LiveRank& live) {
    const int error = really_flush_all(live);
    if (!traffic_.empty()) {
        drain(live, all_targets);
        traffic_.clear();
    }
    return error;
}

int Window::prepare_to_free(LiveRank& live) {
    const int error = finish_accesses(live);
    meet_for_real_call(live, comm_);
    return error;
}

int Window::fence(LiveRank& live, int assertions) {
    if (!locks_.empty() && handle_->w_flavor != MPI_WIN_FLAVOR_SHARED) {
        return OMPI_ERR_RMA_SYNC;
    }
    fenced_ = (assertions & MPI_MODE_NOSUCCEED) == 0;
    const int error = finish_accesses(live);
    virtual_barrier(live, comm_);
    return error;
}

int Window::post(LiveRank& live, ompi_group_t* origins, int assertions) {
    if (exposed_) {
        return OMPI_ERR_RMA_SYNC;
    }
    exposed_.emplace();
    for (const int origin : members_of(origins)) {
        exposed_->push_back(receive_signal(live, origin, window_completed_tag));
        if ((assertions & MPI_MODE_NOCHECK) == 0) {
            send_signal(live, origin, window_posted_tag, post::SendMode::control);
        }
    }
    return OMPI_SUCCESS;
}

int Window::start(LiveRank& live, ompi_group_t* targets, int assertions) {
    if (started_ || !locks_.empty()) {
        return OMPI_ERR_RMA_SYNC;
    }
    started_ = members_of(targets);
    Handles posts;
    if ((assertions & MPI_MODE_NOCHECK) == 0) {
        for (const int target : *started_) {
            posts.push_back(receive_signal(live, target, window_posted_tag));
        }
    }
    wait_and_free_all(live, posts);
    return OMPI_SUCCESS;
}

int Window::complete(LiveRank& live) {
    if (!started_) {
        return OMPI_ERR_RMA_SYNC;
    }
    const int error = really_flush_all(live);
    const std::vector<int> targets = *std::exchange(started_, std::nullopt);
    // The message can follow writes down the wire, but it must wait here for reads.
    for (const int target : targets) {
        if (const auto traffic = traffic_.find(target);
            traffic != traffic_.end() && traffic->second.has_read) {
            drain(live, target);
        }
        send_signal(live, target, window_completed_tag, post::SendMode::after_writes);
    }
    for (const auto& [target, traffic] : std::exchange(traffic_, {})) {
        if (traffic.holds_buffers) {
            drain(live, target);
        }
    }
    return error;
}

int Window::wait(LiveRank& live) {
    if (!exposed_) {
        return OMPI_ERR_RMA_SYNC;
    }
    wait_and_free_all(live, *std::exchange(exposed_, std::nullopt));
    return OMPI_SUCCESS;
}

int Window::test(LiveRank& live, int* done) {
    if (!exposed_) {
        return OMPI_ERR_RMA_SYNC;
    }
    *done = poll_all(live, *exposed_) ? 1 : 0;
    return *done != 0 ? wait(live) : OMPI_SUCCESS;
}

int Window::lock(LiveRank& live, int target, bool exclusive, int assertions) {
    if (started_ || (target == all_targets ? !locks_.empty() : is_locked(target))) {
        return OMPI_ERR_RMA_SYNC;
    }
    const bool asks = (assertions & MPI_MODE_NOCHECK) == 0;
    locks_[target] = asks;
    fenced_ = false;
    if (!asks) {
        return OMPI_SUCCESS;
    }
    Handles grants;
    for (const int member : targets_named(target)) {
        Request& request = start_request(live, comm_);
        live.post(post::Lock{request.id, world_rank(member), context_of(comm_), exclusive,
                             live.timeline().next_sequence()});
        grants.push_back(&request.ompi);
    }
    wait_and_free_all(live, grants);
    // The rank may now load from its own window, and must see all that was issued before.
    see_writes_if_among(live, target);
    return OMPI_SUCCESS;
}

void Window::see_writes_if_among(LiveRank& live, int target) {
    if (target == ompi_comm_rank(comm_)) {
        look_at_own_memory(live);
    } else if (target == all_targets) {
        live.take_turn();
    }
}

int Window::unlock(LiveRank& live, int target) {
    const auto lock = locks_.extract(target);
    if (!lock) {
        return OMPI_ERR_RMA_SYNC;
    }
    if (!lock.mapped()) {
        return flush(live, target);
    }
    const Instant since = live.timeline().now();
    Handles answers;
    for (const int member : targets_named(target)) {
        answers.push_back(start_flush(live, member, true));
    }
    wait_and_free_all(live, answers);
    cost_at_least_a_poll(live, since);
    return OMPI_SUCCESS;
}

int Window::flush(LiveRank& live, int target) {
    const Instant since = live.timeline().now();
    const int error = really_flush_all(live);
    Handles answers;
    if (target != all_targets) {
        answers.push_back(start_flush(live, target, false));
    }
    while (target == all_targets && !traffic_.empty()) {
        answers.push_back(start_flush(live, traffic_.begin()->first, false));
    }
    wait_and_free_all(live, answers);
    cost_at_least_a_poll(live, since);
    // Programs use a flush to look for others' writes, too.
    see_writes_if_among(live, target);
    return error;
}

int Window::flush_local(LiveRank& live, int target) {
    const Instant since = live.timeline().now();
    const int error = really_flush_all(live);
    for (auto& [member, traffic] : traffic_) {
        if ((target == all_targets || target == member) && traffic.holds_buffers) {
            drain(live, member);
            traffic = {};
        }
    }
    cost_at_least_a_poll(live, since);
    return error;
}

int Window::sync(LiveRank& live) {
    if (live.has_background_work()) {
        live.settle();
    }
    live.fail_poll();
    look_at_own_memory(live);
    const LiveRank::RealCall real{live};
    return real_.osc_sync(handle_);
}

bool Window::is_locked(int target) const {
    return locks_.contains(all_targets) || locks_.contains(target);
}

std::vector<int> Window::members_of(ompi_group_t* group) const {
    std::vector<int> places(static_cast<std::size_t>(ompi_group_size(group)));
    std::iota(places.begin(), places.end(), 0);
    std::vector<int> members(places.size());
    ompi_group_translate_ranks(group, ompi_group_size(group), places.data(), comm_->c_local_group,
                               members.data());
    if (std::find(members.begin(), members.end(), MPI_UNDEFINED) != members.end()) {
        throw std::runtime_error{"the group of MPI_Win_post or MPI_Win_start has a rank that is "
                                 "not in the window"};
    }
    return members;
}

std::vector<int> Window::targets_named(int target) const {
    return target == all_targets ? members_of(comm_->c_local_group) : std::vector{target};
}

int Window::really_flush(LiveRank& live, int target) {
    if (!std::exchange(traffic_[target].really_unflushed, false)) {
        return OMPI_SUCCESS;
    }
    const LiveRank::RealCall real{live, world_rank(target)};
    return real_.osc_flush(target, handle_);
}

int Window::really_flush_all(LiveRank& live) {
    int first_error = OMPI_SUCCESS;
    for (const auto& [target, traffic] : traffic_) {
        const int error = really_flush(live, target);
        first_error = first_error != OMPI_SUCCESS ? first_error : error;
    }
    return first_error;
}

// Writes are in the memory from their issue time. A rank that may now see them waits until they
// have arrived, or a flag in a window would cross the network for free.
void Window::look_at_own_memory(LiveRank& live) {
    live.take_turn();
    const std::uint64_t issued = live.ordered_writes();
    if (std::exchange(writes_awaited_, issued) != issued) {
        Request& request = start_request(live, comm_);
        live.post(post::AwaitWrites{request.id, context_of(comm_)});
        wait_and_free(live, request, nullptr);
        live.take_turn();
    }
}

void Window::drain(LiveRank& live, int target) {
    Request& request = start_request(live, comm_);
    live.post(post::Drain{request.id, target == all_targets ? any_source : world_rank(target),
                          context_of(comm_)});
    wait_and_free(live, request, nullptr);
}

void Window::send_signal(LiveRank& live, int member, Tag tag, post::SendMode mode) {
    live.post(post::Send{.destination = world_rank(member),
                         .context = context_of(comm_),
                         .tag = tag,
                         .mode = mode,
                         .sequence = live.timeline().next_sequence()});
}

ompi_request_t* Window::receive_signal(LiveRank& live, int member, Tag tag) {
    Request& request = start_request(live, comm_);
    live.post(post::Receive{request.id, {context_of(comm_), world_rank(member), tag}});
    return &request.ompi;
}

ompi_request_t* Window::start_flush(LiveRank& live, int target, bool unlocks) {
    using Unlock = post::Flush::Unlock;
    const auto traffic = traffic_.extract(target);
    // A long read is still leaving the window when the request arrives, so it keeps the lock.
    const Unlock when =
        traffic && traffic.mapped().has_long_read ? Unlock::with_answer : Unlock::on_request;
    Request& request = start_request(live, comm_);
    live.post(post::Flush{request.id, world_rank(target), context_of(comm_),
                          unlocks ? when : Unlock::no, live.timeline().next_sequence()});
    return &request.ompi;
}

} // namespace vtime
