// A rank whose course can be repeated. It lies beneath the recorder, and the same code runs in the
// logged run and in each solo run. Only its transport differs.
//
// The application, and Open MPI's collectives, hold requests of ours. These complete only when the
// rank takes them from the transport, one by one, so their order and their steps are all that a log
// must say for every wait, test and cancel to end as it did.
//
// Open MPI's state machines (coll/state_machines.hpp) move in any call of opal_progress, and only
// the logged run calls that as often as the host demands. So here too they are run until they stand
// still, whenever they may have something to do.
#pragma once

#include "mca_component/solo/transport.hpp"

namespace vtime::solo {

class LoggedRank {
public:
    // Both must outlive this, which must never be destroyed.
    LoggedRank(Transport& transport, RankClock& clock);
    LoggedRank(const LoggedRank&) = delete;
    LoggedRank& operator=(const LoggedRank&) = delete;

    // Null outside the recorded part of a logged run or a solo run.
    static LoggedRank* active() { return active_rank; }
    void finish();

    // Every call holds one. They nest.
    class Call {
    public:
        Call() : rank_{*active_rank} { rank_.enter(); }
        Call(const Call&) = delete;
        Call& operator=(const Call&) = delete;
        ~Call() { rank_.leave(); }

        LoggedRank* operator->() const { return &rank_; }

    private:
        LoggedRank& rank_;
    };

    // These need a Call. A new request is inactive, and has no callbacks.
    Request& create(Request::Kind kind, const Buffer& buffer, int peer, int tag,
                    ompi_communicator_t* comm);
    int start(Request& request, ompi_message_t* claimed = nullptr);
    void free(Request& request);
    Transport& transport() { return transport_; }

    using Handles = std::span<ompi_request_t* const>;
    // `is_done` is asked whenever all that has come is taken, and must then stay true.
    bool poll(Handles handles, const std::function<bool()>& is_done);
    void wait(Handles handles, const std::function<bool()>& is_done);

    // A state machine has been started, or has shown that it moves.
    static void note_activity();

    // From the start of the run. From any thread or a signal handler, and after finish() too.
    HostDuration read_clock(ClockReader reader);

private:
    static int on_progress();
    void enter();
    void leave();
    void lock();
    void unlock() { is_locked_.store(false, std::memory_order_release); }
    void complete(Request& request);
    void take_completed(Handles awaited = {});
    [[nodiscard]] bool machines_may_move() const;
    void run_machines();

    static inline LoggedRank* active_rank = nullptr;

    Transport& transport_;
    RankClock& clock_;
    RequestPool requests_;
    struct State {
        bool is_orphan = false; // it was freed while pending
    };
    Pool<RequestId, State> states_;
    int depth_ = 0;

    bool machines_may_move_ = false;
    bool are_machines_running_ = false;
    int communicators_ = communicator_count();
    std::uint64_t activity_ = 0;

    // Only the thread that made the last call has its clocks logged, and only between calls.
    std::atomic<bool> is_locked_{false};
    std::atomic<pthread_t> thread_{pthread_self()};
    HostTime started_ = HostClock::now();
    std::atomic<HostDuration> lead_{}; // of the log's clock over the real one, at its last reading
};

// Each replaces its own family of functions. Untimed communicators keep the PML that is in place.
void log_messages();
void log_waits();
// MPI_Request_get_status's look at a request.
void poll_logged(ompi_request_t* handle);

} // namespace vtime::solo
