// The time plane: a conservative discrete-event engine that sees envelopes and sizes.
//
// Let T be the earliest time at which anything can still happen: the next step of an endpoint or of
// the network, or the bound on a running rank. No rank affects another sooner than the lookahead,
// so an endpoint may take any step before T + lookahead. A new flow slows the others at once, so
// the network steps only to an instant that every endpoint has passed. Each endpoint, and the
// network, therefore sees the same events in the same order however the posts are interleaved.
#pragma once

#include "timewarp/kernel/endpoint.hpp"

namespace vtime {

class Engine {
public:
    // `sink` must outlive the engine. Throws InputError if the platform does not hold the ranks.
    Engine(const Platform& platform, std::size_t ranks, NoticeSink& sink);

    // It must outlive the engine.
    void observe(MessageObserver& observer) { transit_.observe(observer); }

    // Lets the completions that a waiting rank needs be told together, with the last of them, which
    // is faster. No time changes, but a notice may then be of an instant before horizon().
    void tell_completions_late() { transit_.schedule().defer_payloads(); }

    void post(Rank rank, const Post& post) { this->post(rank, post.at, post.action); }

    // For a Post::Action or, which is faster, one of its alternatives.
    template <class Action> void post(Rank rank, Instant at, const Action& action) {
        ++posts_;
        if constexpr (std::is_same_v<Action, Post::Action>) {
            sends_ += std::holds_alternative<post::Send>(action) ? 1 : 0;
        } else {
            sends_ += std::is_same_v<Action, post::Send> ? 1 : 0;
        }
        Endpoint& endpoint = endpoints_[index_of(rank)];
        if (endpoint.enqueue(at, action)) {
            reschedule(rank);
        }
        if (endpoint.has_backlog() && (backlogged_.empty() || backlogged_.back() != rank)) {
            backlogged_.push_back(rank);
        }
    }

    // The rank, which is running, will post nothing earlier than `bound`.
    void promise(Rank rank, Instant bound);

    // Commits all that no rank can still change, and tells the sink. It stops early, and returns
    // false, once it has released so many ranks.
    bool advance(std::size_t most_releases = std::numeric_limits<std::size_t>::max());

    // The rest describes the state after advance().

    // The running rank with the lowest bound, if a higher bound would let the engine go on.
    [[nodiscard]] std::optional<Rank> held_back_by() const;

    // The engine can go on once every running rank has passed this. `never` if it is idle.
    [[nodiscard]] Instant wanted_bound() const;

    // Nothing happens before this any more.
    [[nodiscard]] Instant horizon() const {
        return std::min(std::min(steps().earliest(), bounds().earliest()),
                        std::min(turns().earliest(), transit_.next_network_event()));
    }

    // Whether nothing is posted or in transit that the engine has yet to commit.
    [[nodiscard]] bool idle() const {
        return steps().earliest() == never && turns().earliest() == never && transit_.quiet();
    }

    [[nodiscard]] bool all_finished() const { return all_finished_; }
    [[nodiscard]] bool deadlocked() const {
        return bounds().earliest() == never && !all_finished_ && idle();
    }

    [[nodiscard]] std::uint64_t posts() const { return posts_; }
    [[nodiscard]] std::uint64_t sends() const { return sends_; }
    [[nodiscard]] const Fabric& fabric() const { return transit_.fabric(); }
    [[nodiscard]] std::size_t ranks() const { return endpoints_.size(); }
    [[nodiscard]] const Endpoint& endpoint(Rank rank) const { return endpoints_[index_of(rank)]; }
    [[nodiscard]] std::size_t undelivered_messages() const {
        return transit_.undelivered_messages();
    }

private:
    [[nodiscard]] const EventQueue<Rank>& steps() const { return transit_.schedule().steps(); }
    [[nodiscard]] const EventQueue<Rank>& bounds() const { return transit_.schedule().bounds(); }
    [[nodiscard]] const EventQueue<Rank>& turns() const { return transit_.schedule().turns(); }

    void step_endpoint(Rank rank, Instant limit);
    bool release_from_backlog(Rank rank);
    [[nodiscard]] bool has_turn() const;
    void prefetch_successors_of(Rank rank) const;
    void give_turn(Rank rank);
    void release(Rank rank, Instant others, Instant turn_until);
    void reschedule(Rank rank);
    void reschedule_all();
    void release_if_all_finished();

    NoticeSink& sink_;
    Transit transit_;
    Duration lookahead_;
    std::vector<Endpoint> endpoints_;
    std::vector<Rank> backlogged_; // those with a backlog that have posted since the last advance
    bool all_finished_ = false;
    std::size_t releases_ = 0; // in this advance
    std::uint64_t posts_ = 0;
    std::uint64_t sends_ = 0;
};

} // namespace vtime
