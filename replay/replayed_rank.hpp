// A replayed rank's requests and waits. They follow the plugin's own step for step
// (mca_component/live_rank.hpp and waiting.hpp), which is what makes a replay exact.
#pragma once

#include "rank_model/task.hpp"
#include "replay/atomics/shared_word.hpp"
#include "replay/doubts/rank_doubts.hpp"
#include "replay/groups.hpp"
#include "replay/poll_schedule.hpp"
#include "replay/prices.hpp"
#include "timewarp/engine.hpp"
#include "timewarp/protocols/send_window.hpp"

#include <list>
#include <map>

namespace vtime::replaying {

// Open MPI uses neither.
inline constexpr Tag supplied_tag{-4};  // for the messages of an algorithm
inline constexpr Tag unmatched_tag{-5}; // for a receive that was cancelled

// What all ranks of one replay share.
struct Job {
    const TraceInfo& trace;
    const ReplayPlan& plan;
    const BurstPrices& prices;
    Engine& engine;
    Groups& groups;
    ReplayObserver* observer;
    Reading reading;
    const WordIndex* word_index; // null if no access depends on a value
    bool awaits_words;

    std::uint64_t events = 0;
    std::uint64_t kept_choices = 0; // of wildcards, MPI_Waitany and the like
    bool splits_by_node = false;
    Doubts doubts{};
    std::map<WordName, SharedWord> words{};
};

// What a wait is for.
struct Awaited {
    std::span<const RequestId> requests{};
    std::span<const BackgroundId> background_ops{};
    bool others_pending = false;
    bool is_for_host = false; // then the plugin applies all that is due at each poll
};

class ReplayedRank {
public:
    // Both must outlive the rank.
    ReplayedRank(Job& job, Rank rank, RankReader& reader);
    ReplayedRank(const ReplayedRank&) = delete;
    ReplayedRank& operator=(const ReplayedRank&) = delete;

    // Throws InputError, with the place in the trace.
    [[noreturn]] void refuse(std::string_view cause) const;
    void check(Rank peer) const;

    [[nodiscard]] Job& job() const { return job_; }
    [[nodiscard]] const MpiSpec& mpi() const { return job_.plan.platform.mpi; }
    [[nodiscard]] Rank rank() const { return rank_; }
    Timeline& timeline() { return timeline_; }

    const Contexts::Context& context(ContextId id);
    const Contexts::Context& define(const event::Communicator& communicator);

    // Null on the recorded platform, and inside collectives, where the choices are Open MPI's.
    RankDoubts* doubts() { return is_in_collective_ ? nullptr : doubts_.get(); }
    void set_in_collective(bool is_so) { is_in_collective_ = is_so; }

    // The engine's side.
    void hear(const Notice& notice);
    void resume() { std::exchange(blocked_, {}).resume(); }

    // Moves the clock by calling `action`, and tells the observer.
    template <class Action> void spend(Span::Kind kind, RequestId cause, Action action) {
        const Instant start = timeline_.now();
        action();
        tell({kind, start, timeline_.now(), cause});
    }
    void tell(const Span& span) const {
        if (job_.observer != nullptr && span.end > span.start) {
            job_.observer->spent(rank_, span);
        }
    }
    [[nodiscard]] BurstPrices::Price price_of(const event::Burst& burst) const {
        return job_.prices.of(burst, speedups_);
    }
    void compute(const event::Burst& burst);
    void fail_poll();
    void wait_until(Instant instant, RequestId cause);

    template <class Action> void post(const Action& action) {
        if (job_.observer != nullptr) {
            job_.observer->posted(rank_, {timeline_.now(), action});
        }
        if constexpr (std::is_same_v<Action, post::Send>) {
            send_window_.note(action, mpi());
        }
        job_.engine.post(rank_, timeline_.now(), action);
        ++posts_since_block_;
    }
    struct Release : std::suspend_always {
        ReplayedRank* rank;
        void await_suspend(std::coroutine_handle<> task) const { rank->blocked_ = task; }
        [[nodiscard]] Instant await_resume() const { return rank->release_.at; }
    };
    [[nodiscard]] Release block(post::Until until, Instant deadline = never);
    // So that a rank that never waits does not hand the engine its whole trace.
    [[nodiscard]] bool should_pause() const { return posts_since_block_ >= 256; }
    [[nodiscard]] bool outruns_receivers() const { return send_window_.is_full(); }
    Task take_turn();
    [[nodiscard]] std::uint64_t ordered_writes() const { return ordered_writes_; }

    // Requests. One that is started must be freed.
    RequestId start(bool is_receive = false);
    RequestId send(const event::Send& send);
    RequestId receive(const event::Receive& receive);
    Task cancel(RequestId id);
    void receive_claimed(RequestId probe);
    void complete_at_once(RequestId id);
    void apply(RequestId id);
    void free(RequestId id);
    [[nodiscard]] bool is_applied(RequestId id) const { return request(id).is_applied; }
    [[nodiscard]] bool is_empty(RequestId id) const { return request(id).is_empty; }

    // Waits. Afterwards the requests are applied and taken.
    Task wait_for_all(Awaited awaited);
    Task wait_and_free(RequestId id);
    Task wait_for_buffered_sends();

    // These take nothing.
    Task wait_for_chosen(Awaited awaited);
    Task poll_until_due(Awaited awaited, PollLoop loop);
    Task probe(const event::Probe& probe, RequestId& found);
    Task fail_polls(const event::Polls& polls);
    void take_all(Awaited awaited);
    // One test, which takes the requests if they are due.
    Task test_once(Awaited awaited, PollLoop loop);
    // Once they are due, and before they are taken.
    void doubt_wait(const event::Wait& wait, Awaited awaited);

    // The background.
    [[nodiscard]] bool has_background_work() const { return pending_in_background_ > 0; }
    [[nodiscard]] bool has_pending() const { return pending_ > 0; }
    Task step();
    Task settle();
    // At the start of each MPI call.
    void enter() {
        if (background_may_move_) {
            run_background();
        }
    }
    void spawn(BackgroundId id);
    // Between these two, the rank's own events bring the background operation's first round.
    void begin_background(BackgroundId id);
    void end_background();
    void add_to_background(RequestId id);
    // A wait has taken them.
    void forget(std::span<const BackgroundId> background_ops);

private:
    struct BackgroundOp;
    struct Request {
        Instant committed_at = never;
        RequestId due_before = no_request;
        RequestId due_after = no_request;
        Rank source{};
        std::uint64_t sequence = 0;
        ByteCount bytes = 0;
        BackgroundOp* waiter = nullptr;
        // Of a receive or a probe: what it matches, and what the program had left open.
        Pattern pattern{};
        event::Wildcards wildcards{};
        bool was_polled = false;
        Instant cancelled_in_vain_at = never;
        bool is_receive = false;
        bool is_applied = false;
        bool is_empty = false;
        bool gets_cancelled = false;
        bool in_background = false;
        bool is_orphan = false;
        bool is_awaited = false;
        bool is_buffered = false;
        bool owes_overhead = false;
    };
    struct BackgroundOp {
        BackgroundId id{};
        std::shared_ptr<const std::vector<BackgroundStep>> steps;
        std::size_t next = 0;
        std::vector<RequestId> requests{};
        std::list<BackgroundOp>::iterator place{};
    };

    Request& request(RequestId id) { return requests_[id]; }
    [[nodiscard]] const Request& request(RequestId id) const { return requests_[id]; }
    [[nodiscard]] Reach reach_of(Rank peer) const;
    RequestId post_send(const event::Send& send);
    void commit(RequestId id, Instant at, bool is_empty);
    void take(RequestId id);
    void recycle(RequestId id);
    void doubt_match(RequestId id, std::string_view call);
    void apply_all_committed();

    [[nodiscard]] bool are_finished(std::span<const BackgroundId> background_ops) const;
    [[nodiscard]] bool is_due(Awaited awaited) const;
    [[nodiscard]] bool is_applied(Awaited awaited) const;
    [[nodiscard]] bool must_step(Awaited awaited) const;
    [[nodiscard]] bool drives_rendezvous(Awaited awaited) const;
    [[nodiscard]] bool is_earlier(RequestId left, RequestId right) const;
    Task poll(Awaited awaited);
    [[nodiscard]] PollPrices poll_prices() const {
        return {job_.prices, speedups_, mpi().poll_overhead};
    }
    [[nodiscard]] std::vector<PricedPolls> judge(const PollLoop& loop) const;
    PollSchedule poll_schedule_of(std::span<const PricedPolls> polls);
    void skip_polls(PollSchedule& poll_schedule, Instant until, RequestId cause);
    void end_loop(const PollLoop& loop, std::span<const PricedPolls> polls,
                  PollSchedule& poll_schedule);
    Task step_until_applied(Awaited awaited);

    BackgroundOp& add_background(BackgroundId id);
    void schedule(BackgroundOp& background_op);
    void take_step(BackgroundOp& background_op);
    void run_background();

    Job& job_;
    Rank rank_;
    RankReader& reader_;
    Speedups speedups_;
    Timeline timeline_;
    Contexts contexts_;
    std::unique_ptr<RankDoubts> doubts_;
    bool is_in_collective_ = false;

    Pool<RequestId, Request> requests_;
    // The ends of the list of those that are committed and not applied, in the engine's order.
    RequestId oldest_due_ = no_request;
    RequestId newest_due_ = no_request;
    RequestId last_committed_ = no_request;
    std::uint64_t completions_ = 0;
    std::size_t pending_ = 0;
    std::size_t pending_in_background_ = 0;
    std::size_t buffered_sends_ = 0;
    std::vector<RequestId> in_order_;

    std::coroutine_handle<> blocked_;
    notice::Released release_;
    std::uint64_t ordered_writes_ = 0;
    std::uint32_t posts_since_block_ = 0;
    SendWindow send_window_;

    std::list<BackgroundOp> background_ops_;
    BackgroundOp* starting_ = nullptr;
    std::multimap<std::uint64_t, BackgroundOp*>
        ready_background_;                                // by the order of their next steps
    std::map<BackgroundId, Instant> finished_background_; // that no wait has taken yet
    bool background_may_move_ = false;
};

} // namespace vtime::replaying
