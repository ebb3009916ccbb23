// Delegated collectives: a rank hands the steps of a small collective to the progress engine, which
// takes them in its place. The rank then needs a core once, and not after each message.
#pragma once

#include "coordination/shm/ring.hpp"
#include "rank_model/algorithms/algorithms.hpp"
#include "support/envelope.hpp"

#include <algorithm>
#include <stdexcept>

namespace vtime {

// What the steps need to know of the rank.
struct Delegation {
    ContextId context{};
    std::uint64_t first_sequence = 0;
    ByteCount working_set = 0;
};

// In shared memory. Each delegation belongs to the rank's next block Until::delegated.
class DelegationLog {
public:
    static constexpr std::size_t most_steps = 128;

    // By the rank. `steps` name their peers by rank. They are empty if the last ones are to be
    // taken again. Returns false if there is no room.
    [[nodiscard]] bool try_add(const Delegation& delegation,
                               std::span<const CollectiveStep> steps) {
        return steps_.has_room(steps.size()) && entries_.has_room(1) &&
               std::ranges::all_of(
                   steps, [this](const CollectiveStep& step) { return steps_.try_push(step); }) &&
               entries_.try_push({delegation, steps.size()});
    }

    // By the progress engine. `steps` are the last ones, and become the new ones.
    Delegation take(std::vector<CollectiveStep>& steps) {
        Entry entry;
        bool is_whole = entries_.try_pop(entry);
        if (entry.steps > 0) {
            steps.resize(entry.steps);
            is_whole = std::ranges::all_of(
                steps, [this](CollectiveStep& step) { return steps_.try_pop(step); });
        }
        if (!is_whole) {
            throw std::logic_error{"internal error: a delegated collective is missing"};
        }
        return entry.delegation;
    }

private:
    struct Entry {
        Delegation delegation;
        std::size_t steps = 0;
    };

    Ring<Entry, 16> entries_;
    Ring<CollectiveStep, most_steps> steps_;
};

} // namespace vtime
