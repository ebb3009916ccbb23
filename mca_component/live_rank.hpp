// The rank model's host in a live run, from MPI_Init to MPI_Finalize. Here the model meets the real
// bytes, the shared memory that leads to the engine, and Open MPI's progress engine.
#pragma once

#include "coordination/progress/engine_link.hpp"
#include "mca_component/coll/state_machines.hpp"
#include "mca_component/coll/step_data.hpp"
#include "mca_component/pml/data_plane.hpp"
#include "mca_component/pml/run_ahead.hpp"
#include "rank_model/barriers.hpp"

namespace vtime {

class LiveRank final : private LinkListener, private RankHost, private RankListener {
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
    void swap_real_call(bool& other) { std::swap(in_real_call_, other); }
    // Called by the progress engine during a RealCall.
    void serve_real_call();
    // While there are windows, other ranks may need this one's progress engine at any time.
    void count_windows(int change) { windows_ += change; }

    JobState& job() { return job_; }
    [[nodiscard]] const MpiSpec& mpi() const { return job_.settings.mpi; }
    RankSlot& slot() { return slot_; }
    [[nodiscard]] const Segment& segment() const { return segment_; }
    [[nodiscard]] Reach reach_of(Rank peer) const override {
        return segment_.reach(slot_.rank, peer);
    }
    [[nodiscard]] bool spans_nodes(ompi_communicator_t* comm) const;
    RankClock& clock() { return clock_; }
    Timeline& timeline() { return clock_.timeline(); }
    DataPlane& data_plane() { return data_plane_; }
    RankModel& model() { return model_; }
    RequestPool& handles() { return handles_; }
    StateMachines& state_machines() { return state_machines_; }
    RunAhead& run_ahead() { return run_ahead_; }
    // Windows are read and written in virtual order.
    [[nodiscard]] bool needs_true_time() const { return calls_with_true_time_ > 0 || windows_ > 0; }

    // `call` has the model start the request.
    template <class Call> void start(Request& request, Call call) {
        activate(request);
        call();
        note_start(request);
    }
    void free(Request& request);
    // The model's wait, which the rank may leave early.
    void wait_for_all(const Awaited& awaited);

    // The same on all ranks (mca_component/coll/small_collectives.hpp).
    [[nodiscard]] bool delegates_collectives() const { return delegates_collectives_; }
    // Returns false if the rank must take the steps itself. Once it `has_result`, it may run ahead.
    bool try_to_delegate(ContextId context, std::span<const CollectiveStep> steps,
                         const std::function<bool()>& has_result);

    // Around the steps of a hierarchical collective, and the end of its real side.
    void add_step_data(ContextId context, StepData& data);
    void remove_step_data(const StepData& data);
    // Starts to send the real bytes, and returns the post with their place.
    post::Send dispatch(post::Send send, const Buffer& buffer, bool& in_flight);
    void wait_for_peer(Rank peer, const std::function<bool()>& done) {
        link_.wait_for_peer(peer, done);
    }

    // For a rank whose threads take turns (mca_component/threads/library.hpp).
    [[nodiscard]] bool has_threads() const { return model_.threads() != nullptr; }
    void share_core() { link_.share_core(); }
    void block_for_threads(const Post& block);
    void serve_while_threads_run(HostDuration nap);
    // All its threads wait or sleep, which the watchdog must know.
    void count_idle_round();

    // Starts to receive the real bytes.
    void on_matched(const notice::Matched& matched) override;
    bool move_bytes() override;
    // From another thread, while no call is open. Returns whether eager messages are left.
    bool move_bytes_outside_calls();
    // Open MPI has called opal_progress by itself, which it does when it waits.
    void serve_outside_wait();

private:
    void on_completed(const notice::Completed& completed) override;
    void on_cleared(const notice::ClearToSend& cleared) override {
        data_plane_.clear_to_send(cleared.sequence);
    }

    void post(const Post::Action& action) override;
    void send(const post::Send& send) override;
    void await(RequestId id) override;
    bool block(const post::Block& block, std::span<const RequestId> awaited) override;
    void wake_background(RequestId applied) override;
    void run_background() override { state_machines_.run(); }

    void on_failed_poll() override { count_failed_polls(1); }
    void before_apply(RequestId id) override;
    void after_apply(RequestId id) override;
    void before_remove(RequestId id) override;

    std::optional<notice::Released> release_from(const Post& block,
                                                 std::span<const RequestId> awaited);
    [[nodiscard]] StepData* step_data_of(ContextId context) const;
    bool serve_real_collectives();
    void count_failed_polls(std::uint64_t polls);
    bool enter(Time time);
    void leave(Time time, bool resumes_burst);
    void activate(Request& request);
    void note_start(Request& request);

    static inline LiveRank* active_rank = nullptr;

    const Segment& segment_;
    JobState& job_;
    RankSlot& slot_;
    RankClock clock_;
    EngineLink link_;
    DataPlane data_plane_;
    RequestTable requests_;
    RequestPool handles_;
    RankModel model_{slot_.rank, *this, clock_.timeline(), requests_};
    StateMachines state_machines_{clock_};
    RunAhead run_ahead_{*this};
    std::function<bool()> has_all_messages_ = [this] { return run_ahead_.has_all_messages(); };

    bool delegates_collectives_ =
        segment_.runs_ahead() && job_.settings.has_usual_algorithms && segment_.oversubscribed();
    const std::function<bool()>* has_delegated_result_ = nullptr;
    std::vector<std::pair<ContextId, StepData*>> step_data_; // one for each thread, at most
    std::uint64_t starts_ = 0;
    int calls_with_true_time_ = 0;
    std::optional<std::uint64_t> activity_at_outside_wait_;

    ompi_request_fns_t real_request_functions_ = ompi_request_functions;
    bool in_real_call_ = false;
    std::optional<Rank> real_call_peer_;
    int windows_ = 0;
};

inline BarrierGroup barrier_group_of(ompi_communicator_t* comm) {
    return {context_of(comm), world_rank_of(comm, 0),
            static_cast<std::uint32_t>(ompi_comm_rank(comm)),
            static_cast<std::uint32_t>(ompi_comm_size(comm))};
}

} // namespace vtime
