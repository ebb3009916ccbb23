// The real side of a window, whose virtual time is in rank_model/window.hpp.
//
// All synchronisation is virtual. The real window stays in one passive epoch from its creation to
// its end, so no real lock, fence or post can wait for a rank that is held in virtual time. An
// ordered access is done and really flushed at its issue time. Any other is flushed only when the
// rank next synchronises.
#pragma once

#include "mca_component/live_rank.hpp"
#include "rank_model/window.hpp"

#include <set>

namespace vtime {

class LiveWindow {
public:
    // `comm` is an untimed duplicate of the window's communicator, which names it for the engine.
    // `live` must outlive the window's calls.
    LiveWindow(LiveRank& live, ompi_win_t* handle, ompi_communicator_t* comm);

    [[nodiscard]] const ompi_osc_base_module_t& real() const { return real_; }
    [[nodiscard]] ompi_communicator_t* comm() const { return comm_; }

    // Each returns an Open MPI status. `do_really` starts the real operation, and `request` is for
    // the request-based calls.
    int access(const Window::Access& access, ompi_request_t** request,
               const std::function<int()>& do_really);
    int fence(int assertions);

    int post(ompi_group_t* origins, int assertions);
    int start(ompi_group_t* targets, int assertions);
    int complete();
    int wait();
    int test(int* done);

    int lock(Window::Place target, bool exclusive, int assertions);
    int unlock(Window::Place target);
    int flush(Window::Place target);
    int flush_local(Window::Place target);
    int sync();

    int prepare_to_free();

private:
    [[nodiscard]] std::vector<Window::Place> places_of(ompi_group_t* group) const;
    int really_flush(Window::Place target);
    // Then runs what `synchronize` returns.
    template <class Synchronize> int really_flush_all_and(Synchronize synchronize);

    LiveRank& live_;
    ompi_win_t* handle_;
    ompi_osc_base_module_t real_;
    ompi_communicator_t* comm_;
    Window window_;
    std::set<Window::Place> unflushed_;
};

} // namespace vtime
