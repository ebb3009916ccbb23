#include "mca_component/pml/waiting.hpp"

#include "coordination/clock/threads/shared_clock.hpp"
#include "mca_component/coll/collectives.hpp"
#include "mca_component/compat/guarded.hpp"
#include "mca_component/mpi_call.hpp"
#include "mca_component/solo/logged_rank.hpp"

#include <boost/container/small_vector.hpp>

#include <algorithm>
#include <bit>
#include <thread>

namespace vtime {
namespace {

using Handles = std::span<ompi_request_t* const>;
using Status = ompi_status_public_t;

ompi_request_fns_t standard;

template <class Predicate> bool any(Handles handles, Predicate predicate) {
    return std::any_of(handles.begin(), handles.end(), predicate);
}

bool any_collective(Handles handles) {
    return any(handles, [](auto* handle) { return handle->req_type == OMPI_REQUEST_COLL; });
}

// A file or another thread ends this wait, so it is a sleep. Only the thread can be waiting for
// another rank, and so need time to pass.
void sleep_a_step(LiveRank& live, bool is_for_file, WaitsFor wanted) {
    // A message may end a wait for any, so on another network that takes another number of turns.
    const bool is_loop = !is_for_file && wanted == WaitsFor::any;
    Recording* const recording = Recording::active();
    if (!is_for_file) {
        live.model().fail_poll();
    }
    if (!is_for_file && recording != nullptr) {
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
    run_to_end(live.model().settle());
    live.state_machines().run();
}

// The handles of one call, as the rank model sees them. Some are its own requests. The rest are of
// collectives, communicators, files and generalized requests, which Open MPI completes.
class AwaitedHandles final : private HostRequests {
public:
    AwaitedHandles(LiveRank& live, Handles handles)
        : live_{live}, handles_{handles}, unfinished_{handles} {
        bool makes_communicator = false;
        for (ompi_request_t* const handle : handles) {
            if (const Request* const request = Request::from(handle); request == nullptr) {
                awaited_.host_requests = is_active(handle) ? this : awaited_.host_requests;
                makes_communicator |= handle->req_type == OMPI_REQUEST_COMM;
            } else if (is_active(handle)) {
                own_.push_back(request->id);
            }
        }
        awaited_.requests = {own_.data(), own_.size()};
        // MPI_Isendrecv's request is of that type too, and we hear nothing of its start.
        if (makes_communicator) {
            live.state_machines().run();
        }
    }
    AwaitedHandles(const AwaitedHandles&) = delete;
    AwaitedHandles& operator=(const AwaitedHandles&) = delete;

    void wait_for_all() { live_.wait_for_all(awaited_); }
    void wait_for_any() { run_to_end(live_.model().wait_until_due(awaited_, WaitsFor::any)); }

    bool test(WaitsFor wanted) {
        run_to_end(live_.model().poll(awaited_));
        if (live_.model().is_due(awaited_, wanted)) {
            return true;
        }
        // I/O needs a turn of the progress engine.
        if (awaited_.host_requests != nullptr && !are_complete(WaitsFor::all)) {
            live_.move_bytes();
        }
        live_.model().fail_poll();
        return false;
    }

    void take_those_due() { live_.model().take_those_due(awaited_.requests); }

private:
    bool are_complete(WaitsFor wanted) override {
        if (wanted == WaitsFor::any) {
            return any(handles_,
                       [](auto* handle) { return is_active(handle) && !is_pending(handle); });
        }
        skip_finished();
        return !any(unfinished_, [](auto* handle) {
            return Request::from(handle) == nullptr && is_pending(handle);
        });
    }

    // A wait for all goes through its handles in order.
    Task wait_a_step(RankModel& model, WaitsFor wanted) override {
        // Another thread may have completed a generalized request meanwhile.
        skip_finished();
        if (wanted == WaitsFor::all ? unfinished_.empty() : are_complete(wanted)) {
            return {};
        }
        const Handles next = wanted == WaitsFor::all ? unfinished_.first(1) : handles_;
        const auto has = [next](ompi_request_type_t type) {
            return any(next,
                       [=](auto* handle) { return handle->req_type == type && is_active(handle); });
        };
        if (!has(OMPI_REQUEST_IO) && !has(OMPI_REQUEST_GEN)) {
            return model.step();
        }
        if (live_.has_threads() && !has(OMPI_REQUEST_IO)) {
            wait_for_other_thread(model);
            return {};
        }
        sleep_a_step(live_, has(OMPI_REQUEST_IO), wanted);
        return {};
    }

    // Its MPI_Grequest_complete ends the step.
    void wait_for_other_thread(RankModel& model) {
        const auto pending = [this] {
            return std::ranges::count_if(handles_, [](auto* handle) {
                return handle->req_type == OMPI_REQUEST_GEN && is_pending(handle);
            });
        };
        const auto before = pending();
        run_to_end(model.step());
        if (Recording* const recording = Recording::active();
            recording != nullptr && pending() < before) {
            live_.clock().shared()->follow_last_exit();
            recording->add_own_burst();
        }
    }

    void skip_finished() {
        while (!unfinished_.empty() && !is_pending(unfinished_.front())) {
            unfinished_ = unfinished_.subspan(1);
        }
    }

    LiveRank& live_;
    Handles handles_;
    Handles unfinished_; // from the first that is pending
    boost::container::small_vector<RequestId, 16> own_;
    Awaited awaited_;
};

// Timing rule 6. One that is not due comes after all that are.
std::pair<bool, RequestState::Order> virtual_order(LiveRank& live, ompi_request_t* handle) {
    if (const Request* const request = Request::from(handle)) {
        const RequestState& state = live.model().requests()[request->id];
        return {!is_active(handle) || !state.is_committed(), state.order()};
    }
    // One for MPI_PROC_NULL was always complete. Of the rest we know only that they are now.
    Instant at = never;
    if (handle->req_type == OMPI_REQUEST_COLL) {
        at = std::bit_cast<Instant>(handle->req_complete_cb_data);
    } else if (handle->req_type == OMPI_REQUEST_NULL || handle->req_type == OMPI_REQUEST_NOOP) {
        at = {};
    }
    return {!is_active(handle) || is_pending(handle), {at, {}, 0}};
}

// Returns the request that is due first, through Open MPI's own function. One must be due.
int return_earliest(LiveRank& live, std::span<ompi_request_t*> handles, int* index,
                    Status* status) {
    const auto earliest = std::ranges::min_element(
        handles, {}, [&live](auto* handle) { return virtual_order(live, handle); });
    if (const Request* const request = Request::from(*earliest)) {
        live.model().take_those_due({&request->id, 1});
    }
    *index = static_cast<int>(earliest - handles.begin());
    return standard.req_wait(&*earliest, status);
}

void wait_for_any(LiveRank& live, Handles handles) {
    const CollectiveTime account{live, any_collective(handles)};
    AwaitedHandles{live, handles}.wait_for_any();
}

// Takes those that are due, if the test succeeds.
bool test_and_take(LiveRank& live, Handles handles, WaitsFor wanted) {
    AwaitedHandles awaited{live, handles};
    const bool succeeds = awaited.test(wanted);
    if (succeeds) {
        awaited.take_those_due();
    }
    return succeeds;
}

int wait_one(ompi_request_t** handle, Status* status) {
    const LiveRank::Entry live{LiveRank::Time::may_be_provisional};
    const CollectiveTime account{*live, any_collective({handle, 1})};
    AwaitedHandles{*live, {handle, 1}}.wait_for_all();
    return standard.req_wait(handle, status);
}

int wait_all(std::size_t count, ompi_request_t** handles, Status* statuses) {
    const LiveRank::Entry live{LiveRank::Time::may_be_provisional};
    const CollectiveTime account{*live, any_collective({handles, count})};
    AwaitedHandles{*live, {handles, count}}.wait_for_all();
    return return_all(standard, {handles, count}, statuses);
}

int wait_any(std::size_t count, ompi_request_t** handles, int* index, Status* status) {
    const LiveRank::Entry live;
    if (!any({handles, count}, is_active)) {
        return standard.req_wait_any(count, handles, index, status);
    }
    wait_for_any(*live, {handles, count});
    return return_earliest(*live, {handles, count}, index, status);
}

int wait_some(std::size_t count, ompi_request_t** handles, int* completed, int* indices,
              Status* statuses) {
    const LiveRank::Entry live;
    if (any({handles, count}, is_active)) {
        wait_for_any(*live, {handles, count});
        AwaitedHandles{*live, {handles, count}}.take_those_due();
    }
    return standard.req_wait_some(count, handles, completed, indices, statuses);
}

int test_one(ompi_request_t** handle, int* done, Status* status) {
    const LiveRank::Entry live;
    *done = 0;
    return test_and_take(*live, {handle, 1}, WaitsFor::all)
               ? standard.req_test(handle, done, status)
               : OMPI_SUCCESS;
}

int test_all(std::size_t count, ompi_request_t** handles, int* done, Status* statuses) {
    const LiveRank::Entry live;
    *done = 0;
    return test_and_take(*live, {handles, count}, WaitsFor::all)
               ? standard.req_test_all(count, handles, done, statuses)
               : OMPI_SUCCESS;
}

int test_any(std::size_t count, ompi_request_t** handles, int* index, int* done, Status* status) {
    const LiveRank::Entry live;
    if (!any({handles, count}, is_active)) {
        return standard.req_test_any(count, handles, index, done, status);
    }
    *index = MPI_UNDEFINED;
    *done = AwaitedHandles{*live, {handles, count}}.test(WaitsFor::any) ? 1 : 0;
    return *done != 0 ? return_earliest(*live, {handles, count}, index, status) : OMPI_SUCCESS;
}

int test_some(std::size_t count, ompi_request_t** handles, int* completed, int* indices,
              Status* statuses) {
    const LiveRank::Entry live;
    *completed = 0;
    const WaitsFor wanted = any({handles, count}, is_active) ? WaitsFor::any : WaitsFor::all;
    return test_and_take(*live, {handles, count}, wanted)
               ? standard.req_test_some(count, handles, completed, indices, statuses)
               : OMPI_SUCCESS;
}

} // namespace

int return_all(const ompi_request_fns_t& functions, std::span<ompi_request_t*> handles,
               ompi_status_public_t* statuses) {
    // Not wait_all: with threads on, that spins for ever if a request has already failed.
    // But test_all overlooks the error of a persistent request.
    const bool failed = any(handles, [](auto* handle) {
        return is_active(handle) && handle->req_status.MPI_ERROR != MPI_SUCCESS;
    });
    int done = 0;
    const int error = functions.req_test_all(handles.size(), handles.data(), &done, statuses);
    return failed ? MPI_ERR_IN_STATUS : error;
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
    if (solo::LoggedRank::active() != nullptr) {
        solo::poll_logged(request);
    } else if (LiveRank::active() == nullptr) {
        opal_progress();
    } else if (const LiveRank::Entry live;
               AwaitedHandles{*live, {&request, 1}}.test(WaitsFor::all) &&
               Request::from(request) != nullptr) {
        live->model().apply(Request::from(request)->id);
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
