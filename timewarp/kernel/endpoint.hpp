// One rank as the engine sees it: timing rules 5, 6 and 9.
//
// An endpoint takes its rank's posts and its arrivals in order of time, arrivals first in a tie.
// When it is safe to take the next one is the engine's decision.
#pragma once

#include "support/lazy.hpp"
#include "timewarp/matching/match_queues.hpp"
#include "timewarp/protocols/lock_table.hpp"
#include "timewarp/protocols/transit.hpp"

#include <map>

namespace vtime {

// A request that is not complete, for telling the user what a rank waits for.
struct PendingOperation {
    enum class Kind : std::uint8_t { send, receive, probe, access, lock, barrier };

    Kind kind{};
    Pattern peer; // `source` is the peer, whichever way the bytes go
    ByteCount bytes = 0;
};

// NOLINTNEXTLINE(bugprone-exception-escape): moving a small_vector never allocates
class Endpoint {
public:
    // `transit` and `sink` must outlive the endpoint.
    Endpoint(Rank rank, Transit& transit, NoticeSink& sink)
        : rank_{rank}, transit_{&transit}, sink_{&sink} {}

    // Returns whether that may have changed next().
    template <class Action> bool enqueue(Instant at, const Action& action) {
        if (at < clock_) {
            throw_broken_promise();
        }
        clock_ = at;
        const bool is_first = posts_.empty();
        posts_.push_made([&] { return Post{at, action}; });
        return is_first;
    }
    void promise(Instant bound) { clock_ = std::max(clock_, bound); }

    [[nodiscard]] NextStep next() const {
        using Needs = NextStep::Needs;
        const Instant arrival = transit_->next_arrival(rank_);
        const Instant own = own_next();
        const bool wakes_on_envelope = !waiting_probes_.empty() || wakes_on_arrival();
        if (arrival <= own) {
            return {arrival, Needs::nothing, wakes_on_envelope, deferrable_payloads()};
        }
        if (running() && posts_.empty()) {
            return {own, Needs::bound, wakes_on_envelope};
        }
        return {own, is_blocked_until(post::Until::own_turn) ? Needs::turn : Needs::nothing,
                wakes_on_envelope, deferrable_payloads()};
    }

    // Whether the next step needs nothing, and is to release the rank.
    [[nodiscard]] bool is_due_for_release() const {
        return state_ == State::blocked && block_.until != post::Until::own_turn &&
               wake_at_ < transit_->next_arrival(rank_);
    }
    // Takes the steps before `limit` that need nothing, up to a release.
    void take_steps(Instant limit);
    void release(Instant quiet_until, Instant turn_until);

    // A receiver that is slower than its sender in virtual time could never catch up on the host,
    // if it had to stay within a lookahead of it. But nothing can change a receive whose message is
    // there already. So an endpoint with a backlog of unexpected messages takes such receives, and
    // the waits for them, at once. Returns whether the rank is then due for release.
    [[nodiscard]] bool has_backlog() const { return has_backlog_; }
    bool take_from_backlog();

    // Of the envelope that the request has matched last.
    [[nodiscard]] Instant arrival_for(RequestId id) const {
        return requests_[index_of(id)].envelope_arrived_at;
    }

    // What its next steps will touch: first what it points to, and then what that names.
    void prefetch_queues() const;
    void prefetch_messages() const;
    void prefetch_room_for_posts() const { prefetch(posts_.room()); }

    [[nodiscard]] bool finished() const { return state_ == State::finished; }
    [[nodiscard]] bool running() const { return state_ == State::running; }
    [[nodiscard]] Instant clock() const { return clock_; }
    // It may wrap around.
    [[nodiscard]] std::uint32_t arrivals() const { return arrivals_; }

    // Those that the rank has named in Await or, if there are none, all.
    [[nodiscard]] std::vector<PendingOperation> pending_operations() const;

private:
    enum class State : std::uint8_t { running, blocked, finished };

    struct Request {
        PendingOperation operation;
        bool pending = false;
        MessageId claimed{};
        std::uint64_t awaited_in = 0; // the number of the block
        Instant envelope_arrived_at{};
    };

    // As origin and as target. Most ranks are neither.
    struct OneSided {
        // In flight, by window and target.
        std::map<std::pair<ContextId, Rank>, std::size_t> accesses;
        // Each thread of the rank may wait for one of these.
        std::vector<post::Drain> drains;
        std::map<RequestId, Transit::Writes> awaited_writes;
        LockTable locks; // others' on this rank's windows
    };

    [[noreturn]] static void throw_broken_promise();
    [[nodiscard]] Instant own_next() const {
        if (!running()) {
            return wake_at_;
        }
        return posts_.empty() ? clock_ : posts_.front().at;
    }
    [[nodiscard]] bool is_blocked_until(post::Until until) const {
        return state_ == State::blocked && block_.until == until;
    }
    [[nodiscard]] bool wakes_on_arrival() const {
        return is_blocked_until(post::Until::any_arrival) ||
               is_blocked_until(post::Until::any_news);
    }
    [[nodiscard]] std::uint8_t deferrable_payloads() const {
        constexpr std::uint32_t most = 255;
        if (is_blocked_until(post::Until::all_awaited)) {
            return std::clamp(awaited_ - awaited_complete_, 1U, most) - 1;
        }
        return running() && !posts_.empty() ? most : 0;
    }
    [[nodiscard]] bool is_certain(const Post::Action& action);

    void take(const post::Send& send, Instant now);
    void take(const post::Receive& receive, Instant now);
    void take(const post::Probe& probe, Instant now);
    void take(const post::ReceiveClaimed& receive, Instant now);
    void take(const post::Cancel& cancel, Instant now);
    void take(const post::OpenContext& open, Instant now);
    void take(const post::Access& access, Instant now);
    void take(const post::Drain& drain, Instant now);
    void take(const post::AwaitWrites& await, Instant now);
    void take(const post::Lock& lock, Instant now);
    void take(const post::Flush& flush, Instant now);
    void take(const post::Barrier& barrier, Instant now);
    void take(const post::Await& await, Instant now);
    void take(const post::Block& block, Instant now);
    void take(const post::Finish& finish, Instant now);
    void take(const Arrival& arrival);
    void take_envelope(MessageId id, Instant now);
    void take_clear_to_send(MessageId id, Instant now);
    [[nodiscard]] bool is_progressing() const;
    void make_progress(Instant now);
    void take_request(MessageId id, Instant now);
    void finish_incoming_write(const Arrival& arrival);
    void finish_access(const Arrival& arrival);
    void complete_drains_due(Instant now);
    void send_grants(Instant now);

    void open(RequestId id, const PendingOperation& operation);
    void match(RequestId id, MessageId message_id, Instant now);
    void tell_match(RequestId id, const MessageState& message);
    void deliver_if_ready(MessageId id, Instant now);
    void give_credit(const Envelope& received);
    bool try_probe(const post::Probe& probe, Instant now);
    void complete(RequestId id, Instant now, notice::Outcome outcome = notice::Outcome::done);
    void wake_if_satisfied(Instant now);

    Rank rank_;
    State state_ = State::running;
    bool drove_rendezvous_ = false;
    bool has_backlog_ = false;
    Transit* transit_;
    Instant clock_; // the rank posts nothing earlier than this
    Instant wake_at_ = never;
    Fifo<Post> posts_;

    NoticeSink* sink_;
    std::vector<Request> requests_;
    std::uint64_t completions_ = 0;
    post::Block block_;
    std::uint64_t block_number_ = 1;
    std::uint32_t awaited_ = 0;
    std::uint32_t awaited_complete_ = 0;
    std::uint32_t pending_ = 0;
    std::uint32_t arrivals_ = 0;

    MatchQueues queues_;
    std::vector<post::Probe> waiting_probes_; // oldest first
    // Without mpi.async_progress: steps of rendezvous that wait for the rank, in order of arrival.
    std::vector<std::pair<MessagePhase, MessageId>> stalled_;
    Lazy<OneSided> one_sided_;
};

} // namespace vtime
