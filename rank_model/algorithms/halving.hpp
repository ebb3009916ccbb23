// The first half of Rabenseifner's reductions: a reduce-scatter on a hypercube, where neighbours
// split what they still hold.
#pragma once

#include "rank_model/algorithms/patterns.hpp"

namespace vtime::algorithms {

// What a corner keeps and gives away in the round of `bit`. The upper one gets an odd element.
struct Halves {
    Halves(const CollectiveCall& call, Place corner, Place bit) {
        std::uint64_t held = call.count;
        for (Place round = 1; round <= bit; round *= 2) {
            const std::uint64_t stays = (corner & round) == 0 ? held / 2 : held - held / 2;
            kept = stays * call.element;
            given = (held - stays) * call.element;
            held = stays;
        }
    }

    ByteCount kept = 0;
    ByteCount given = 0;
};

inline bool can_halve(const Hypercube& cube, const CollectiveCall& call) {
    return call.commutative && call.count >= cube.corners;
}

// Returns whether this member stands for its corner, as the even one of a pair does.
inline bool reduce_by_halving(Member& self, const Hypercube& cube, const CollectiveCall& call) {
    if (cube.is_paired) {
        const Halves halves{call, self.place, 1};
        self.exchange_and_combine(cube.partner, halves.given, halves.kept);
        if (cube.is_odd) {
            self.send(cube.partner, halves.kept);
            return false;
        }
        self.receive(cube.partner, halves.given);
    }
    for (Place bit = 1; bit < cube.corners; bit *= 2) {
        const Halves halves{call, cube.own, bit};
        self.exchange_and_combine(cube.first_at(cube.own ^ bit), halves.given, halves.kept);
    }
    return true;
}

} // namespace vtime::algorithms
