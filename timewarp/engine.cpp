#include "timewarp/engine.hpp"

#include <algorithm>

namespace vtime {

Engine::Engine(const Platform& platform, std::size_t ranks, NoticeSink& sink)
    : sink_{sink}, transit_{platform, ranks}, lookahead_{transit_.lookahead()} {
    endpoints_.reserve(ranks);
    for (std::size_t rank = 0; rank < ranks; ++rank) {
        endpoints_.emplace_back(id_at<Rank>(rank), transit_, sink);
        reschedule(id_at<Rank>(rank));
    }
}

void Engine::post(Rank rank, const Post& post) {
    endpoints_[index_of(rank)].enqueue(post);
    reschedule(rank);
}

void Engine::promise(Rank rank, Instant bound) {
    endpoints_[index_of(rank)].promise(bound);
    reschedule(rank);
}

void Engine::advance() {
    for (;;) {
        const Instant step = steps_.earliest();
        const Instant bound = bounds_.earliest();
        if (transit_.next_network_event() < std::min(step, bound)) {
            transit_.step_network();
        } else if (step != never && step - lookahead_ < bound) {
            step_endpoint(steps_.first());
        } else {
            break;
        }
        for (const Rank rank : transit_.hastened()) {
            reschedule(rank);
        }
        transit_.hastened().clear();
    }
    release_if_all_finished();
}

std::optional<Rank> Engine::held_back_by() const {
    return idle() || bounds_.earliest() == never ? std::nullopt : std::optional{bounds_.first()};
}

bool Engine::idle() const {
    return steps_.earliest() == never && transit_.quiet();
}

bool Engine::deadlocked() const {
    return !all_finished_ && idle() && bounds_.earliest() == never;
}

void Engine::step_endpoint(Rank rank) {
    Endpoint& endpoint = endpoints_[index_of(rank)];
    if (endpoint.step()) {
        steps_.set(rank, never);
        const Instant others =
            std::min({steps_.earliest(), bounds_.earliest(), transit_.next_network_event()});
        endpoint.release(
            std::min(transit_.next_arrival(rank), others == never ? never : others + lookahead_));
    }
    reschedule(rank);
}

void Engine::reschedule(Rank rank) {
    const Endpoint::Next next = endpoints_[index_of(rank)].next();
    steps_.set(rank, next.known ? next.at : never);
    bounds_.set(rank, next.known ? never : next.at);
}

void Engine::release_if_all_finished() {
    if (!deadlocked() || !std::all_of(endpoints_.begin(), endpoints_.end(),
                                      [](const Endpoint& each) { return each.finished(); })) {
        return;
    }
    all_finished_ = true;
    for (std::size_t rank = 0; rank < endpoints_.size(); ++rank) {
        sink_.notify(id_at<Rank>(rank), notice::Released{endpoints_[rank].clock(), never});
    }
}

} // namespace vtime
