// One rank between MPI_Init and MPI_Finalize: where the time plane, the data plane and Open MPI's
// progress engine meet.
//
// Nonblocking collectives and communicator creation are state machines inside opal_progress, and
// the data plane calls that as often as the host demands. So whenever they may have something to
// do, they are run until they stand still, at once; every other call then finds them idle.
#pragma once

#include "coordination/clock/rank_clock.hpp"
#include "coordination/progress/engine_link.hpp"
#include "mca_component/coll/parked_collectives.hpp"
#include "mca_component/pml/data_plane.hpp"
#include "mca_component/pml/request.hpp"

namespace vtime {

class LiveRank final : private LinkListener {
public:
    LiveRank(const Segment& segment, ProgressThread* progress_thread, DataPlane data_plane);
    LiveRank(const LiveRank&) = delete;
    LiveRank& operator=(const LiveRank&) = delete;

    // Null outside the timed part of the run.
    static LiveRank* active() { return active_rank; }
    // Null also during a RealCall.
    static LiveRank* timed() {
        return active_rank != nullptr && !active_rank->in_real_call() ? active_rank : nullptr;
    }
    void begin();
    // Waits until every rank has finished, and serves this one's sends meanwhile.
    void finish();

    // Whether a call needs the true time, or the rank may run ahead in it
    // (coordination/run_ahead/deferred_time.hpp).
    enum class Time : bool { may_be_provisional, is_true };

    // Every call into vtime holds one. It stops the burst, and starts the next.
    class Entry {
    public:
        explicit Entry(Time time = Time::is_true)
            : live_{*active_rank}, time_{time}, resumes_burst_{live_.enter(time)} {}
        Entry(const Entry&) = delete;
        Entry& operator=(const Entry&) = delete;
        ~Entry() { live_.leave(time_, resumes_burst_); }

        LiveRank* operator->() const { return &live_; }
        LiveRank& operator*() const { return live_; }

    private:
        LiveRank& live_;
        Time time_;
        bool resumes_burst_;
    };

    // Inside an Entry: while this lives, MPI is the real one, and costs no virtual time. What is
    // called may wait only for `peer`'s progress engine, or for ranks that are released already.
    class RealCall {
    public:
        explicit RealCall(LiveRank& live, std::optional<Rank> peer = {});
        RealCall(const RealCall&) = delete;
        RealCall& operator=(const RealCall&) = delete;
        ~RealCall();

    private:
        LiveRank& live_;
        mca_pml_base_module_t timed_pml_ = mca_pml;
        ompi_request_fns_t timed_functions_ = ompi_request_functions;
    };
    [[nodiscard]] bool in_real_call() const { return in_real_call_; }
    // Called by the progress engine during a RealCall.
    void serve_real_call();
    // While there are windows, other ranks may need this one's progress engine at any time.
    void count_windows(int change) { windows_ += change; }

    JobState& job() { return job_; }
    [[nodiscard]] const MpiSpec& mpi() const { return job_.settings.mpi; }
    RankSlot& slot() { return slot_; }
    [[nodiscard]] const Segment& segment() const { return segment_; }
    Reach reach_of(Rank peer) {
        return segment_.ranks()[index_of(peer)].location.node == slot_.location.node
                   ? Reach::within_node
                   : Reach::across_network;
    }
    bool spans_nodes(ompi_communicator_t* comm);
    RankClock& clock() { return clock_; }
    Timeline& timeline() { return clock_.timeline(); }
    DataPlane& data_plane() { return data_plane_; }
    RequestPool& requests() { return requests_; }

    void post(const Post::Action& action);
    // Returns the time of the release, which the caller must bring the clock to.
    Instant block(post::Until until);
    // Blocks until all awaited requests are complete. Returns true if the rank has left earlier,
    // because `may_leave`; it must then commit and take them, and call run_ahead().
    bool block_or_leave(const std::function<bool()>& may_leave);
    void run_ahead(std::span<const EarlyReceive> receives);
    [[nodiscard]] bool may_run_ahead() const;
    // Whether those are all the pending requests, and all the sends whose times deferred time.
    [[nodiscard]] bool has_nothing_but(std::size_t receives, std::size_t provisional_sends);
    // Messages that a matched probe has taken, and no receive yet.
    void count_claims(int change) { claims_ += change; }
    // Around what counts as time in collectives.
    void count_collectives(int change) { collectives_ += change; }

    // Afterwards, all that is due by now is committed.
    void synchronize();
    // Afterwards, every rank has done all that comes before this one's present.
    void take_turn();
    // Those that others had issued to this rank, as of its last turn.
    [[nodiscard]] std::uint64_t ordered_writes() const { return ordered_writes_; }
    void fail_poll();

    // A probe that has failed is known to fail again for a while, without asking the engine.
    [[nodiscard]] bool probe_would_fail(const Pattern& pattern);
    void remember_failed_probe(const Pattern& pattern);

    void start(Request& request);
    void match(Request& request, const Envelope& envelope);
    void commit(Request& request, Instant at);
    void complete_at_once(Request& request);
    void apply(Request& request);
    void take(Request& request);
    void free(Request& request);

    // Until the request is applied.
    void hold_attached_space(Request& request, void* space) {
        request.run.attached_space = space;
        ++buffered_sends_;
    }
    [[nodiscard]] bool has_buffered_sends() const { return buffered_sends_ > 0; }

    // If so, a wait must stop at every completion, to let Open MPI go on from it.
    [[nodiscard]] bool has_background_work() const { return pending_in_background_ > 0; }
    // Moves the clock to the next completion, and applies all that are due then.
    void step();
    // Applies all that is due by now, and all that follows from it.
    void settle();
    void run_state_machines();
    bool move_bytes() override;

    // Around the start of a nonblocking collective, whose requests are background work.
    // `collective` is null if it has failed.
    void begin_state_machine();
    void end_state_machine(ompi_request_t* collective);
    // Something has happened that a state machine may go on from.
    void note_activity();
    [[nodiscard]] bool in_progress() const { return progress_depth_ > 0; }
    // Ends the burst, if any, that a state machine has begun.
    void end_arithmetic();

    // Open MPI has called opal_progress by itself, which it does when it waits.
    void serve_outside_wait();

private:
    struct FailedProbe {
        Pattern pattern;
        Instant until;
    };

    void on_matched(const notice::Matched& matched) override;
    void on_completed(const notice::Completed& completed) override;
    void on_cleared(const notice::ClearToSend& cleared) override {
        data_plane_.clear_to_send(cleared.sequence);
    }

    bool enter(Time time);
    void leave(Time time, bool resumes_burst);
    void note_release(const notice::Released& release);
    void forget_provisional(Request& request);
    void progress();
    void begin_arithmetic();
    void wait_for_bytes(Request& request);
    void apply_all_committed();

    static inline LiveRank* active_rank = nullptr;

    const Segment& segment_;
    JobState& job_;
    RankSlot& slot_;
    RankClock clock_;
    EngineLink link_;
    DataPlane data_plane_;
    RequestPool requests_;

    opal_list_t committed_{}; // and not yet applied, in the engine's order
    std::uint64_t completions_ = 0;
    std::size_t pending_ = 0;
    std::size_t pending_in_background_ = 0;
    std::size_t buffered_sends_ = 0;
    Instant quiet_until_;
    Instant turn_until_;
    std::uint64_t ordered_writes_ = 0;
    std::vector<FailedProbe> failed_probes_;

    std::uint64_t starts_ = 0;
    int calls_with_true_time_ = 0;
    int claims_ = 0;
    int collectives_ = 0;
    std::vector<Request*>
        provisional_sends_; // not yet taken; their times are without the deferred time

    ompi_request_fns_t real_request_functions_ = ompi_request_functions;
    bool in_real_call_ = false;
    std::optional<Rank> real_call_peer_;
    int windows_ = 0;

    int progress_depth_ = 0;
    bool has_closing_callbacks_ = false;
    int starting_state_machines_ = 0;
    std::optional<ParkedCollectives::Key> newest_key_; // of a request since such a start
    ParkedCollectives parked_;
    std::uint64_t activity_ = 0;
    bool state_machines_may_move_ = false;
    int communicators_ = 0;
    std::optional<std::uint64_t> activity_at_outside_wait_;
};

} // namespace vtime
