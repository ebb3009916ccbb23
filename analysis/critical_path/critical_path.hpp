// The critical path, in memory that does not grow with the run's length.
//
// Nothing is kept to walk back through. Each rank carries the totals of the path that leads to its
// present. A message takes a copy along, and adds what it pays. Whatever has to wait, be it a rank
// for a request or a rendezvous for its receive, takes over the path of what it has waited for. So
// the rank that finishes last ends up with the critical path.
#pragma once

#include "analysis/critical_path/connections.hpp"
#include "replay/replay.hpp"

#include <map>
#include <utility>

namespace vtime {

// Who can keep a request waiting.
enum class Partner : std::uint8_t { none, sender, receiver, collective, lock_holder };

struct Lateness {
    Partner partner{};
    Rank rank = any_source; // the partner, if it is known
    Instant until{};

    // In an exchange, a peer is late as both, and counts as the sender.
    void take_later(Lateness other) {
        if (other.until > until || (other.until == until && other.partner == Partner::sender)) {
            *this = other;
        }
    }
};

struct Interval {
    Instant start;
    Instant end;
};

class CriticalPath : public ReplayObserver {
public:
    void start(const Fabric& fabric, std::size_t ranks) override;
    // Gives back the memory. There is no path afterwards.
    void stop() override { *this = CriticalPath{}; }

    void posted(Rank rank, const Post& post) override;
    void completed(Rank rank, const notice::Completed& completed) final;
    void spent(Rank rank, const Span& span) override;
    void end_waits(Rank rank, bool are_for_epoch) final;
    void released(Rank rank, Instant at, RequestId id) override;
    void reached(Instant horizon) final;
    [[nodiscard]] bool follows_calls() const final { return false; }
    [[nodiscard]] bool accepts_late_receives() const final { return true; }

    void sent(const Message& message) override;
    void matched_by(const Message& message, RequestId id) override;
    void progressed(const Message& message, Rank rank, Instant at) final;
    void transferred(const Message& message, MessagePhase phase,
                     const FlowInterval& interval) override;
    void departed(const Message& message, MessagePhase phase, Instant departure,
                  Instant arrival) override;
    void barrier_filled(const post::Barrier& barrier, std::span<const Rank> members,
                        std::span<const RequestId> requests, Duration transfer) override;

protected:
    // The waits of one call, and the latest partner among its requests. Whom they were for is known
    // only when the call ends, since it may have many requests.
    virtual void waited(Rank /*rank*/, std::span<const Interval> /*waits*/, Lateness /*lateness*/,
                        bool /*are_for_epoch*/) {}

    [[nodiscard]] const Path& path_to(Rank rank) const { return ranks_[index_of(rank)].present; }
    void mark_path_to(Rank rank, std::size_t mark) {
        ranks_[index_of(rank)].present.set_mark(mark);
    }
    [[nodiscard]] Path longest() const;

private:
    struct MessagePaths {
        Path path;    // as far as it has got, but for a payload's latency
        Path arrival; // up to that of its last envelope, clear to send or request
        Duration payload_latency{};
        Instant sender_ready;
        // They stay open until the message's id is used again.
        ConnectionId out = no_connection;
        ConnectionId back = no_connection;
    };
    struct Request {
        enum class Kind : std::uint8_t { answered, receive, probe, drain, barrier };

        Path path; // up to its post, and later to its completion
        Lateness lateness{};
        MessageId message = no_message; // of a receive
        Kind kind{};
    };
    struct RankPaths {
        Path present;
        Instant polling_since = never; // it has waited from then on, for no known cause
        Lateness lateness;
        std::vector<Interval> waits;
        std::vector<Request> requests;
        // Up to each post that makes a message, until the engine has sent them all.
        std::vector<Path> posts;
        std::size_t posts_sent = 0;
    };

    void take(Rank rank, const post::Receive& receive);
    void take(Rank rank, const post::Probe& probe);
    void take(Rank rank, const post::ReceiveClaimed& receive);
    void take(Rank rank, const post::Drain& drain);
    void take(Rank rank, const post::AwaitWrites& await);
    void take(Rank rank, const post::Barrier& barrier);
    template <class Other> void take(Rank rank, const Other& post);

    Request& request(Rank rank, RequestId id) {
        return ranks_[index_of(rank)].requests[index_of(id)];
    }
    Request& open(Rank rank, RequestId id, Request::Kind kind, Partner partner);
    void explain_polling(Rank rank, const Path& cause, Lateness lateness);
    MessagePaths& follow_cause(const Message& message);
    void wait_to_depart(Path& path, const Message& message, MessagePhase phase, Instant departure);

    Connections connections_{0};
    std::vector<MessagePaths> messages_; // by MessageId
    std::vector<RankPaths> ranks_;
    std::map<std::pair<ContextId, Rank>, Path> last_barrier_entries_;
    // They may end a drain or free a lock. By when and where they arrive.
    std::map<std::pair<Instant, Rank>, Path> one_sided_arrivals_;
};

} // namespace vtime
