#include "traces/transform/extrapolation/tree_collective.hpp"

#include <bit>

namespace vtime::extrapolating {
namespace {

using Messages = std::vector<TreeMessage>;

// In these, the root has place 0.
void add_binomial_reduce(Messages& messages, std::uint32_t place, std::uint32_t members) {
    for (std::uint32_t distance = 1; distance < members; distance *= 2) {
        if ((place & distance) != 0) {
            messages.push_back({true, place - distance});
            return;
        }
        if (place + distance < members) {
            messages.push_back({false, place + distance, true});
        }
    }
}

void add_binomial_bcast(Messages& messages, std::uint32_t place, std::uint32_t members) {
    if (place != 0) {
        messages.push_back({false, place - std::bit_floor(place), true});
    }
    for (std::uint32_t distance = std::bit_ceil(place + 1); place + distance < members;
         distance *= 2) {
        messages.push_back({true, place + distance});
    }
}

void add_dissemination(Messages& messages, std::uint32_t place, std::uint32_t members) {
    for (std::uint32_t distance = 1; distance < members; distance *= 2) {
        messages.push_back({true, (place + distance) % members});
        messages.push_back({false, (place + members - distance) % members, true});
    }
}

} // namespace

std::vector<TreeMessage> messages_of(const TreeCollective& collective, std::uint32_t place,
                                     std::uint32_t members) {
    const auto swapped_with_root = [root = collective.root](std::uint32_t each) {
        return each == root ? 0 : each == 0 ? root : each;
    };
    const Operation operation = collective.operation;
    Messages messages;
    if (operation == Operation::barrier) {
        add_dissemination(messages, swapped_with_root(place), members);
    }
    if (operation == Operation::reduce || operation == Operation::allreduce) {
        add_binomial_reduce(messages, swapped_with_root(place), members);
    }
    if (operation == Operation::bcast || operation == Operation::allreduce) {
        add_binomial_bcast(messages, swapped_with_root(place), members);
    }
    for (TreeMessage& message : messages) {
        message.peer = swapped_with_root(message.peer);
    }
    if (!messages.empty()) {
        messages.back().ends_round = true;
    }
    return messages;
}

} // namespace vtime::extrapolating
