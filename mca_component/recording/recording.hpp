// One rank's recording. It lies between MPI's calls and whatever serves them: vtime's live rank in
// a modelled run, or the real PML and one-sided component in a real one.
#pragma once

#include "coordination/clock/rank_clock.hpp"
#include "mca_component/recording/call_sites.hpp"
#include "mca_component/recording/requests.hpp"
#include "mca_component/recording/words.hpp"
#include "rank_model/accounts/ledger.hpp"
#include "support/seeded.hpp"

namespace vtime {

class Recording final : private CallSiteSource {
public:
    struct Setup {
        std::filesystem::path file;
        format::RankHeader header;
        format::RankWriter::OnFailure on_failure;
        const RankSettings& settings;
        bool is_real;
    };

    // `clock` must outlive the recording.
    Recording(const Setup& setup, RankClock& clock);
    Recording(const Recording&) = delete;
    Recording& operator=(const Recording&) = delete;

    // Null unless the rank is being recorded.
    static Recording* active() { return active_recording; }
    void begin() { active_recording = this; }
    // Inside the rank's last call.
    void finish();

    [[nodiscard]] bool is_real() const { return is_real_; }
    [[nodiscard]] bool has_failed() const { return writer_.has_failed(); }
    RankClock& clock() { return clock_; }
    Recorder& recorder() { return recorder_; }
    BackgroundRecorder& background_ops() { return background_ops_; }
    RecordedRequests& requests() { return requests_; }
    RecordedWords& words() { return words_; }

    CallSites& sites() { return sites_; }
    // From the wrapper of the function that the application has called.
    void begin_call(const OpenCall& call) {
        open_call_ = call;
        recorder_.begin_call(*this);
    }

    // Around every call that stops the burst, nested ones too. `ended_burst` if there was one.
    void enter(bool ended_burst);
    void leave();
    // So what posts now is one of Open MPI's state machines.
    [[nodiscard]] bool is_in_call() const { return depth_ > 0; }

    // A burst has ended inside a call: the arithmetic of a nonblocking collective.
    void add_background_burst();
    // The same, for a sleep while the rank waits for a file or a thread.
    void add_own_burst() {
        if (clock_.shared() != nullptr) {
            add_arrival();
        }
        recorder_.add_bursts(clock_.take_bursts());
    }
    // MPI_Waitany and MPI_Waitsome poll for a generalized request, under this key.
    static constexpr PollKey host_wait{0};
    void add_poll_of_host_wait() {
        recorder_.add_failed_poll(host_wait,
                                  std::exchange(effects_at_poll_, effects()) != effects());
    }
    // In a real run, a burst is known to have been its arithmetic only if it then posts.
    void keep_arithmetic_of(const BackgroundRecorder::BackgroundOp& background_op);

    // The first call after the start of a nonblocking collective lets it go on.
    void expect_resumption() { must_resume_ = true; }
    [[nodiscard]] bool expects_resumption() const { return must_resume_; }

    // When threads begin to take turns. Returns the number of events.
    std::uint64_t write_all_held();
    // Another thread has the library now.
    void switch_to(ThreadNumber thread);
    [[nodiscard]] bool has_threads() const { return has_threads_; }

    // Changes whenever the rank does something that a poll could have caused.
    [[nodiscard]] std::uint64_t effects() const { return background_ops_.steps() + other_effects_; }
    void count_effect() { ++other_effects_; }

    // While a window is made or freed for real, MPI's own traffic is not the application's.
    void count_window_calls(int change) {
        window_calls_ += change;
        all_window_calls_ += change;
    }
    [[nodiscard]] bool is_any_thread_in_window_call() const { return all_window_calls_ > 0; }
    [[nodiscard]] bool is_in_window_call() const { return window_calls_ > 0; }

    // The calling thread waits for a step in the making of a communicator, whose messages fit one
    // of these. Of the tags, any_tag stands for Open MPI's own.
    void begin_making(std::vector<Pattern> messages) { makings_[thread_] = std::move(messages); }
    void end_making() { makings_.erase(thread_); }
    // One that no call has started.
    BackgroundRecorder::BackgroundOp& spawn_link(BackgroundRecorder::Contexts contexts,
                                                 Tag tag = any_tag);

    void define(ompi_communicator_t* comm);
    // When a wait for the making of a communicator has ended.
    void add_held_definitions();

private:
    // What is kept for a thread while others have the library.
    struct AsideThread {
        Recorder recorder;
        pid_t id = 0;
        int depth = 0;
        int window_calls = 0;
        bool must_resume = false;
        OpenCall open_call{};
    };

    struct Definition {
        ContextId context;
        std::vector<MemberRun> members;
        std::vector<MemberRun> remote_members;

        [[nodiscard]] event::Communicator event() const {
            return {context, members, remote_members};
        }
    };

    void add_arrival();
    SiteId site_of_open_call() override { return sites_.site_of(open_call_); }

    static inline Recording* active_recording = nullptr;

    bool is_real_;
    RankClock& clock_;
    format::RankWriter writer_;
    Recorder recorder_;
    BackgroundRecorder background_ops_;
    RecordedRequests requests_;
    RecordedWords words_;
    CallSites sites_;
    OpenCall open_call_;

    ThreadNumber thread_{};
    pid_t thread_id_ = own_thread_id();
    std::map<ThreadNumber, AsideThread> other_threads_;
    std::map<ThreadNumber, std::vector<Pattern>> makings_;
    std::vector<Definition> held_definitions_;
    bool has_threads_ = false;
    int all_window_calls_ = 0;

    int depth_ = 0;
    int window_calls_ = 0;
    bool must_resume_ = false;
    std::uint64_t other_effects_ = 0;
    std::uint64_t effects_at_poll_ = 0;
    BurstTally arithmetic_;
    BurstTally after_call_; // of MPI_Isendrecv's state machine, which has no background operation
    HostDuration flushed_at_{};
};

inline PollKey poll_key_of(const void* handle) {
    return id_at<PollKey>(reinterpret_cast<std::uintptr_t>(handle));
}

inline PollSite poll_site_of(PollKey key) {
    return id_at<PollSite>(scrambled(index_of(key)) % std::numeric_limits<std::uint16_t>::max() +
                           1);
}

// The members of a group, as ranks of the world.
std::vector<MemberRun> runs_of(ompi_group_t* group);

// PMPI_Request_get_status, recorded or not.
int get_recorded_request_status(MPI_Request request, int* flag, MPI_Status* status);

int wait_unrecorded(ompi_request_t** handle);

// Each wraps what is in place.
void record_messages();
void record_waits();
void record_window(ompi_win_t* window, ompi_communicator_t* parent, ompi_communicator_t* own);

} // namespace vtime
