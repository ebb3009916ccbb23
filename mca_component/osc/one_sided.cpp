#include "mca_component/osc/one_sided.hpp"

#include "mca_component/compat/guarded.hpp"
#include "mca_component/compat/interfaces.hpp"
#include "mca_component/mpi_call.hpp"
#include "mca_component/osc/accesses.hpp"
#include "mca_component/osc/window.hpp"
#include "mca_component/solo/unservable.hpp"

#include <fmt/format.h>

#include <cstring>
#include <limits>
#include <unordered_map>

namespace vtime {
namespace {

using Module = ompi_osc_base_module_t;

std::unordered_map<ompi_win_t*, LiveWindow> windows;

// Runs a member of LiveWindow, and names the call in case it deadlocks.
template <auto member, class... Arguments>
int call(std::string_view name, ompi_win_t* handle, Arguments... arguments) {
    if (LiveRank::active() == nullptr) {
        return OMPI_ERR_RMA_SYNC;
    }
    const LiveRank::Entry live;
    auto& label = live->slot().call;
    label.at(name.copy(label.data(), label.size() - 1)) = '\0';
    const int error = (windows.at(handle).*member)(arguments...);
    label[0] = '\0';
    // Others' stores to the window may have been made by their own processors.
    std::atomic_thread_fence(std::memory_order_seq_cst);
    return error;
}

// No other rank's access can come between the get and the put. Open MPI 4.1's own compare-and-swap
// crashes over shared memory.
int really_compare_and_swap(const void* from, const void* expected, void* into,
                            ompi_datatype_t* type, int target, std::ptrdiff_t offset,
                            ompi_win_t* handle) {
    const Module& real = windows.at(handle).real();
    std::vector<std::byte> found(type->super.size);
    int error = real.osc_get(found.data(), 1, type, target, offset, 1, type, handle);
    error = error != OMPI_SUCCESS ? error : real.osc_flush(target, handle);
    if (error == OMPI_SUCCESS && std::memcmp(found.data(), expected, found.size()) == 0) {
        real.osc_put(from, 1, type, target, offset, 1, type, handle);
        error = real.osc_flush(target, handle);
    }
    std::memcpy(into, found.data(), found.size());
    return error;
}

struct TimedAccesses {
    // The request-based calls really use the plain ones, since every access is flushed at once.
    template <auto entry, auto /*twin*/>
    static int access(ompi_win_t* handle, const AccessCall& what, auto... arguments) {
        const auto do_really = [&] {
            return (windows.at(handle).real().*entry)(arguments..., handle);
        };
        const Window::Access access{what.kind,    static_cast<Window::Place>(what.target),
                                    what.written, what.read,
                                    what.atomic,  what.request != nullptr};
        return call<&LiveWindow::access>("", handle, access, what.request, std::cref(do_really));
    }
};

int fence(int assertions, ompi_win_t* handle) {
    return call<&LiveWindow::fence>("MPI_Win_fence", handle, assertions);
}

int post_window(ompi_group_t* group, int assertions, ompi_win_t* handle) {
    return call<&LiveWindow::post>("", handle, group, assertions);
}

int start(ompi_group_t* targets, int assertions, ompi_win_t* handle) {
    return call<&LiveWindow::start>("MPI_Win_start", handle, targets, assertions);
}

int wait(ompi_win_t* handle) {
    return call<&LiveWindow::wait>("MPI_Win_wait", handle);
}

int lock(int type, int target, int assertions, ompi_win_t* handle) {
    return call<&LiveWindow::lock>("MPI_Win_lock", handle, static_cast<Window::Place>(target),
                                   type == MPI_LOCK_EXCLUSIVE, assertions);
}

int lock_all(int assertions, ompi_win_t* handle) {
    return call<&LiveWindow::lock>("MPI_Win_lock_all", handle, Window::all_targets, false,
                                   assertions);
}

int test(ompi_win_t* handle, int* done) {
    return call<&LiveWindow::test>("", handle, done);
}

template <auto member> int on_window(ompi_win_t* handle) {
    return call<member>("", handle);
}

template <auto member> int on_target(int target, ompi_win_t* handle) {
    // Open MPI does not check the target of a flush.
    if (target < 0 || target >= ompi_group_size(handle->w_group)) {
        return target == MPI_PROC_NULL ? OMPI_SUCCESS : MPI_ERR_RANK;
    }
    return call<member>("", handle, static_cast<Window::Place>(target));
}

template <auto member> int on_all_targets(ompi_win_t* handle) {
    return call<member>("", handle, Window::all_targets);
}

int really_free(ompi_win_t* handle) {
    const auto entry = windows.extract(handle);
    ompi_communicator_t* comm = entry.mapped().comm();
    entry.mapped().real().osc_unlock_all(handle);
    const int error = entry.mapped().real().osc_free(handle);
    ompi_comm_free(&comm);
    return error;
}

int free_window(ompi_win_t* handle) {
    if (LiveRank::active() == nullptr) {
        return really_free(handle); // MPI_Finalize frees what the application has left
    }
    const LiveRank::Entry live;
    call<&LiveWindow::prepare_to_free>("MPI_Win_free", handle);
    live->count_windows(-1);
    live->state_machines().note_activity();
    const LiveRank::RealCall real{*live};
    return really_free(handle);
}

void take_over_window(Module& module) {
    module.osc_free = guarded<free_window>;
    AccessCalls<TimedAccesses>::install(module);
    module.osc_fence = guarded<fence>;
    module.osc_post = guarded<post_window>;
    module.osc_start = guarded<start>;
    module.osc_complete = guarded<on_window<&LiveWindow::complete>>;
    module.osc_wait = guarded<wait>;
    module.osc_test = guarded<test>;
    module.osc_lock = guarded<lock>;
    module.osc_lock_all = guarded<lock_all>;
    module.osc_unlock = guarded<on_target<&LiveWindow::unlock>>;
    module.osc_unlock_all = guarded<on_all_targets<&LiveWindow::unlock>>;
    module.osc_sync = guarded<on_window<&LiveWindow::sync>>;
    module.osc_flush = guarded<on_target<&LiveWindow::flush>>;
    module.osc_flush_all = guarded<on_all_targets<&LiveWindow::flush>>;
    module.osc_flush_local = guarded<on_target<&LiveWindow::flush_local>>;
    module.osc_flush_local_all = guarded<on_all_targets<&LiveWindow::flush_local>>;
}

void refuse_memory_across_hosts(const Segment& segment, ompi_communicator_t* comm) {
    for (int member = 0; member < ompi_comm_size(comm); ++member) {
        if (const Rank rank = world_rank_of(comm, member); !segment.is_local(rank)) {
            end_job_at_start(
                ompi_comm_rank(comm) == 0,
                fmt::format("a shared window joins ranks {} and {}, which are on different hosts. "
                            "Start the ranks of each modelled node on one host",
                            index_of(own_rank()), index_of(rank)));
        }
    }
}

bool records_real_window() {
    const Recording* const recording = Recording::active();
    return recording != nullptr && recording->is_real() && !recording->is_in_window_call();
}

int select_real_window(ompi_win_t* handle, void** base, std::size_t size, DisplacementUnit unit,
                       ompi_communicator_t* parent, int flavor, int* model) {
    const MpiCall call;
    solo::note_unservable(solo::Unservable::window);
    while (is_creating_communicator()) {
        opal_progress();
    }
    Recording::active()->count_window_calls(1);
    ompi_communicator_t* comm = duplicate_without_attributes(parent);
    const int error = select_real_osc(handle, base, size, unit, comm, flavor, model);
    Recording::active()->count_window_calls(-1);
    if (error == OMPI_SUCCESS) {
        record_window(handle, parent, comm);
    } else {
        ompi_comm_free(&comm);
    }
    return error;
}

// During our own select, Open MPI asks again, and must then pick the real component.
int query_window(ompi_win_t* /*handle*/, void** /*base*/, std::size_t /*size*/,
                 DisplacementUnit /*unit*/, ompi_communicator_t* comm, opal_info_t* /*info*/,
                 int flavor) {
    if (LiveRank::timed() != nullptr && flavor == MPI_WIN_FLAVOR_SHARED) {
        refuse_memory_across_hosts(LiveRank::timed()->segment(), comm);
    }
    return LiveRank::timed() != nullptr || records_real_window() ? std::numeric_limits<int>::max()
                                                                 : -1;
}

int select_window(ompi_win_t* handle, void** base, std::size_t size, DisplacementUnit unit,
                  ompi_communicator_t* parent, opal_info_t* /*info*/, int flavor, int* model) {
    if (records_real_window()) {
        return select_real_window(handle, base, size, unit, parent, flavor, model);
    }
    const LiveRank::Entry live;
    if (flavor == MPI_WIN_FLAVOR_SHARED && live->spans_nodes(parent)) {
        live->job().shares_memory_across_nodes.store(true);
    }
    // Open MPI makes one communicator at a time, and the window's would wait behind this one.
    while (live->model().requests().has_background_work() && is_creating_communicator()) {
        run_to_end(live->model().step());
    }
    run_to_end(barrier_before_real_call(live->model(), barrier_group_of(parent)));
    live->state_machines().note_activity();
    const LiveRank::RealCall real{*live};
    ompi_communicator_t* comm = duplicate_without_attributes(parent);
    int error = select_real_osc(handle, base, size, unit, comm, flavor, model);
    if (error != OMPI_SUCCESS) {
        ompi_comm_free(&comm);
        return error;
    }
    error = handle->w_osc_module->osc_lock_all(MPI_MODE_NOCHECK, handle);
    PMPI_Barrier(comm);
    handle->w_osc_module->osc_compare_and_swap = really_compare_and_swap;
    windows.try_emplace(handle, *live, handle, comm);
    take_over_window(*handle->w_osc_module);
    live->count_windows(1);
    if (Recording::active() != nullptr) {
        record_window(handle, parent, comm);
    }
    return error;
}

} // namespace

void install_one_sided() {
    close_components(ompi_osc_base_framework,
                     [](std::string_view name) { return name == "monitoring"; });
    static ompi_osc_base_component_t component{};
    component.osc_version = osc_interface();
    name_component(component.osc_version);
    component.osc_init = [](bool, bool) -> int { return OMPI_SUCCESS; };
    component.osc_query = guarded<query_window>;
    component.osc_select = guarded<select_window>;
    component.osc_finalize = []() -> int { return OMPI_SUCCESS; };
    // First, since a real component ends the selection at a window that it cannot share.
    add_component(ompi_osc_base_framework, component.osc_version, Position::first);
}

} // namespace vtime
