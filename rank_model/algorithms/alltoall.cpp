// MPI_Alltoall, MPI_Alltoallv and MPI_Alltoallw.
#include "rank_model/algorithms/catalogue.hpp"
#include "rank_model/algorithms/patterns.hpp"

#include <algorithm>

namespace vtime::algorithms {
namespace alltoall {
namespace {

Blocks sent_by(const CollectiveCall& call) {
    return call.operation == Operation::alltoall ? Blocks{bytes_of(call)} : Blocks{call.sent};
}

Blocks received_by(const CollectiveCall& call) {
    return call.operation == Operation::alltoall ? Blocks{bytes_of(call)} : Blocks{call.received};
}

// Swaps blocks with the two members at each distance. Empty ones stay.
void swap_in_place(Member& self, const CollectiveCall& call) {
    const Blocks blocks = received_by(call);
    for (Place distance = 1; distance <= self.members / 2; ++distance) {
        const Place ahead = self.ahead(distance);
        const Place behind = self.behind(distance);
        std::optional<StepRequest> request;
        if (blocks(ahead) > 0) {
            request = self.ireceive(ahead, blocks(ahead));
        }
        if (behind != ahead && blocks(behind) > 0) {
            self.send(behind, blocks(behind));
            self.wait(request);
            request = self.ireceive(behind, blocks(behind));
        }
        if (blocks(ahead) > 0) {
            self.send(ahead, blocks(ahead));
        }
        self.wait(request);
    }
}

// With MPI_IN_PLACE there is only one algorithm, whichever is chosen.
template <Algorithm algorithm> void unless_in_place(Member& self, const CollectiveCall& call) {
    (call.in_place ? swap_in_place : algorithm)(self, call);
}

void linear(Member& self, const CollectiveCall& call) {
    for (Place distance = 1; distance < self.members; ++distance) {
        self.ireceive(self.ahead(distance), bytes_of(call));
    }
    for (Place distance = 1; distance < self.members; ++distance) {
        self.isend(self.behind(distance), bytes_of(call));
    }
    self.wait_all();
}

void pairwise(Member& self, const CollectiveCall& call) {
    const Blocks sent = sent_by(call);
    const Blocks received = received_by(call);
    for (Place distance = 1; distance < self.members; ++distance) {
        const Place to = self.ahead(distance);
        const Place from = self.behind(distance);
        self.send_and_receive(to, sent(to), from, received(from));
    }
}

// A block travels in the rounds of the bits of its distance.
Place blocks_in_round(Place bit, Place members) {
    const Place rest = members % (2 * bit);
    return (members - rest) / 2 + (std::max(rest, bit) - bit);
}

void bruck(Member& self, const CollectiveCall& call) {
    for (Place bit = 1; bit < self.members; bit *= 2) {
        const ByteCount bytes = blocks_in_round(bit, self.members) * bytes_of(call);
        self.send_and_receive(self.ahead(bit), bytes, self.behind(bit), bytes);
    }
}

void two_proc(Member& self, const CollectiveCall& call) {
    require_two_members(self, call);
    pairwise(self, call);
}

// MPI_Alltoallv sends empty blocks too.
void linear_by_place(Member& self, const CollectiveCall& call) {
    const auto travels = [&](Place peer, ByteCount bytes) {
        return peer != self.place && (bytes > 0 || call.operation == Operation::alltoallv);
    };
    for (Place peer = 0; peer < self.members; ++peer) {
        if (travels(peer, call.received[peer])) {
            self.ireceive(peer, call.received[peer]);
        }
    }
    for (Place peer = 0; peer < self.members; ++peer) {
        if (travels(peer, call.sent[peer])) {
            self.isend(peer, call.sent[peer]);
        }
    }
    self.wait_all();
}

// linear_sync limits the requests that are pending, but by default it has no limit.
constexpr auto named = std::to_array<Named>({
    {"linear", unless_in_place<linear>},
    {"pairwise", unless_in_place<pairwise>},
    {"modified_bruck", unless_in_place<bruck>},
    {"linear_sync", unless_in_place<linear>},
    {"two_proc", unless_in_place<two_proc>},
});

constexpr auto named_for_listed_sizes = std::to_array<Named>({
    {"basic_linear", unless_in_place<linear_by_place>},
    {"pairwise", unless_in_place<pairwise>},
});

// clang-format off
// By the size of one block.
constexpr auto rules = std::to_array<Rule>({
    {2, pairwise, {{2, two_proc}, {4, pairwise}, {16, two_proc}, {64, pairwise},
        {256, two_proc}, {4 * KiB, pairwise}, {32 * KiB, linear}, {256 * KiB, two_proc},
        {MiB, pairwise}}},
    {3, linear, {{512 * KiB, pairwise}, {MiB, linear}}},
    {8, linear},
    {16, linear, {{4, bruck}, {512, linear}}},
    {32, bruck, {{512, linear}}},
    {64, bruck, {{KiB, linear}, {256 * KiB, pairwise}}},
    {256, bruck, {{KiB, linear}, {32 * KiB, pairwise}}},
    {512, bruck, {{512, linear}, {256 * KiB, pairwise}}},
    {1024, bruck, {{512, linear}}},
    {2048, bruck, {{KiB, linear}}},
    {4096, bruck, {{2 * KiB, linear}}},
});

constexpr auto rules_for_listed_sizes = std::to_array<Rule>({
    {2, pairwise},
    {4, linear_by_place},
    {64, pairwise},
    {128, linear_by_place},
    {256, pairwise},
    {1024, linear_by_place},
});
// clang-format on

void automatic(Member& self, const CollectiveCall& call) {
    run_by_rules(rules, bytes_of(call), self, call);
}

void automatic_for_listed_sizes(Member& self, const CollectiveCall& call) {
    run_by_rules(rules_for_listed_sizes, 0, self, call);
}

} // namespace
} // namespace alltoall

std::uint64_t blocks_packed_by_alltoall(const Named* chosen, const CollectiveCall& call,
                                        Place members) {
    using namespace alltoall;
    const bool is_bruck = chosen != nullptr
                              ? chosen->run == unless_in_place<bruck>
                              : pick_by_rules(rules, bytes_of(call), members) == bruck;
    std::uint64_t blocks = 0;
    for (Place bit = 1; is_bruck && !call.in_place && bit < members; bit *= 2) {
        blocks += blocks_in_round(bit, members);
    }
    return blocks;
}

const Repertoire alltoall_repertoire{alltoall::named,
                                     alltoall::unless_in_place<alltoall::automatic>};
const Repertoire alltoallv_repertoire{
    alltoall::named_for_listed_sizes,
    alltoall::unless_in_place<alltoall::automatic_for_listed_sizes>};
const Repertoire alltoallw_repertoire{{}, alltoall::unless_in_place<alltoall::linear_by_place>};

} // namespace vtime::algorithms
