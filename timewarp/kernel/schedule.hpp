// When the engine must next attend to each endpoint, and what that depends on.
#pragma once

#include "timewarp/kernel/event_queue.hpp"

#include <array>
#include <utility>

namespace vtime {

// The earliest time at which an endpoint can do anything.
struct NextStep {
    enum class Needs : std::uint8_t {
        nothing,
        bound, // the rank is running, and may post at that time or at any later one
        turn,  // the rank waits for Until::own_turn
    };

    Instant at;
    Needs needs{};
    bool wakes_on_envelope = false;       // an envelope alone may wake the rank
    std::uint8_t deferrable_payloads = 0; // so many can arrive without waking it
};

class Schedule {
public:
    using Needs = NextStep::Needs;

    explicit Schedule(std::size_t ranks)
        : queues_{EventQueue<Rank>{ranks}, EventQueue<Rank>{ranks}, EventQueue<Rank>{ranks}},
          states_(ranks) {}

    // Each endpoint is in one of these.
    [[nodiscard]] const EventQueue<Rank>& steps() const {
        return queues_[index_of(Needs::nothing)];
    }
    [[nodiscard]] const EventQueue<Rank>& bounds() const { return queues_[index_of(Needs::bound)]; }
    [[nodiscard]] const EventQueue<Rank>& turns() const { return queues_[index_of(Needs::turn)]; }

    [[nodiscard]] Needs needs(Rank rank) const { return states_[index_of(rank)].needs; }

    void set(Rank rank, const NextStep& next) {
        const State before =
            std::exchange(states_[index_of(rank)],
                          {next.needs, next.wakes_on_envelope,
                           defers_payloads_ ? next.deferrable_payloads : std::uint8_t{0}});
        if (before.needs != next.needs) {
            remove(rank, before.needs);
        }
        queues_[index_of(next.needs)].set(rank, next.at);
    }

    // Until the next set().
    void remove(Rank rank) { remove(rank, needs(rank)); }

    void note_arrival(Rank rank, Instant at) {
        const State state = states_[index_of(rank)];
        if (at <= queues_[index_of(state.needs)].at(rank)) {
            set(rank, {at, Needs::nothing, state.wakes_on_envelope, state.deferrable_payloads});
        }
    }

    // An eager message's envelope causes nothing at another rank, and its payload follows. So the
    // endpoint can take it late, still in order, along with its next step.
    void note_eager_envelope(Rank rank, Instant at) {
        if (const State state = states_[index_of(rank)];
            state.wakes_on_envelope || state.needs != Needs::nothing) {
            note_arrival(rank, at);
        }
    }

    // The same for payloads that do not end a wait. Their completions are then told late.
    void defer_payloads() { defers_payloads_ = true; }
    void note_payload(Rank rank, Instant at) {
        if (std::uint8_t& deferrable_payloads = states_[index_of(rank)].deferrable_payloads;
            deferrable_payloads > 0) {
            --deferrable_payloads;
        } else {
            note_arrival(rank, at);
        }
    }

private:
    struct State {
        Needs needs{};
        bool wakes_on_envelope = false;
        std::uint8_t deferrable_payloads = 0;
    };

    void remove(Rank rank, Needs needs) {
        if (EventQueue<Rank>& queue = queues_[index_of(needs)]; queue.at(rank) != never) {
            queue.set(rank, never);
        }
    }

    std::array<EventQueue<Rank>, 3> queues_;
    std::vector<State> states_;
    bool defers_payloads_ = false;
};

} // namespace vtime
