#include "mca_component/pml/waiting.hpp"

#include "mca_component/coll/collectives.hpp"
#include "mca_component/compat/guarded.hpp"
#include "mca_component/mpi_call.hpp"
#include "mca_component/pml/early_wait.hpp"

#include <algorithm>
#include <bit>
#include <thread>
#include <tuple>

namespace vtime {
namespace {

using Handles = std::span<ompi_request_t* const>;
using Status = ompi_status_public_t;

ompi_request_fns_t standard;
EarlyWait early_wait;

bool is_active(const ompi_request_t* handle) {
    return handle->req_state != OMPI_REQUEST_INACTIVE;
}

bool is_pending(const ompi_request_t* handle) {
    return is_active(handle) && !REQUEST_COMPLETE(handle);
}

// Complete, or committed and only to be applied.
bool is_due(ompi_request_t* handle) {
    const Request* const request = Request::from(handle);
    return is_active(handle) &&
           (request != nullptr ? request->run.committed_at.has_value() : REQUEST_COMPLETE(handle));
}

bool is_outstanding(ompi_request_t* handle) {
    return is_active(handle) && !is_due(handle);
}

bool is_others_and_pending(ompi_request_t* handle) {
    return Request::from(handle) == nullptr && is_pending(handle);
}

template <class Predicate> bool any(Handles handles, Predicate predicate) {
    return std::any_of(handles.begin(), handles.end(), predicate);
}

bool any_collective(Handles handles) {
    return any(handles, [](auto* handle) { return handle->req_type == OMPI_REQUEST_COLL; });
}

// Timing rule 6: time, then rank, then the rank's own sequence.
std::tuple<Instant, Rank, std::uint64_t> virtual_order(ompi_request_t* handle) {
    if (const Request* const request = Request::from(handle)) {
        return {*request->run.committed_at, request->run.envelope.source,
                request->run.envelope.sequence};
    }
    if (handle->req_type == OMPI_REQUEST_COLL) {
        return {std::bit_cast<Instant>(handle->req_complete_cb_data), {}, 0};
    }
    // One for MPI_PROC_NULL was always complete. Of the rest we know only that they are now.
    const bool trivial =
        handle->req_type == OMPI_REQUEST_NULL || handle->req_type == OMPI_REQUEST_NOOP;
    return {trivial ? Instant{} : never, {}, 0};
}

void apply_if_due(LiveRank& live, ompi_request_t* handle) {
    Request* const request = Request::from(handle);
    if (request != nullptr && is_due(handle) && !request->applied()) {
        live.apply(*request);
    }
}

// In the order of completion, since each receive costs an overhead and the clock moves on.
void take_those_due(LiveRank& live, Handles handles) {
    const auto take = [&live](ompi_request_t* handle) {
        apply_if_due(live, handle);
        if (Request* const request = Request::from(handle)) {
            live.take(*request);
        }
    };
    if ((live.mpi().recv_overhead.is_free() && !live.mpi().local_overhead) || handles.size() == 1) {
        std::for_each(handles.begin(), handles.end(), take);
        return;
    }
    std::vector<ompi_request_t*> due;
    std::copy_if(handles.begin(), handles.end(), std::back_inserter(due), is_due);
    std::sort(due.begin(), due.end(),
              [](auto* left, auto* right) { return virtual_order(left) < virtual_order(right); });
    std::for_each(due.begin(), due.end(), take);
}

enum class WaitsFor : bool { all, any };

// One round of a wait that must let Open MPI go on at each completion.
void wait_a_step(LiveRank& live, Handles handles, WaitsFor wanted) {
    const bool waits_for_host = any(handles, [](auto* handle) {
        return is_pending(handle) &&
               (handle->req_type == OMPI_REQUEST_IO || handle->req_type == OMPI_REQUEST_GEN);
    });
    if (!waits_for_host) {
        live.step();
        return;
    }
    // A file or another thread ends this wait, so it is a sleep. Only the thread can be waiting for
    // another rank, and so need time to pass.
    const bool polls =
        !any(handles, [](auto* handle) { return handle->req_type == OMPI_REQUEST_IO; });
    // A message may end a wait for any, so on another network that takes another number of turns.
    const bool is_loop = polls && wanted == WaitsFor::any;
    Recording* const recording = Recording::active();
    if (polls) {
        live.fail_poll();
    }
    if (polls && recording != nullptr) {
        is_loop ? recording->add_poll_of_host_wait()
                : recording->recorder().add(event::Polls{1, {}});
    }
    live.clock().begin_burst();
    std::this_thread::sleep_for(std::chrono::microseconds{10});
    live.clock().end_burst();
    if (recording != nullptr) {
        recording->add_own_burst();
    }
    if (!is_loop) {
        add_to_trace(event::Progress{event::Progress::Kind::settle});
    }
    live.settle();
    live.run_state_machines();
}

// MPI_Isendrecv starts a state machine that we hear nothing of, so this also gives it a turn.
bool must_step(LiveRank& live, Handles handles) {
    if (any(handles, [](auto* handle) { return handle->req_type == OMPI_REQUEST_COMM; })) {
        live.run_state_machines();
    }
    return live.has_background_work() || any(handles, is_others_and_pending);
}

// Without mpi.async_progress the engine must hear of a wait or a poll, even if this rank happens to
// know its outcome already.
bool drives_rendezvous(LiveRank& live, Handles handles) {
    return !live.mpi().async_progress && any(handles, is_pending);
}

void await_all(LiveRank& live, Handles handles) {
    if (must_step(live, handles)) {
        const LiveRank::Entry with_true_time;
        for (ompi_request_t* const handle : handles) {
            if (Request* const request = Request::from(handle)) {
                request->run.awaited = true;
                live.take(*request);
            }
        }
        for (std::size_t next = 0; next < handles.size(); ++next) {
            while (is_pending(handles[next])) {
                wait_a_step(live, handles.subspan(next, 1), WaitsFor::all);
            }
        }
        return;
    }
    bool blocks = false;
    for (ompi_request_t* const handle : handles) {
        if (is_outstanding(handle)) {
            live.post(post::Await{Request::from(handle)->id});
            blocks = true;
        }
    }
    bool has_left = false;
    if (blocks && early_wait.prepare(live, handles)) {
        has_left = live.block_or_leave([&live] { return early_wait.can_end(live); });
    } else if (blocks) {
        live.block(post::Until::all_awaited);
    } else if (drives_rendezvous(live, handles)) {
        live.synchronize();
    }
    if (has_left) {
        early_wait.receive(live);
    }
    take_those_due(live, handles);
    if (has_left) {
        early_wait.go_on(live);
    }
}

// Afterwards, is_due() says of each request what is true at this instant.
void poll(LiveRank& live, Handles handles) {
    if (must_step(live, handles)) {
        live.settle();
    } else if (any(handles, is_outstanding) || drives_rendezvous(live, handles)) {
        live.synchronize();
    }
}

void await_any(LiveRank& live, Handles handles) {
    const CollectiveTime account{live, any_collective(handles)};
    if (must_step(live, handles)) {
        for (live.settle(); !any(handles, is_due); live.settle()) {
            wait_a_step(live, handles, WaitsFor::any);
        }
        return;
    }
    while (!any(handles, is_due)) {
        live.timeline().wait_until(live.block(post::Until::any_completion));
    }
    poll(live, handles);
}

// Returns the request that is due first, through Open MPI's own function. One must be due.
int return_earliest(LiveRank& live, std::span<ompi_request_t*> handles, int* index,
                    Status* status) {
    const auto earliest =
        std::min_element(handles.begin(), handles.end(), [](auto* left, auto* right) {
            return is_due(left) && (!is_due(right) || virtual_order(left) < virtual_order(right));
        });
    take_those_due(live, {earliest, 1});
    *index = static_cast<int>(earliest - handles.begin());
    return standard.req_wait(&*earliest, status);
}

int wait_one(ompi_request_t** handle, Status* status) {
    const LiveRank::Entry live{LiveRank::Time::may_be_provisional};
    const CollectiveTime account{*live, any_collective({handle, 1})};
    await_all(*live, {handle, 1});
    return standard.req_wait(handle, status);
}

int wait_all(std::size_t count, ompi_request_t** handles, Status* statuses) {
    const LiveRank::Entry live{LiveRank::Time::may_be_provisional};
    const CollectiveTime account{*live, any_collective({handles, count})};
    await_all(*live, {handles, count});
    // Not wait_all: with threads on, that spins for ever if a request has already failed.
    // But test_all overlooks the error of a persistent request.
    const bool failed = any({handles, count}, [](auto* handle) {
        return is_active(handle) && handle->req_status.MPI_ERROR != MPI_SUCCESS;
    });
    int done = 0;
    const int error = standard.req_test_all(count, handles, &done, statuses);
    return failed ? MPI_ERR_IN_STATUS : error;
}

int wait_any(std::size_t count, ompi_request_t** handles, int* index, Status* status) {
    const LiveRank::Entry live;
    if (!any({handles, count}, is_active)) {
        return standard.req_wait_any(count, handles, index, status);
    }
    await_any(*live, {handles, count});
    return return_earliest(*live, {handles, count}, index, status);
}

int wait_some(std::size_t count, ompi_request_t** handles, int* completed, int* indices,
              Status* statuses) {
    const LiveRank::Entry live;
    if (any({handles, count}, is_active)) {
        await_any(*live, {handles, count});
        take_those_due(*live, {handles, count});
    }
    return standard.req_wait_some(count, handles, completed, indices, statuses);
}

// Only the engine's requests are decided by poll(). I/O needs a turn of the progress engine.
bool fail_poll_if(LiveRank& live, bool failed, Handles handles) {
    if (failed) {
        if (any(handles, is_others_and_pending)) {
            live.move_bytes();
        }
        live.fail_poll();
    }
    return failed;
}

bool poll_any(LiveRank& live, Handles handles) {
    poll(live, handles);
    return !fail_poll_if(live, any(handles, is_active) && !any(handles, is_due), handles);
}

int test_one(ompi_request_t** handle, int* done, Status* status) {
    const LiveRank::Entry live;
    if (!poll_all(*live, {handle, 1})) {
        *done = 0;
        return OMPI_SUCCESS;
    }
    take_those_due(*live, {handle, 1});
    return standard.req_test(handle, done, status);
}

int test_all(std::size_t count, ompi_request_t** handles, int* done, Status* statuses) {
    const LiveRank::Entry live;
    if (!poll_all(*live, {handles, count})) {
        *done = 0;
        return OMPI_SUCCESS;
    }
    take_those_due(*live, {handles, count});
    return standard.req_test_all(count, handles, done, statuses);
}

int test_any(std::size_t count, ompi_request_t** handles, int* index, int* done, Status* status) {
    const LiveRank::Entry live;
    if (!any({handles, count}, is_active)) {
        return standard.req_test_any(count, handles, index, done, status);
    }
    *index = MPI_UNDEFINED;
    *done = poll_any(*live, {handles, count}) ? 1 : 0;
    return *done != 0 ? return_earliest(*live, {handles, count}, index, status) : OMPI_SUCCESS;
}

int test_some(std::size_t count, ompi_request_t** handles, int* completed, int* indices,
              Status* statuses) {
    const LiveRank::Entry live;
    if (!poll_any(*live, {handles, count})) {
        *completed = 0;
        return OMPI_SUCCESS;
    }
    take_those_due(*live, {handles, count});
    return standard.req_test_some(count, handles, completed, indices, statuses);
}

} // namespace

void wait_for(LiveRank& live, Request& request) {
    ompi_request_t* const handle = &request.ompi;
    await_all(live, {&handle, 1});
}

bool poll_all(LiveRank& live, Handles handles) {
    poll(live, handles);
    return !fail_poll_if(live, any(handles, is_outstanding), handles);
}

void wait_for_all(LiveRank& live, Handles handles) {
    await_all(live, handles);
}

ompi_request_fns_t virtual_request_functions(const ompi_request_fns_t& standard_functions) {
    standard = standard_functions;
    return {.req_test = guarded<test_one>,
            .req_test_any = guarded<test_any>,
            .req_test_all = guarded<test_all>,
            .req_test_some = guarded<test_some>,
            .req_wait = guarded<wait_one>,
            .req_wait_any = guarded<wait_any>,
            .req_wait_all = guarded<wait_all>,
            .req_wait_some = guarded<wait_some>};
}

int get_request_status(MPI_Request request, int* flag, MPI_Status* status) {
    if (flag == nullptr || request == nullptr) {
        const int error = flag == nullptr ? MPI_ERR_ARG : MPI_ERR_REQUEST;
        PMPI_Comm_call_errhandler(MPI_COMM_WORLD, error);
        return error;
    }
    if (LiveRank::active() == nullptr) {
        opal_progress();
    } else if (const LiveRank::Entry live; poll_all(*live, {&request, 1})) {
        apply_if_due(*live, request);
    }
    *flag = is_pending(request) ? 0 : 1;
    if (*flag != 0 && request->req_type == OMPI_REQUEST_GEN) {
        ompi_grequest_invoke_query(request, &request->req_status);
    }
    if (*flag != 0 && status != MPI_STATUS_IGNORE) {
        OMPI_COPY_STATUS(status, is_active(request) ? request->req_status : ompi_status_empty,
                         false);
    }
    return MPI_SUCCESS;
}

void note_completion_time_of(ompi_request_t* collective) {
    // The callback's own data field keeps the time.
    const auto stamp = [](ompi_request_t* request) noexcept {
        if (LiveRank* const live = LiveRank::active()) {
            request->req_complete_cb_data = std::bit_cast<void*>(live->timeline().now());
        }
        return 0;
    };
    if (collective->req_type == OMPI_REQUEST_COLL) {
        // Where Open MPI chains a callback of its own, ours gets the data for the request.
        ompi_request_set_callback(collective, stamp, collective);
    }
}

} // namespace vtime
