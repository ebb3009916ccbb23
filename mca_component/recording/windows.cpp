// Records the calls on a window.
#include "mca_component/compat/guarded.hpp"
#include "mca_component/mpi_call.hpp"

namespace vtime {
namespace recorded_osc {

using Call = event::OneSided::Call;
using Module = ompi_osc_base_module_t;

struct RecordedWindow {
    Module below;
    ompi_communicator_t* comm;
};

std::unordered_map<ompi_win_t*, RecordedWindow> windows;

constexpr int all_targets = MPI_ANY_SOURCE;

// A call's event, and of an access also what it is given.
struct Described {
    event::OneSided event;
    std::optional<AccessArguments> access{};
};

// `request` is where a request-based call puts its handle.
template <auto entry, class... Arguments>
int record(ompi_win_t* handle, Described described, int target, ompi_request_t** request,
           Arguments... arguments) {
    auto& [event, access] = described;
    const RecordedWindow& window = windows.at(handle);
    Recording* const recording = Recording::active();
    // A real component may call its own functions.
    if (recording == nullptr || recording->is_in_call()) {
        return (window.below.*entry)(arguments...);
    }
    const MpiCall call;
    if (access) {
        event.word = word_access_of(*access);
        recording->words().note_reuse_of(access->result);
    }
    const int error = (window.below.*entry)(arguments...);
    // A flush takes MPI_PROC_NULL unchecked.
    if (error != OMPI_SUCCESS ||
        (target != all_targets && (target < 0 || target >= ompi_comm_size(window.comm)))) {
        return error;
    }
    event.window = context_of(window.comm);
    event.target = target == all_targets ? any_source : world_rank_of(window.comm, target);
    if (request != nullptr) {
        event.has_slot = true;
        event.slot = recording->requests().take_slot();
        recording->requests().follow(request, recording->is_real()).slot = event.slot;
    }
    recording->recorder().add(event);
    if (event.word) {
        recording->words().add(event, access->result);
    } else {
        recording->words().note_completed_by(event);
    }
    return error;
}

struct RecordedAccesses {
    template <auto entry, auto twin>
    static int access(ompi_win_t* handle, const AccessCall& call, auto... arguments) {
        const Described described{{.call = Call::access,
                                   .kind = call.kind,
                                   .written = call.written,
                                   .read = call.read,
                                   .atomic = call.atomic},
                                  call.arguments};
        if constexpr (!std::is_null_pointer_v<decltype(twin)>) {
            if (call.request != nullptr) {
                return record<twin>(handle, described, call.target, call.request, arguments...,
                                    handle, call.request);
            }
        }
        return record<entry>(handle, described, call.target, nullptr, arguments..., handle);
    }
};

event::OneSided asserting(Call call, int assertions) {
    return {.call = call,
            .no_check = (assertions & MPI_MODE_NOCHECK) != 0,
            .no_succeed = (assertions & MPI_MODE_NOSUCCEED) != 0};
}

template <auto entry, Call call> int with_assertions(int assertions, ompi_win_t* handle) {
    return record<entry>(handle, {asserting(call, assertions)}, all_targets, nullptr, assertions,
                         handle);
}

template <auto entry, Call call>
int with_group(ompi_group_t* group, int assertions, ompi_win_t* handle) {
    const std::vector<MemberRun> members = runs_of(group);
    event::OneSided event = asserting(call, assertions);
    event.group = members;
    return record<entry>(handle, {event}, all_targets, nullptr, group, assertions, handle);
}

int lock(int type, int target, int assertions, ompi_win_t* handle) {
    event::OneSided event = asserting(Call::lock, assertions);
    event.exclusive = type == MPI_LOCK_EXCLUSIVE;
    return record<&Module::osc_lock>(handle, {event}, target, nullptr, type, target, assertions,
                                     handle);
}

template <auto entry, Call call> int on_target(int target, ompi_win_t* handle) {
    return record<entry>(handle, {{call}}, target, nullptr, target, handle);
}

template <auto entry, Call call> int on_window(ompi_win_t* handle) {
    return record<entry>(handle, {{call}}, all_targets, nullptr, handle);
}

int test(ompi_win_t* handle, int* done) {
    const RecordedWindow& window = windows.at(handle);
    Recording* const recording = Recording::active();
    if (recording == nullptr) {
        return window.below.osc_test(handle, done);
    }
    const MpiCall call;
    const std::uint64_t effects = recording->effects();
    const int error = window.below.osc_test(handle, done);
    const auto key = poll_key_of(handle);
    if (error == OMPI_SUCCESS && *done == 0) {
        recording->recorder().add_failed_poll(key, recording->effects() != effects);
    } else if (error == OMPI_SUCCESS) {
        recording->recorder().add(event::OneSided{.call = Call::test,
                                                  .window = context_of(window.comm),
                                                  .loop = recording->recorder().end_loop(key)});
    }
    return error;
}

int free_window(ompi_win_t* handle) {
    RecordedWindow window = windows.extract(handle).mapped();
    Recording* const recording = Recording::active();
    if (recording == nullptr) {
        return window.below.osc_free(handle);
    }
    const MpiCall call;
    const event::OneSided event{Call::free, context_of(window.comm)};
    const int error = window.below.osc_free(handle);
    if (recording->is_real()) {
        ompi_comm_free(&window.comm);
    }
    recording->words().note_completed_by(event);
    recording->recorder().add(event);
    return error;
}

void take_over(Module& module) {
    module.osc_free = guarded<free_window>;
    AccessCalls<RecordedAccesses>::install(module);
    module.osc_fence = guarded<with_assertions<&Module::osc_fence, Call::fence>>;
    module.osc_post = guarded<with_group<&Module::osc_post, Call::post>>;
    module.osc_start = guarded<with_group<&Module::osc_start, Call::start>>;
    module.osc_complete = guarded<on_window<&Module::osc_complete, Call::complete>>;
    module.osc_wait = guarded<on_window<&Module::osc_wait, Call::wait>>;
    module.osc_test = guarded<test>;
    module.osc_lock = guarded<lock>;
    module.osc_lock_all = guarded<with_assertions<&Module::osc_lock_all, Call::lock>>;
    module.osc_unlock = guarded<on_target<&Module::osc_unlock, Call::unlock>>;
    module.osc_unlock_all = guarded<on_window<&Module::osc_unlock_all, Call::unlock>>;
    module.osc_sync = guarded<on_window<&Module::osc_sync, Call::sync>>;
    module.osc_flush = guarded<on_target<&Module::osc_flush, Call::flush>>;
    module.osc_flush_all = guarded<on_window<&Module::osc_flush_all, Call::flush>>;
    module.osc_flush_local = guarded<on_target<&Module::osc_flush_local, Call::flush_local>>;
    module.osc_flush_local_all =
        guarded<on_window<&Module::osc_flush_local_all, Call::flush_local>>;
}

} // namespace recorded_osc

void record_window(ompi_win_t* window, ompi_communicator_t* parent, ompi_communicator_t* own) {
    recorded_osc::windows[window] = {*window->w_osc_module, own};
    recorded_osc::take_over(*window->w_osc_module);
    Recording& recording = *Recording::active();
    // It has waited for the rank's MPI_Comm_idup calls.
    std::vector<BackgroundId> background_ops;
    if (recording.background_ops().take_unclaimed(background_ops); !background_ops.empty()) {
        recording.recorder().add(event::Wait{.background_ops = background_ops});
    }
    recording.recorder().add(
        event::OneSided{event::OneSided::Call::create, context_of(own), context_of(parent)});
}

} // namespace vtime
