#include "mca_component/solo/logged_rank.hpp"

#include "mca_component/compat/guarded.hpp"
#include "mca_component/mpi_call.hpp"

namespace vtime::solo {

LoggedRank::LoggedRank(Transport& transport, RankClock& clock)
    : transport_{transport}, clock_{clock} {
    active_rank = this;
    // Before any state machine's callback.
    opal_progress_register(guarded<on_progress>);
    // A forked child must leave the log alone.
    pthread_atfork(nullptr, nullptr, [] {
        if (active_rank != nullptr) {
            active_rank->is_locked_.store(true);
        }
    });
}

void LoggedRank::finish() {
    lock(); // for good
    opal_progress_unregister(guarded<on_progress>);
    active_rank = nullptr;
}

// Open MPI waits by itself, as for the sends in an attached buffer.
int LoggedRank::on_progress() {
    LoggedRank& rank = *active_rank;
    if (rank.depth_ == 0 && (rank.machines_may_move() || rank.transport_.has_completed())) {
        const MpiCall call;
        rank.lock();
        ++rank.depth_;
        rank.take_completed();
        --rank.depth_;
        rank.unlock();
    }
    return 0;
}

// Against another thread that is reading a clock.
void LoggedRank::lock() {
    while (is_locked_.exchange(true, std::memory_order_acquire)) {
        sched_yield();
    }
    thread_.store(pthread_self(), std::memory_order_relaxed);
}

void LoggedRank::enter() {
    ++activity_;
    if (depth_++ == 0) {
        lock();
        // A solo run has none of the waits of on_progress(), and catches up here.
        take_completed();
    }
    transport_.take_step();
}

void LoggedRank::leave() {
    transport_.take_step();
    if (--depth_ == 0) {
        if (transport_.needs_disk()) {
            transport_.use_disk();
        }
        unlock();
    }
}

Request& LoggedRank::create(Request::Kind kind, const Buffer& buffer, int peer, int tag,
                            ompi_communicator_t* comm) {
    return requests_.create(states_.add({}), kind, buffer, peer, tag, comm);
}

int LoggedRank::start(Request& request, ompi_message_t* claimed) {
    const Started started = transport_.start(request, claimed);
    if (started.error != OMPI_SUCCESS) {
        return started.error;
    }
    request.ompi.req_state = OMPI_REQUEST_ACTIVE;
    request.ompi.req_complete = REQUEST_PENDING;
    request.ompi.req_status = ompi_status_empty;
    if (started.is_complete) {
        complete(*transport_.take_completed(requests_));
        machines_may_move_ |= has_mpi_4; // that of MPI_Isendrecv starts unseen
    }
    return OMPI_SUCCESS;
}

void LoggedRank::free(Request& request) {
    if (request.applied()) {
        states_.remove(request.id);
        requests_.recycle(request);
    } else {
        states_[request.id].is_orphan = true;
    }
}

void LoggedRank::complete(Request& request) {
    ompi_request_complete(&request.ompi, true);
    if (states_[request.id].is_orphan) {
        free(request);
    }
}

void LoggedRank::take_completed(Handles awaited) {
    run_machines();
    while (Request* const request = transport_.take_completed(requests_)) {
        // Any other may be a state machine's. To look through many would take longer than to ask.
        constexpr std::size_t most_searched = 64;
        machines_may_move_ |= awaited.size() > most_searched ||
                              std::ranges::find(awaited, &request->ompi) == awaited.end();
        complete(*request);
        run_machines();
    }
}

bool LoggedRank::poll(Handles handles, const std::function<bool()>& is_done) {
    machines_may_move_ |= std::ranges::any_of(handles, [](const ompi_request_t* handle) {
        return handle->req_type == OMPI_REQUEST_COMM && !REQUEST_COMPLETE(handle);
    });
    run_machines();
    transport_.poll();
    take_completed(handles);
    return is_done();
}

void LoggedRank::wait(Handles handles, const std::function<bool()>& is_done) {
    const auto has_pending = [handles](ompi_request_type_t type) {
        return std::ranges::any_of(handles, [type](const ompi_request_t* handle) {
            return handle->req_type == type && !REQUEST_COMPLETE(handle);
        });
    };
    machines_may_move_ |= has_pending(OMPI_REQUEST_COMM);
    const auto awaits = has_pending(OMPI_REQUEST_GEN) ? Transport::Awaits::ranks_or_thread
                                                      : Transport::Awaits::ranks;
    for (take_completed(handles); !is_done(); take_completed(handles)) {
        transport_.await(awaits);
    }
}

void LoggedRank::note_activity() {
    if (active_rank != nullptr) {
        ++active_rank->activity_;
        active_rank->machines_may_move_ = true;
    }
}

bool LoggedRank::machines_may_move() const {
    return machines_may_move_ || communicators_ != communicator_count();
}

void LoggedRank::run_machines() {
    if (!machines_may_move() || std::exchange(are_machines_running_, true)) {
        return;
    }
    const bool yielded = opal_progress_set_yield_when_idle(false);
    run_until_still(activity_, opal_progress);
    opal_progress_set_yield_when_idle(yielded);
    machines_may_move_ = are_machines_running_ = false;
    communicators_ = communicator_count();
}

HostDuration LoggedRank::read_clock(ClockReader reader) {
    const HostDuration real = HostClock::now() - started_;
    if (pthread_equal(thread_.load(std::memory_order_relaxed), pthread_self()) != 0 &&
        !is_locked_.exchange(true, std::memory_order_acquire)) {
        if (transport_.needs_disk()) {
            const bool was_in_burst = clock_.end_burst();
            transport_.use_disk();
            if (was_in_burst) {
                clock_.begin_burst();
            }
        }
        if (const std::optional<HostDuration> logged = transport_.read_clock(reader, real)) {
            lead_.store(*logged - real, std::memory_order_relaxed);
        }
        unlock();
    }
    // Any other read goes on from the last logged one, at the host's pace.
    thread_local HostDuration last{};
    return last = std::max(last, real + lead_.load(std::memory_order_relaxed));
}

} // namespace vtime::solo
