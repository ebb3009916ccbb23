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
    Instant until{};

    // In an exchange, a peer is late as both, and counts as the sender.
    void take_later(Lateness other) {
        if (other.until > until || (other.until == until && other.partner == Partner::sender)) {
            *this = other;
        }
    }
};

// Its calls are a ReplayObserver's.
class CriticalPath {
public:
    // `fabric` must outlive it.
    CriticalPath(const Platform& platform, const Fabric& fabric, std::size_t ranks);

    void posted(Rank rank, const Post& post);
    void matched(Rank rank, const notice::Matched& matched);
    void completed(Rank rank, const notice::Completed& completed);
    void spent(Rank rank, const Span& span);
    void released(Rank rank, RequestId id);
    void carried(const Carriage& carriage);
    void departed(const Arrival& arrival, Instant departure);
    void noticed(Rank rank, Instant at, Rank poster, std::uint64_t sequence);
    void reached(Instant horizon);

    // The latest partner among the requests that the rank has taken since it was last asked.
    Lateness take_lateness(Rank rank) { return std::exchange(ranks_[index_of(rank)].lateness, {}); }

    [[nodiscard]] Path longest() const;
    LinkUse link_use() { return connections_.link_use(longest().end()); }

private:
    enum class JourneyId : std::uint32_t {};

    // One post's message, with its replies.
    struct Journey {
        enum class Kind : std::uint8_t {
            eager,
            synchronous,
            rendezvous,
            access, // or a flush
            lock,
            unlock_on_request,
            unlock_with_answer,
        };

        Path path;     // as far as it has got, but for a payload's latency
        Path envelope; // up to its envelope's arrival
        Duration payload_latency{};
        Instant sender_ready;
        ConnectionId out{};
        ConnectionId back{}; // the same as `out`, for an eager one
        RequestId request{}; // the poster's
        Kind kind{};
    };
    using Journeys = KeyedPool<JourneyId, Journey>;

    struct Request {
        enum class Kind : std::uint8_t { answered, receive, probe, drain, barrier };

        Path path; // up to its post, and later to its completion
        Lateness lateness{};
        JourneyId message = Journeys::none; // of a receive
        Kind kind{};
    };
    struct RankPaths {
        Path present;
        Instant polling_since = never; // it has waited from then on, for no known cause
        Lateness lateness;
        std::vector<Request> requests;
    };
    struct Gathering {
        std::vector<std::pair<Rank, RequestId>> members;
        Path last_entry;
        Duration transfer{}; // of the bytes that the switches combine
    };

    void take(Rank rank, const post::Send& send);
    void take(Rank rank, const post::Receive& receive);
    void take(Rank rank, const post::Probe& probe);
    void take(Rank rank, const post::ReceiveClaimed& receive);
    void take(Rank rank, const post::Access& access);
    void take(Rank rank, const post::Drain& drain);
    void take(Rank rank, const post::AwaitWrites& absorb);
    void take(Rank rank, const post::Lock& lock);
    void take(Rank rank, const post::Flush& flush);
    void take(Rank rank, const post::Barrier& barrier);
    template <class Other> void take(Rank /*rank*/, const Other& /*post*/) {}

    Request& request(Rank rank, RequestId id) {
        return ranks_[index_of(rank)].requests[index_of(id)];
    }
    void open(Rank rank, RequestId id, Request::Kind kind, Partner partner);
    void explain_polling(Rank rank, const Path& cause, Lateness lateness);
    void set_out(Rank from, Rank to, std::uint64_t sequence, RequestId request, Journey::Kind kind);
    void retire(JourneyId id);
    Path up_to_departure(const Journey& journey, const Arrival& arrival, Instant departure);
    void answer(JourneyId id, const Arrival& arrival, const Path& path);

    MpiSpec mpi_;
    bool has_queues_;
    const Fabric& fabric_;
    Connections connections_;
    Journeys journeys_;
    std::vector<RankPaths> ranks_;
    std::map<std::pair<ContextId, Rank>, Gathering> barriers_;
    // One-sided arrivals, which may end a drain or free a lock, by when and where they arrive.
    std::map<std::pair<Instant, Rank>, Path> landings_;
};

} // namespace vtime
