// Records the Wait and Test families.
#include "mca_component/compat/guarded.hpp"
#include "mca_component/mpi_call.hpp"
#include "mca_component/pml/waiting.hpp"

#include <boost/container/small_vector.hpp>

namespace vtime {
namespace recorded_waits {

using Kind = event::Wait::Kind;
using Status = ompi_status_public_t;

ompi_request_fns_t below;

// A handle as it was before the call, which may free it.
struct Watched {
    const ompi_request_t* handle;
    std::optional<RecordedRequests::Id> id;
    ompi_request_type_t type;
    bool is_pending;
    bool is_returned = false;

    // A file or another thread completes it.
    [[nodiscard]] bool is_for_host() const {
        return is_pending && (type == OMPI_REQUEST_IO || type == OMPI_REQUEST_GEN);
    }
};

std::vector<Slot> slots;
std::vector<BackgroundId> background_ops;

class WaitCall {
public:
    WaitCall(Kind kind, std::span<ompi_request_t* const> handles) : kind_{kind}, handles_{handles} {
        RecordedRequests& requests = recording_.requests();
        for (const ompi_request_t* const handle : handles) {
            const bool is_active = handle->req_state != OMPI_REQUEST_INACTIVE;
            std::optional<RecordedRequests::Id> id = requests.find(handle);
            id = id && requests[*id].slot && !requests[*id].is_in_wait ? id : std::nullopt;
            if (id) {
                requests[*id].is_in_wait = true;
            }
            const Watched& watched = watched_.emplace_back(
                Watched{handle, id, is_active ? handle->req_type : OMPI_REQUEST_NULL,
                        is_active && !REQUEST_COMPLETE(handle)});
            key_ = key_ * 0x9E3779B97F4A7C15U + reinterpret_cast<std::uintptr_t>(handle);
            if (watched.is_for_host() && kind < Kind::test) {
                waits_for_host_since_ = HostClock::now();
            }
        }
    }
    WaitCall(const WaitCall&) = delete;
    WaitCall& operator=(const WaitCall&) = delete;

    // After an error, MPI_Waitall may leave some pending.
    void returned_all(bool is_so) {
        for (std::size_t place = 0; place < handles_.size(); ++place) {
            watched()[place].is_returned =
                is_so && (handles_[place]->req_state == OMPI_REQUEST_INACTIVE ||
                          REQUEST_COMPLETE(handles_[place]));
        }
    }
    void returned(int count, const int* places) {
        chooses_ = true;
        for (int next = 0; count != MPI_UNDEFINED && next < count; ++next) {
            if (places[next] != MPI_UNDEFINED) {
                watched()[static_cast<std::size_t>(places[next])].is_returned = true;
            }
        }
    }

    void record(bool is_failed_poll) {
        event::Wait wait{kind_};
        slots.clear();
        background_ops.clear();
        Recorder& recorder = recording_.recorder();
        const void* variable = nullptr;
        for (const Watched& each : watched()) {
            const void* const place = &handles_[static_cast<std::size_t>(&each - watched().data())];
            variable = each.is_returned && each.type != OMPI_REQUEST_NULL ? place : variable;
            const bool was_tested =
                each.type == OMPI_REQUEST_NULL && place == recorder.tested_variable();
            if (was_tested && kind_ == Kind::all) {
                recorder.wait_for_tested(slots, background_ops);
            } else if (was_tested && recording_.is_real()) {
                recorder.test_tested();
            }
            wait.others_pending |= each.is_pending && !each.is_returned;
            wait.others_active |= each.type != OMPI_REQUEST_NULL && !each.is_returned;
            wait.is_collective |= each.type == OMPI_REQUEST_COLL && kind_ < Kind::test;
            each.id ? collect_request(each) : collect_other(each);
        }
        const bool has_effect = recording_.effects() != effects_;
        if (!slots.empty() || !background_ops.empty()) {
            add_success(wait, variable);
        } else if (waits_for_host_since_) {
            add_wait_for_host();
        } else if (is_failed_poll && !is_nested_) {
            if (recorder.add_failed_poll(key(), has_effect)) {
                note_others_as_polled();
            }
        } else if (has_effect && !is_nested_ && !recording_.is_real()) {
            recorder.add_idle_poll();
        }
        add_definitions_made();
    }

private:
    std::span<Watched> watched() { return {watched_.data(), watched_.size()}; }

    // A test for all can fail where one for any would not.
    [[nodiscard]] PollKey key() const { return id_at<PollKey>(key_ + (chooses_ ? 1 : 0)); }

    void add_definitions_made() {
        if (!is_nested_ && std::ranges::any_of(watched(), [](const Watched& each) {
                return each.is_returned && each.type == OMPI_REQUEST_COMM;
            })) {
            recording_.add_held_definitions();
        }
    }

    void note_others_as_polled() {
        for (const Watched& each : watched()) {
            if (!each.is_returned && each.type != OMPI_REQUEST_NULL) {
                recording_.recorder().note_polled(poll_key_of(each.handle));
            }
        }
    }

    // Of a real run. A modelled one has recorded its sleeps one by one.
    [[nodiscard]] Duration time_waited_for_host() const {
        return recording_.is_real() ? HostClock::now() - *waits_for_host_since_ : Duration{};
    }

    // It has returned for no message, though it may have waited for some too.
    void add_wait_for_host() {
        const Duration waited = time_waited_for_host();
        recording_.recorder().add_bursts({.sleep = waited, .own_sleep = waited});
        recording_.recorder().add(event::Progress{event::Progress::Kind::settle});
        note_others_as_polled();
    }

    void add_success(event::Wait wait, const void* variable) {
        Recorder& recorder = recording_.recorder();
        wait.slots = slots;
        wait.background_ops = background_ops;
        wait.chooses = chooses_;
        event::Polls sleep{1, {}};
        if (kind_ >= Kind::test) {
            wait.loop = recorder.end_loop(key());
            // The handles change from turn to turn, but not where they are kept.
            wait.site = poll_site_of(poll_key_of(variable));
        } else if (waits_for_host_since_ && chooses_) {
            wait.loop = recorder.end_loop(Recording::host_wait);
            wait.was_polled = wait.loop.empty(); // its sleeps for a file stand before it
        } else if (waits_for_host_since_ && recording_.is_real()) {
            sleep.between.sleep = time_waited_for_host();
            wait.loop = {&sleep, 1};
        }
        for (const Watched& each : watched()) {
            wait.was_polled |=
                each.is_returned && recorder.take_polled(poll_key_of(each.handle), wait.loop);
        }
        if (kind_ == Kind::test && !chooses_) {
            recorder.add_successful_test(wait, variable);
        } else {
            recorder.add(wait);
        }
    }

    void collect_request(const Watched& watched) {
        RecordedRequests& requests = recording_.requests();
        RecordedRequest& request = requests[*watched.id];
        request.is_in_wait = false;
        if (!watched.is_returned && request.handle != nullptr) {
            return;
        }
        slots.push_back(*request.slot);
        recording_.words().note_completed(*request.slot);
        if (kind_ == Kind::status) {
            return;
        }
        requests.give_back(*std::exchange(request.slot, std::nullopt));
        if (request.handle == nullptr) {
            requests.forget(*watched.id);
        } else if (request.posting) {
            requests.note_outcome(request);
        }
    }

    void collect_other(const Watched& watched) {
        if (!watched.is_returned || is_nested_) {
            return;
        }
        if (watched.type == OMPI_REQUEST_IO) {
            recording_.background_ops().take_unclaimed(background_ops);
        } else if (watched.type == OMPI_REQUEST_COMM) {
            recording_.background_ops().take_unclaimed(background_ops);
            for (const Slot slot : std::exchange(recording_.requests().consumed, {})) {
                slots.push_back(slot);
                recording_.requests().give_back(slot);
            }
        } else if (watched.type == OMPI_REQUEST_COLL) {
            if (const auto background_op =
                    recording_.requests().collectives.extract(watched.handle)) {
                recording_.background_ops().close(background_op.mapped());
                background_ops.push_back(background_op.mapped());
            }
        }
    }

    Recording& recording_ = *Recording::active();
    bool is_nested_ = recording_.is_in_call(); // a state machine's own, or a real window's
    MpiCall call_;
    Kind kind_;
    std::span<ompi_request_t* const> handles_;
    boost::container::small_vector<Watched, 32> watched_;
    std::uint64_t effects_ = recording_.effects();
    std::uint64_t key_ = 0;
    bool chooses_ = false;
    std::optional<HostTime> waits_for_host_since_;
};

int wait_one(ompi_request_t** handle, Status* status) {
    WaitCall call{Kind::all, {handle, 1}};
    const int error = below.req_wait(handle, status);
    call.returned_all(true);
    call.record(false);
    return error;
}

int wait_all(std::size_t count, ompi_request_t** handles, Status* statuses) {
    WaitCall call{Kind::all, {handles, count}};
    const int error = below.req_wait_all(count, handles, statuses);
    call.returned_all(true);
    call.record(false);
    return error;
}

int wait_any(std::size_t count, ompi_request_t** handles, int* index, Status* status) {
    WaitCall call{Kind::chosen, {handles, count}};
    const int error = below.req_wait_any(count, handles, index, status);
    call.returned(1, index);
    call.record(false);
    return error;
}

int wait_some(std::size_t count, ompi_request_t** handles, int* completed, int* indices,
              Status* statuses) {
    WaitCall call{Kind::chosen, {handles, count}};
    const int error = below.req_wait_some(count, handles, completed, indices, statuses);
    call.returned(*completed, indices);
    call.record(false);
    return error;
}

int test_one(ompi_request_t** handle, int* done, Status* status) {
    WaitCall call{Kind::test, {handle, 1}};
    const int error = below.req_test(handle, done, status);
    call.returned_all(*done != 0);
    call.record(*done == 0);
    return error;
}

int test_all(std::size_t count, ompi_request_t** handles, int* done, Status* statuses) {
    WaitCall call{Kind::test, {handles, count}};
    const int error = below.req_test_all(count, handles, done, statuses);
    call.returned_all(*done != 0);
    call.record(*done == 0);
    return error;
}

int test_any(std::size_t count, ompi_request_t** handles, int* index, int* done, Status* status) {
    WaitCall call{Kind::test, {handles, count}};
    const int error = below.req_test_any(count, handles, index, done, status);
    call.returned(*done != 0 ? 1 : 0, index);
    call.record(*done == 0);
    return error;
}

int test_some(std::size_t count, ompi_request_t** handles, int* completed, int* indices,
              Status* statuses) {
    WaitCall call{Kind::test, {handles, count}};
    const int error = below.req_test_some(count, handles, completed, indices, statuses);
    call.returned(*completed, indices);
    call.record(*completed == 0);
    return error;
}

// Not as a call into vtime, since it is none unless the rank is being recorded.
void wait_for_null_request() {
    Recording* const recording = Recording::active();
    if (recording == nullptr || recording->recorder().tested_variable() == nullptr ||
        recording->is_in_call()) {
        return;
    }
    recording->clock().end_burst();
    recording->add_own_burst();
    // Under noise, that may have written the test out.
    if (Recorder& recorder = recording->recorder(); recorder.tested_variable() != nullptr) {
        slots.clear();
        background_ops.clear();
        recorder.wait_for_tested(slots, background_ops);
        recorder.add(event::Wait{.slots = slots, .background_ops = background_ops});
    }
    recording->clock().begin_burst();
}

// Open MPI's own keeps a null request from the request functions.
int mpi_wait(MPI_Request* handle, MPI_Status* status) {
    if (handle == nullptr || *handle == nullptr) {
        PMPI_Comm_call_errhandler(MPI_COMM_WORLD, MPI_ERR_REQUEST);
        return MPI_ERR_REQUEST;
    }
    if (*handle != MPI_REQUEST_NULL) {
        return ompi_request_wait(handle, status) == OMPI_SUCCESS
                   ? MPI_SUCCESS
                   : ompi_errhandler_request_invoke(1, handle, "MPI_Wait");
    }
    wait_for_null_request();
    if (status != MPI_STATUS_IGNORE) {
        OMPI_COPY_STATUS(status, ompi_status_empty, false);
    }
    return MPI_SUCCESS;
}

} // namespace recorded_waits

int get_recorded_request_status(MPI_Request request, int* flag, MPI_Status* status) {
    if (Recording::active() == nullptr || flag == nullptr || request == nullptr) {
        return get_request_status(request, flag, status);
    }
    recorded_waits::WaitCall call{event::Wait::Kind::status, {&request, 1}};
    const int error = get_request_status(request, flag, status);
    call.returned_all(*flag != 0);
    call.record(*flag == 0);
    return error;
}

int wait_unrecorded(ompi_request_t** handle) {
    return recorded_waits::below.req_wait(handle, MPI_STATUS_IGNORE);
}

void record_waits() {
    namespace recorded = recorded_waits;
    replace_function("PMPI_Wait", guarded<recorded::mpi_wait>);
    recorded::below =
        std::exchange(ompi_request_functions, {.req_test = guarded<recorded::test_one>,
                                               .req_test_any = guarded<recorded::test_any>,
                                               .req_test_all = guarded<recorded::test_all>,
                                               .req_test_some = guarded<recorded::test_some>,
                                               .req_wait = guarded<recorded::wait_one>,
                                               .req_wait_any = guarded<recorded::wait_any>,
                                               .req_wait_all = guarded<recorded::wait_all>,
                                               .req_wait_some = guarded<recorded::wait_some>});
}

} // namespace vtime
