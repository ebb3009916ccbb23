#include "timewarp/engine.hpp"

#include <algorithm>

namespace vtime {

Engine::Engine(const Platform& platform, std::size_t ranks, NoticeSink& sink)
    : sink_{sink}, transit_{platform, ranks}, lookahead_{transit_.fabric().lookahead()} {
    endpoints_.reserve(ranks);
    for (std::size_t rank = 0; rank < ranks; ++rank) {
        endpoints_.emplace_back(id_at<Rank>(rank), transit_, sink);
    }
    reschedule_all();
}

void Engine::promise(Rank rank, Instant bound) {
    endpoints_[index_of(rank)].promise(bound);
    if (transit_.schedule().needs(rank) == NextStep::Needs::bound) {
        reschedule(rank);
    }
}

bool Engine::advance(std::size_t most_releases) {
    for (const Rank rank : backlogged_) {
        if (!release_from_backlog(rank)) {
            reschedule(rank);
        }
    }
    backlogged_.clear();
    for (releases_ = 0;;) {
        if (releases_ >= most_releases) {
            return false;
        }
        const Instant step = steps().earliest();
        const Instant bound = std::min(bounds().earliest(), turns().earliest());
        const Instant passed = std::min(step, bound);
        if (transit_.next_network_event() < passed) {
            transit_.step_network(passed);
        } else if (step != never && step - lookahead_ < bound) {
            const Rank rank = steps().first();
            step_endpoint(rank, passed + lookahead_);
            if (steps().room() > ranks_that_fit_the_cache) {
                prefetch_successors_of(rank);
            }
        } else if (has_turn()) {
            give_turn(turns().first());
        } else if (passed == never && !transit_.quiet()) {
            reschedule_all(); // some payloads were waiting for one that never came
        } else {
            break;
        }
    }
    if (deadlocked()) {
        release_if_all_finished();
    }
    return true;
}

std::optional<Rank> Engine::held_back_by() const {
    return idle() || bounds().earliest() == never ? std::nullopt : std::optional{bounds().first()};
}

Instant Engine::wanted_bound() const {
    const Instant step = steps().earliest();
    return std::min({transit_.next_network_event(), step == never ? never : step - lookahead_,
                     turns().earliest()});
}

// A release waits until it is the earliest step, when the longest quiet can be promised.
void Engine::step_endpoint(Rank rank, Instant limit) {
    Endpoint& endpoint = endpoints_[index_of(rank)];
    endpoint.take_steps(limit);
    if (endpoint.has_backlog() && release_from_backlog(rank)) {
        return;
    }
    const NextStep next = endpoint.next();
    if (next.at >= limit || !endpoint.is_due_for_release()) {
        return transit_.schedule().set(rank, next);
    }
    transit_.schedule().remove(rank);
    if (next.at <= steps().earliest()) {
        release(rank, horizon(), Instant{});
    } else {
        transit_.schedule().set(rank, next);
    }
}

// The rank may be far past the others, so it is promised nothing.
bool Engine::release_from_backlog(Rank rank) {
    Endpoint& endpoint = endpoints_[index_of(rank)];
    if (!endpoint.take_from_backlog()) {
        return false;
    }
    endpoint.release(Instant{}, Instant{});
    reschedule(rank);
    return true;
}

// Each stage reads what the one before it has asked for. The tree has leaves past the last rank.
void Engine::prefetch_successors_of(Rank rank) const {
    const auto successor = [&](std::size_t turns) {
        return std::min(index_of(steps().successor_of(rank, turns)), endpoints_.size() - 1);
    };
    const std::size_t far = successor(32);
    prefetch(&endpoints_[far]);
    transit_.prefetch_inbox(id_at<Rank>(far));
    const std::size_t near = successor(8);
    endpoints_[near].prefetch_queues();
    const std::size_t next = successor(2);
    endpoints_[next].prefetch_messages();
    sink_.expect(id_at<Rank>(near), id_at<Rank>(next));
}

// Only once every step up to the first turn has been taken.
bool Engine::has_turn() const {
    const Instant turn = turns().earliest();
    return turn != never && (turn < bounds().earliest() ||
                             (turn == bounds().earliest() && turns().first() < bounds().first()));
}

void Engine::give_turn(Rank rank) {
    const Instant turn = turns().earliest();
    transit_.schedule().remove(rank);
    const Instant others = horizon();
    // What the rank posts from now on can wake another a lookahead later.
    release(rank, others, std::clamp(others, turn + Duration{1}, turn + lookahead_));
}

void Engine::release(Rank rank, Instant others, Instant turn_until) {
    const Instant quiet_until =
        std::min(transit_.next_arrival(rank), others == never ? never : others + lookahead_);
    endpoints_[index_of(rank)].release(quiet_until, turn_until);
    ++releases_;
    reschedule(rank);
}

void Engine::reschedule(Rank rank) {
    transit_.schedule().set(rank, endpoints_[index_of(rank)].next());
}

void Engine::reschedule_all() {
    for (std::size_t rank = 0; rank < endpoints_.size(); ++rank) {
        reschedule(id_at<Rank>(rank));
    }
}

void Engine::release_if_all_finished() {
    if (!std::all_of(endpoints_.begin(), endpoints_.end(),
                     [](const Endpoint& each) { return each.finished(); })) {
        return;
    }
    all_finished_ = true;
    for (std::size_t rank = 0; rank < endpoints_.size(); ++rank) {
        sink_.notify(id_at<Rank>(rank), notice::Released{endpoints_[rank].clock(), never, never});
    }
}

} // namespace vtime
