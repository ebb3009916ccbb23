#include "mca_component/osc/window.hpp"

#include "mca_component/pml/point_to_point.hpp"

#include <numeric>

namespace vtime {
namespace {

std::shared_ptr<std::vector<Rank>> world_ranks_of(ompi_communicator_t* comm) {
    auto ranks = std::make_shared<std::vector<Rank>>();
    for (int member = 0; member < ompi_comm_size(comm); ++member) {
        ranks->push_back(world_rank_of(comm, member));
    }
    return ranks;
}

bool has_no_check(int assertions) {
    return (assertions & MPI_MODE_NOCHECK) != 0;
}

} // namespace

LiveWindow::LiveWindow(LiveRank& live, ompi_win_t* handle, ompi_communicator_t* comm)
    : live_{live}, handle_{handle}, real_{*handle->w_osc_module}, comm_{comm},
      window_{live.model(), context_of(comm), barrier_group_of(comm), world_ranks_of(comm)} {}

int LiveWindow::access(const Window::Access& access, ompi_request_t** request,
                       const std::function<int()>& do_really) {
    // Open MPI does not check epochs on a shared window, and programs rely on it.
    if (window_.is_passive(access.target) && window_.lock_on(access.target) == nullptr &&
        handle_->w_flavor != MPI_WIN_FLAVOR_SHARED) {
        return OMPI_ERR_RMA_SYNC;
    }
    run_to_end(window_.wait_to_access(access));
    int error = OMPI_SUCCESS;
    {
        const LiveRank::RealCall real{live_, window_.rank_at(access.target)};
        error = do_really();
    }
    if (error != OMPI_SUCCESS) {
        return error;
    }
    if (window_.is_ordered(access)) {
        error = really_flush(access.target);
    } else {
        unflushed_.insert(access.target);
    }
    if (request == nullptr) {
        run_to_end(window_.access(access, no_request));
        return error;
    }
    Request& made = create_request(live_, Request::Kind::one_sided, {}, 0, 0, comm_);
    live_.start(made, [&] { run_to_end(window_.access(access, made.id)); });
    *request = &made.ompi;
    return error;
}

int LiveWindow::really_flush(Window::Place target) {
    unflushed_.erase(target);
    const LiveRank::RealCall real{live_, window_.rank_at(target)};
    return real_.osc_flush(static_cast<int>(target), handle_);
}

template <class Synchronize> int LiveWindow::really_flush_all_and(Synchronize synchronize) {
    int first_error = OMPI_SUCCESS;
    while (!unflushed_.empty()) {
        const int error = really_flush(*unflushed_.begin());
        first_error = first_error != OMPI_SUCCESS ? first_error : error;
    }
    run_to_end(synchronize());
    return first_error;
}

int LiveWindow::prepare_to_free() {
    return really_flush_all_and([this] { return window_.prepare_to_free(); });
}

int LiveWindow::fence(int assertions) {
    if (window_.has_locks() && handle_->w_flavor != MPI_WIN_FLAVOR_SHARED) {
        return OMPI_ERR_RMA_SYNC;
    }
    return really_flush_all_and(
        [&] { return window_.fence((assertions & MPI_MODE_NOSUCCEED) == 0); });
}

int LiveWindow::post(ompi_group_t* origins, int assertions) {
    if (window_.is_exposed()) {
        return OMPI_ERR_RMA_SYNC;
    }
    window_.expose(places_of(origins), has_no_check(assertions));
    return OMPI_SUCCESS;
}

int LiveWindow::start(ompi_group_t* targets, int assertions) {
    if (window_.is_started() || window_.has_locks()) {
        return OMPI_ERR_RMA_SYNC;
    }
    run_to_end(window_.start(places_of(targets), has_no_check(assertions)));
    return OMPI_SUCCESS;
}

int LiveWindow::complete() {
    return window_.is_started() ? really_flush_all_and([this] { return window_.complete(); })
                                : OMPI_ERR_RMA_SYNC;
}

int LiveWindow::wait() {
    if (!window_.is_exposed()) {
        return OMPI_ERR_RMA_SYNC;
    }
    run_to_end(window_.wait());
    return OMPI_SUCCESS;
}

int LiveWindow::test(int* done) {
    if (!window_.is_exposed()) {
        return OMPI_ERR_RMA_SYNC;
    }
    const Awaited awaited = window_.exposure();
    run_to_end(live_.model().poll(awaited));
    *done = live_.model().test(awaited) ? 1 : 0;
    return *done != 0 ? wait() : OMPI_SUCCESS;
}

int LiveWindow::lock(Window::Place target, bool exclusive, int assertions) {
    if (window_.is_started() ||
        (target == Window::all_targets ? window_.has_locks()
                                       : window_.lock_on(target) != nullptr)) {
        return OMPI_ERR_RMA_SYNC;
    }
    run_to_end(window_.lock({target, exclusive, has_no_check(assertions)}));
    return OMPI_SUCCESS;
}

int LiveWindow::unlock(Window::Place target) {
    return window_.has_lock(target) ? really_flush_all_and([&] { return window_.unlock(target); })
                                    : OMPI_ERR_RMA_SYNC;
}

int LiveWindow::flush(Window::Place target) {
    return really_flush_all_and([&] { return window_.flush(target); });
}

int LiveWindow::flush_local(Window::Place target) {
    return really_flush_all_and([&] { return window_.flush_local(target); });
}

int LiveWindow::sync() {
    run_to_end(window_.sync());
    const LiveRank::RealCall real{live_};
    return real_.osc_sync(handle_);
}

std::vector<Window::Place> LiveWindow::places_of(ompi_group_t* group) const {
    std::vector<int> in_group(static_cast<std::size_t>(ompi_group_size(group)));
    std::iota(in_group.begin(), in_group.end(), 0);
    std::vector<int> places(in_group.size());
    ompi_group_translate_ranks(group, ompi_group_size(group), in_group.data(), comm_->c_local_group,
                               places.data());
    if (std::find(places.begin(), places.end(), MPI_UNDEFINED) != places.end()) {
        throw std::runtime_error{"the group of MPI_Win_post or MPI_Win_start has a rank that is "
                                 "not in the window"};
    }
    return {places.begin(), places.end()};
}

} // namespace vtime
