// What MPI's point-to-point calls, waits and polls mean in virtual time: timing rules 4 to 7.
//
// It serves one thread at a time. If a rank has several, they take turns (thread_turns.hpp).
#pragma once

#include "rank_model/host.hpp"
#include "rank_model/request_table.hpp"
#include "rank_model/task.hpp"
#include "rank_model/timeline.hpp"

namespace vtime {

class RankModel;
class ThreadTurns;
struct CollectiveStep;

// How many of its requests a wait or a test needs.
enum class WaitsFor : bool { all, any };

// The requests of a wait that the engine does not know, such as those of background operations.
class HostRequests {
public:
    virtual ~HostRequests() = default;
    [[nodiscard]] virtual bool are_complete(WaitsFor wanted) = 0;
    // Lets some time pass. Unless the host knows better, that is RankModel::step().
    virtual Task wait_a_step(RankModel& model, WaitsFor wanted);
};

// What a wait or a test is for. All of it must outlive the task.
struct Awaited {
    std::span<const RequestId> requests{};
    HostRequests* host_requests = nullptr;
    bool others_pending = false; // the call has named further requests, which are pending
};

class RankModel {
public:
    // All must outlive the model.
    RankModel(Rank rank, RankHost& host, Timeline& timeline, RequestTable& requests)
        : rank_{rank}, host_{host}, timeline_{timeline}, requests_{requests} {}
    void set_listener(RankListener& listener) { listener_ = &listener; }
    // Null while the rank has one thread.
    [[nodiscard]] ThreadTurns* threads() const { return threads_; }

    [[nodiscard]] Rank rank() const { return rank_; }
    [[nodiscard]] const MpiSpec& mpi() const { return timeline_.mpi(); }
    [[nodiscard]] Timeline& timeline() const { return timeline_; }
    [[nodiscard]] RequestTable& requests() const { return requests_; }

    // The clock.

    // Moves it by calling `action`, and tells the listener.
    template <class Action> void spend(Span::Kind kind, RequestId cause, Action action) {
        const Instant start = timeline_.now();
        action();
        if (listener_ != nullptr && timeline_.now() > start) {
            listener_->on_spent({kind, start, timeline_.now(), cause});
        }
    }
    void wait_until(Instant instant, RequestId cause) {
        spend(Span::Kind::wait, cause, [&] { timeline_.wait_until(instant); });
    }
    void pay_for_send(ByteCount bytes, Reach reach);
    void pay_for_receive(ByteCount bytes, Reach reach);
    void pay_for_work(Duration cost); // of the library, in a collective
    void fail_poll();

    // Calls. Each starts a request from RequestTable::add(), which must be freed in the end.

    // The model fills in the sequence number.
    void send(const post::Send& send, RequestState::Kind kind = {});
    // A buffered send is a plain one, unless it needs a copy in the attached buffer. Then `id` is
    // complete at once, and the request of `copy` goes on in the background.
    [[nodiscard]] bool needs_copy(ByteCount buffered) const { return !mpi().is_eager(buffered); }
    void send_buffered(RequestId id, const post::Send& copy);
    void receive(const post::Receive& receive);
    // `found` is the request of the probe that has claimed the message.
    void receive_claimed(RequestId found);
    void cancel(RequestId id);
    // Adds the request itself, and sets `found` to it, or to no_request. A failure costs nothing.
    Task probe(const post::Probe& probe, RequestId& found);
    void free(RequestId id);

    // Waits and tests.

    // Afterwards, the requests are applied and taken.
    Task wait_for_all(const Awaited& awaited);
    Task wait_and_free(RequestId id);
    Task wait_and_free_all(std::vector<RequestId> requests);
    // The same as wait_for_all(), but background operations stand still meanwhile.
    Task wait_in_place(const Awaited& awaited);
    // These two take nothing. After a poll, is_due() says what is true at this instant.
    Task wait_until_due(Awaited awaited, WaitsFor wanted);
    Task poll(const Awaited& awaited);
    // Due means committed, and so only to be applied and taken.
    [[nodiscard]] bool is_due(const Awaited& awaited, WaitsFor wanted = WaitsFor::all) const;
    // After a poll: is_due(), and if not, that was a failed poll.
    bool test(const Awaited& awaited, WaitsFor wanted = WaitsFor::all);
    void take_those_due(std::span<const RequestId> requests);
    // If it is due, and not applied yet.
    void apply(RequestId id);
    Task wait_for_buffered_sends();

    // Background operations go on from each completion, so a wait beside them stops at every one.

    [[nodiscard]] bool must_step(const Awaited& awaited) const {
        return requests_.has_background_work() ||
               (awaited.host_requests != nullptr &&
                !awaited.host_requests->are_complete(WaitsFor::all));
    }
    // Moves the clock to the next completion, and applies all that are due then.
    Task step();
    // Applies all that is due by now, and all that follows from it.
    Task settle();

    // Towards the engine, for windows, barriers and hosts.

    // Adds and starts a request, for a post that the caller makes.
    RequestId start();
    void complete_at_once(RequestId id);
    template <class Action> void post(const Action& action) {
        if constexpr (!std::is_same_v<Action, post::Probe>) {
            quiet_until_ = {};
            failed_probes_.clear();
        }
        if constexpr (std::is_same_v<Action, post::Send>) {
            host_.send(action);
        } else if constexpr (std::is_same_v<Action, post::Receive>) {
            host_.receive(action);
        } else {
            host_.post(action);
        }
    }
    // The clock stays where it is; released_at() says when the block ended.
    Task block(post::Until until, Instant deadline = never) {
        return block({until, completions_, deadline}, {});
    }
    // Another model takes the steps in this one's place, and this only counts them.
    Task wait_for_delegate(std::span<const CollectiveStep> steps);
    [[nodiscard]] Instant released_at() const { return released_at_; }
    // The newest request that was committed during the last block, if any.
    [[nodiscard]] RequestId last_committed() const { return last_committed_; }
    // Afterwards, all that is due by now is committed.
    Task synchronize() { return timeline_.now() < quiet_until_ ? Task{} : block(post::Until::now); }
    // Afterwards, every rank has done all that comes before this one's present.
    Task take_turn() {
        return timeline_.now() < turn_until_ ? Task{} : block(post::Until::own_turn);
    }
    // Those that others had issued to this rank, as of its last turn.
    [[nodiscard]] std::uint64_t ordered_writes() const { return ordered_writes_; }

    // From the engine, through the host.

    void hear(const notice::Matched& matched) {
        requests_[matched.request].envelope = matched.envelope;
    }
    void hear(const notice::Completed& completed) {
        requests_.commit(completed.request, completed.at, completed.outcome);
        last_committed_ = completed.request;
        ++completions_;
    }
    void hear(const notice::Released& release);
    // It ignores those that only pace a sender.
    void hear_any(const Notice& notice) {
        if (const auto* matched = std::get_if<notice::Matched>(&notice)) {
            hear(*matched);
        } else if (const auto* completed = std::get_if<notice::Completed>(&notice)) {
            hear(*completed);
        } else if (const auto* release = std::get_if<notice::Released>(&notice)) {
            hear(*release);
        }
    }
    [[nodiscard]] std::uint64_t completions() const { return completions_; }
    void prefetch_frame() const { prefetch_lines(blocked_.address(), 2); }
    void resume() { take_blocked().resume(); }
    // For a host that runs another thread meanwhile.
    std::coroutine_handle<> take_blocked() { return std::exchange(blocked_, {}); }

private:
    friend class ThreadTurns;

    struct FailedProbe {
        Pattern pattern;
        Instant until;
    };

    [[nodiscard]] Reach reach_of(Rank peer) const;
    Task block(const post::Block& block, std::span<const RequestId> awaited);
    void take(RequestId id);
    void take_in_turn(std::span<const RequestId> requests);
    void remove(RequestId id);
    void apply_all_due();
    [[nodiscard]] bool would_fail(const post::Probe& probe) const;
    Task ask_engine(post::Probe probe, RequestId& found);

    [[nodiscard]] bool drives_rendezvous(const Awaited& awaited) const;
    Task wait_a_step(const Awaited& awaited, WaitsFor wanted);
    Task block_until_due(const Awaited& awaited);
    Task step_until_taken(Awaited awaited);
    Task take_after(Task block, std::span<const RequestId> requests);

    Rank rank_;
    RequestId last_committed_ = no_request;
    RankHost& host_;
    RankListener* listener_ = nullptr;
    Timeline& timeline_;
    RequestTable& requests_;
    ThreadTurns* threads_ = nullptr;

    std::coroutine_handle<> blocked_;
    bool awaits_turn_ = false;
    std::uint64_t completions_ = 0;
    std::uint64_t ordered_writes_ = 0;
    Instant released_at_;
    // The engine's lookahead for this rank (notice::Released): until then it need not ask again.
    Instant quiet_until_;
    Instant turn_until_;
    std::vector<FailedProbe> failed_probes_;
};

} // namespace vtime
