// MPI_Reduce_scatter and MPI_Reduce_scatter_block.
#include "rank_model/algorithms/catalogue.hpp"
#include "rank_model/algorithms/patterns.hpp"

#include <algorithm>
#include <climits>

namespace vtime::algorithms {
namespace reduce_scatter {
namespace {

void reduce_to_first(Member& self, const CollectiveCall& call, std::uint64_t count) {
    self.run({.operation = Operation::reduce,
              .element = call.element,
              .count = count,
              .commutative = call.commutative});
}

void nonoverlapping(Member& self, const CollectiveCall& call) {
    reduce_to_first(self, call, blocks_of(call).between(0, self.members) / call.element);
    self.run({.operation = Operation::scatterv,
              .count = call.received[self.place],
              .sent = call.received});
}

bool count_overflows_int(const Member& self, const CollectiveCall& call) {
    return call.count * self.members > INT_MAX;
}

void linear(Member& self, const CollectiveCall& call) {
    if (!count_overflows_int(self, call)) {
        reduce_to_first(self, call, call.count * self.members);
        self.run({.operation = Operation::scatter, .count = bytes_of(call)});
        return;
    }
    for (Place owner = 0; owner < self.members; ++owner) {
        reduce_to_first(self, call, call.count);
        if (owner != 0 && self.place == 0) {
            self.send(owner, bytes_of(call));
        } else if (owner != 0 && self.place == owner) {
            self.receive(0, bytes_of(call));
        }
    }
}

// Returns whether this member stands for its corner, as the odd one of a pair does.
bool join_pair(Member& self, const Hypercube& cube, const Blocks& blocks) {
    if (cube.is_paired && cube.is_odd) {
        self.receive_and_combine(cube.partner, blocks.between(0, self.members));
    } else if (cube.is_paired) {
        self.send(cube.partner, blocks.between(0, self.members));
    }
    return !cube.is_paired || cube.is_odd;
}

ByteCount bytes_of_corners(const Hypercube& cube, const Blocks& blocks, Place first, Place count) {
    return blocks.between(cube.first_at(first), cube.first_at(first + count));
}

// The farthest neighbour is first, so each corner ends with its own blocks. Empty messages are
// left out.
void halving(Member& self, const CollectiveCall& call) {
    const Hypercube cube{self};
    const Blocks blocks = blocks_of(call);
    if (!join_pair(self, cube, blocks)) {
        if (blocks(self.place) > 0) {
            self.receive(cube.partner, blocks(self.place));
        }
        return;
    }
    for (Place bit = cube.corners / 2; bit > 0; bit /= 2) {
        const Place peer = cube.last_at(cube.own ^ bit);
        const Place first_kept = cube.own & ~(bit - 1);
        std::optional<StepRequest> request;
        const ByteCount kept = bytes_of_corners(cube, blocks, first_kept, bit);
        if (kept > 0) {
            request = self.ireceive(peer, kept);
        }
        if (const ByteCount given = bytes_of_corners(cube, blocks, first_kept ^ bit, bit);
            given > 0) {
            self.send(peer, given);
        }
        self.wait(request);
        self.combine(peer, kept);
    }
    if (cube.is_paired && blocks(cube.partner) > 0) {
        self.send(cube.partner, blocks(cube.partner));
    }
}

void halving_if_commutative(Member& self, const CollectiveCall& call) {
    (call.commutative ? halving : linear)(self, call);
}

Place with_bits_reversed(Place corner, Place corners) {
    Place reversed = 0;
    for (Place bit = 1; bit < corners; bit *= 2) {
        reversed = 2 * reversed + ((corner & bit) != 0 ? 1 : 0);
    }
    return reversed;
}

// The nearest neighbour is first, so each corner ends with the blocks of its mirror image, and
// delivers them. Equal blocks on a whole hypercube are shuffled beforehand instead.
void butterfly(Member& self, const CollectiveCall& call) {
    const Hypercube cube{self};
    const Blocks blocks = blocks_of(call);
    const Place mirror = with_bits_reversed(cube.own, cube.corners);
    const Place mirror_place = cube.last_at(mirror);
    if (!join_pair(self, cube, blocks)) {
        self.receive(mirror_place, blocks(self.place));
        return;
    }
    for (Place bit = 1, width = cube.corners / 2; width > 0; bit *= 2, width /= 2) {
        const Place first_kept = mirror & ~(width - 1);
        self.exchange_and_combine(cube.last_at(cube.own ^ bit),
                                  bytes_of_corners(cube, blocks, first_kept ^ width, width),
                                  bytes_of_corners(cube, blocks, first_kept, width));
    }
    if (mirror < cube.pairs) {
        self.send(mirror_place - 1, blocks(mirror_place - 1));
    }
    const bool was_shuffled = call.operation == Operation::reduce_scatter_block && cube.pairs == 0;
    if (mirror != cube.own && !was_shuffled) {
        self.exchange(mirror_place, blocks(mirror_place), blocks(self.place));
    }
}

void ring(Member& self, const CollectiveCall& call) {
    reduce_round_ring(self, self.behind(1), blocks_of(call));
}

// A group sends the blocks of all who are outside it.
void doubling(Member& self, const CollectiveCall& call) {
    if (count_overflows_int(self, call)) {
        linear(self, call);
        return;
    }
    double_groups(
        self, 0,
        [&](Place first, Place width) {
            return (self.members - std::min(width, self.members - first)) * bytes_of(call);
        },
        true);
}

constexpr auto named = std::to_array<Named>({
    {"non-overlapping", nonoverlapping},
    {"recursive_halving", halving},
    {"ring", ring},
    {"butterfly", butterfly},
});

constexpr auto named_for_equal_blocks = std::to_array<Named>({
    {"basic_linear", linear},
    {"recursive_doubling", doubling},
    {"recursive_halving", halving_if_commutative},
    {"butterfly", butterfly},
});

// clang-format off
// By the size of the whole vector.
constexpr auto rules = std::to_array<Rule>({
    {2, ring, {{64 * KiB, butterfly}, {128 * KiB, ring}}},
    {4, nonoverlapping, {{8, halving}, {256 * KiB, ring}}},
    {8, halving, {{256 * KiB, ring}}},
    {32, nonoverlapping, {{64, halving}, {2 * KiB, butterfly}, {512 * KiB, ring}}},
    {64, nonoverlapping, {{256, halving}, {512, butterfly}, {2 * KiB, halving},
        {4 * KiB, butterfly}}},
    {128, nonoverlapping, {{256, halving}, {512, butterfly}}},
    {256, nonoverlapping, {{256, halving}, {KiB, butterfly}}},
    {512, nonoverlapping, {{512, halving}, {2 * KiB, butterfly}, {8 * KiB, halving},
        {16 * KiB, butterfly}}},
    {1024, nonoverlapping, {{512, halving}, {4 * KiB, butterfly}, {16 * KiB, halving},
        {32 * KiB, butterfly}}},
    {2048, nonoverlapping, {{512, halving}, {4 * KiB, butterfly}}},
    {4096, nonoverlapping, {{KiB, halving}, {8 * KiB, butterfly}}},
});

// By the size of one block.
constexpr auto rules_for_equal_blocks = std::to_array<Rule>({
    {2, doubling, {{4, butterfly}, {8, halving}, {16, butterfly}, {128, halving},
        {256, butterfly}, {4 * KiB, halving}, {8 * KiB, butterfly}, {128 * KiB, linear}}},
    {4, halving, {{8, doubling}, {32, butterfly}, {256, halving}, {8 * KiB, butterfly},
        {16 * KiB, halving}, {MiB, linear}}},
    {8, linear, {{4, halving}, {32, butterfly}, {128, halving}, {512 * KiB, linear},
        {4 * MiB, butterfly}}},
    {16, linear, {{32, halving}, {512 * KiB, linear}, {2 * MiB, halving}, {4 * MiB, butterfly}}},
    {32, halving, {{4, linear}, {16, butterfly}, {64 * KiB, linear}, {256 * KiB, butterfly}}},
});
// clang-format on

void automatic(Member& self, const CollectiveCall& call) {
    if (call.commutative) {
        run_by_rules(rules, blocks_of(call).between(0, self.members), self, call);
    } else {
        nonoverlapping(self, call);
    }
}

void automatic_for_equal_blocks(Member& self, const CollectiveCall& call) {
    if (call.commutative) {
        run_by_rules(rules_for_equal_blocks, bytes_of(call), self, call);
    } else {
        linear(self, call);
    }
}

} // namespace
} // namespace reduce_scatter

const Repertoire reduce_scatter_repertoire{reduce_scatter::named, reduce_scatter::automatic};
const Repertoire reduce_scatter_block_repertoire{reduce_scatter::named_for_equal_blocks,
                                                 reduce_scatter::automatic_for_equal_blocks};

} // namespace vtime::algorithms
