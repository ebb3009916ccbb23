// MPI_Allgather and MPI_Allgatherv.
#include "rank_model/algorithms/catalogue.hpp"
#include "rank_model/algorithms/patterns.hpp"

#include <algorithm>
#include <climits>

namespace vtime::algorithms {
namespace allgather {
namespace {

// Place 0 gathers and broadcasts. How it counts the elements matters to some broadcasts.
void linear(Member& self, const CollectiveCall& call) {
    const Blocks blocks = blocks_of(call);
    const ByteCount all = blocks.between(0, self.members);
    std::uint64_t count = 1;
    if (call.operation == Operation::allgatherv) {
        self.run({.operation = Operation::gatherv,
                  .count = blocks(self.place),
                  .received = call.received});
    } else {
        self.run({.operation = Operation::gather, .count = blocks(self.place)});
        count = call.count * self.members < INT_MAX ? call.count * self.members : call.count;
    }
    self.run({.operation = Operation::bcast, .element = all / count, .count = count});
}

// Each member holds the blocks from its own on, and doubles them in each round.
void bruck(Member& self, const CollectiveCall& call) {
    const Blocks blocks = blocks_of(call);
    for (Place distance = 1; distance < self.members; distance *= 2) {
        const Place count = std::min(distance, self.members - distance);
        const auto bytes_from = [&](Place first) {
            const Place end = std::min(first + count, self.members);
            return blocks.between(first, end) + blocks.between(0, first + count - end);
        };
        self.send_and_receive(self.behind(distance), bytes_from(self.place), self.ahead(distance),
                              bytes_from(self.ahead(distance)));
    }
}

void doubling(Member& self, const CollectiveCall& call) {
    if (!std::has_single_bit(self.members)) {
        bruck(self, call);
        return;
    }
    for (Place bit = 1; bit < self.members; bit *= 2) {
        self.exchange(self.place ^ bit, bit * bytes_of(call), bit * bytes_of(call));
    }
}

void ring(Member& self, const CollectiveCall& call) {
    gather_round_ring(self, self.place, blocks_of(call));
}

// Pairs form. Then each member talks to its two neighbours in turn, and passes on the pair of
// blocks that it got last.
void neighbor(Member& self, const CollectiveCall& call) {
    if (self.members % 2 == 1) {
        ring(self, call);
        return;
    }
    const Blocks blocks = blocks_of(call);
    const auto pair_of = [&blocks](Place place) { return blocks(place) + blocks(place ^ 1); };
    self.exchange(self.place ^ 1, blocks(self.place), blocks(self.place ^ 1));
    ByteCount latest = pair_of(self.place);
    for (Place round = 1; round < self.members / 2; ++round) {
        const bool looks_ahead = (self.place + round) % 2 == 0;
        const Place distance = round + round % 2;
        const ByteCount next = pair_of(looks_ahead ? self.ahead(distance) : self.behind(distance));
        self.exchange(looks_ahead ? self.ahead(1) : self.behind(1), latest, next);
        latest = next;
    }
}

void two_proc(Member& self, const CollectiveCall& call) {
    require_two_members(self, call);
    ring(self, call);
}

constexpr auto named = std::to_array<Named>({
    {"linear", linear},
    {"bruck", bruck},
    {"recursive_doubling", doubling},
    {"ring", ring},
    {"neighbor", neighbor},
    {"two_proc", two_proc},
});

constexpr auto named_for_listed_sizes = std::to_array<Named>({
    {"default", linear},
    {"bruck", bruck},
    {"ring", ring},
    {"neighbor", neighbor},
    {"two_proc", two_proc},
});

// clang-format off
// By the size of one block.
constexpr auto rules = std::to_array<Rule>({
    {2, two_proc},
    {3, doubling},
    {32, doubling, {{KiB, neighbor}, {64 * KiB, ring}}},
    {64, doubling, {{512, neighbor}, {64 * KiB, ring}}},
    {128, doubling, {{512, neighbor}, {128 * KiB, ring}, {512 * KiB, neighbor}, {MiB, ring}}},
    {256, doubling, {{32, bruck}, {128, doubling}, {KiB, neighbor}, {128 * KiB, ring},
        {512 * KiB, neighbor}, {MiB, ring}}},
    {512, doubling, {{64, bruck}, {256, doubling}, {2 * KiB, neighbor}}},
    {1024, doubling, {{4, bruck}, {8, doubling}, {16, bruck}, {32, doubling}, {256, bruck},
        {512, doubling}, {4 * KiB, neighbor}}},
    {2048, bruck, {{32, doubling}, {128, bruck}, {512, doubling}, {4 * KiB, neighbor}}},
    {4096, doubling, {{2, bruck}, {8, doubling}, {16, bruck}, {512, doubling},
        {4 * KiB, neighbor}}},
});

// By the mean size of a block.
constexpr auto rules_for_listed_sizes = std::to_array<Rule>({
    {2, ring, {{2 * KiB, two_proc}, {4 * KiB, ring}, {8 * KiB, two_proc}}},
    {3, linear, {{256, neighbor}, {4 * KiB, ring}, {8 * KiB, neighbor}, {16 * KiB, bruck},
        {256 * KiB, neighbor}}},
    {8, linear, {{KiB, bruck}}},
    {16, linear, {{128, bruck}, {256 * KiB, ring}}},
    {32, linear, {{256, bruck}, {8 * KiB, ring}}},
    {64, linear, {{256, bruck}, {4 * KiB, ring}}},
    {128, bruck, {{KiB, neighbor}, {64 * KiB, ring}}},
    {256, bruck, {{KiB, ring}}},
    {512, bruck, {{512, linear}, {KiB, bruck}, {4 * KiB, neighbor}, {MiB, ring}}},
    {1024, bruck, {{4 * KiB, neighbor}}},
});
// clang-format on

// Open MPI goes by the send count even in place, where MPI ignores it and programs pass zero.
void automatic(Member& self, const CollectiveCall& call) {
    run_by_rules(rules, call.in_place ? 0 : bytes_of(call), self, call);
}

void automatic_for_listed_sizes(Member& self, const CollectiveCall& call) {
    run_by_rules(rules_for_listed_sizes, blocks_of(call).between(0, self.members) / self.members,
                 self, call);
}

} // namespace
} // namespace allgather

const Repertoire allgather_repertoire{allgather::named, allgather::automatic};
const Repertoire allgatherv_repertoire{allgather::named_for_listed_sizes,
                                       allgather::automatic_for_listed_sizes};

} // namespace vtime::algorithms
