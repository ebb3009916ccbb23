// MPI_Allreduce.
#include "rank_model/algorithms/catalogue.hpp"
#include "rank_model/algorithms/halving.hpp"
#include "rank_model/algorithms/reduction_order.hpp"

namespace vtime::algorithms {
namespace allreduce {
namespace {

// The linear reduce and the linear broadcast, whichever are chosen for those.
void linear(Member& self, const CollectiveCall& call) {
    if (self.place != 0) {
        self.send(0, bytes_of(call));
        self.receive(0, bytes_of(call));
        return;
    }
    for (Place peer = self.members - 1; peer > 0; --peer) {
        self.receive(peer, bytes_of(call));
        self.combine(peer, peer + 1 < self.members ? bytes_of(call) : 0);
    }
    self.combine(0, bytes_of(call));
    for (Place peer = 1; peer < self.members; ++peer) {
        self.isend(peer, bytes_of(call));
    }
    self.wait_all();
}

void nonoverlapping(Member& self, const CollectiveCall& call) {
    CollectiveCall part = call;
    part.root = 0;
    for (const Operation operation : {Operation::reduce, Operation::bcast}) {
        part.operation = operation;
        self.run(part);
    }
}

// The odd member of a pair stands for both.
void doubling(Member& self, const CollectiveCall& call) {
    const Hypercube cube{self};
    const ByteCount bytes = bytes_of(call);
    if (cube.is_paired && !cube.is_odd) {
        self.send(cube.partner, bytes);
        self.receive(cube.partner, bytes);
        return;
    }
    if (cube.is_paired) {
        self.receive_and_combine(cube.partner, bytes);
    }
    for (Place bit = 1; bit < cube.corners; bit *= 2) {
        self.exchange_and_combine(cube.last_at(cube.own ^ bit), bytes, bytes);
    }
    if (cube.is_paired) {
        self.send(cube.partner, bytes);
    }
}

void ring(Member& self, const CollectiveCall& call) {
    if (call.count < self.members) {
        doubling(self, call);
        return;
    }
    const auto bytes_in = [&call, least = call.count / self.members,
                           longer = call.count % self.members](Place block) {
        return (block < longer ? least + 1 : least) * call.element;
    };
    reduce_round_ring(self, self.place, bytes_in);
    gather_round_ring(self, self.ahead(1), bytes_in);
}

// Halving, and then an allgather that retraces it.
void rabenseifner(Member& self, const CollectiveCall& call) {
    const Hypercube cube{self};
    if (!can_halve(cube, call)) {
        linear(self, call);
        return;
    }
    if (!reduce_by_halving(self, cube, call)) {
        self.receive(cube.partner, bytes_of(call));
        return;
    }
    for (Place bit = cube.corners / 2; bit > 0; bit /= 2) {
        const Halves halves{call, cube.own, bit};
        self.exchange(cube.first_at(cube.own ^ bit), halves.kept, halves.given);
    }
    if (cube.is_paired) {
        self.send(cube.partner, bytes_of(call));
    }
}

// With no segment size, the segmented ring is the ring.
constexpr auto named = std::to_array<Named>({
    {"basic_linear", linear},
    {"nonoverlapping", nonoverlapping},
    {"recursive_doubling", doubling},
    {"ring", ring},
    {"segmented_ring", ring},
    {"rabenseifner", rabenseifner},
});

// clang-format off
constexpr auto rules = std::to_array<Rule>({
    {2, ring, {{8, doubling}, {4 * KiB, ring}, {8 * KiB, doubling}, {16 * KiB, ring},
        {256 * KiB, rabenseifner}}},
    {4, ring, {{16, doubling}, {8 * KiB, rabenseifner}}},
    {8, doubling, {{8 * KiB, rabenseifner}}},
    {16, ring, {{64, doubling}, {4 * KiB, rabenseifner}}},
    {32, ring, {{128, rabenseifner}}},
    {64, doubling, {{256 * KiB, rabenseifner}}},
    {128, nonoverlapping, {{128 * KiB, doubling}, {256 * KiB, rabenseifner}}},
    {256, nonoverlapping, {{4 * KiB, rabenseifner}}},
    {512, nonoverlapping, {{2 * KiB, doubling}, {16 * KiB, rabenseifner}}},
    {2048, nonoverlapping, {{2 * KiB, ring}, {4 * KiB, doubling}, {16 * KiB, rabenseifner}}},
    {4096, nonoverlapping, {{2 * KiB, ring}, {16 * KiB, doubling}, {32 * KiB, rabenseifner}}},
});

constexpr auto rules_in_order = std::to_array<Rule>({
    {2, doubling, {{128 * KiB, linear}}},
    {4, doubling},
    {8, doubling, {{MiB, nonoverlapping}}},
    {16, doubling},
    {128, nonoverlapping, {{128 * KiB, doubling}, {512 * KiB, nonoverlapping}}},
    {256, nonoverlapping, {{4 * KiB, doubling}, {512 * KiB, nonoverlapping}}},
    {512, nonoverlapping, {{2 * KiB, doubling}}},
});
// clang-format on

auto* usual_for(const CollectiveCall& call, Place members) {
    return pick_by_rules(call.commutative ? std::span<const Rule>{rules} : rules_in_order,
                         bytes_of(call), members);
}

void automatic(Member& self, const CollectiveCall& call) {
    usual_for(call, self.members)(self, call);
}

// The lower of two is always the first operand. The pairs come first, and then neighbours.
std::vector<Combination> order_of_doubling(Place members) {
    std::vector<Combination> order;
    const auto combined = [&](std::uint32_t lower, std::uint32_t upper) {
        order.push_back({lower, upper});
        return members + static_cast<std::uint32_t>(order.size()) - 1;
    };
    const Place pairs = members - std::bit_floor(members);
    std::vector<std::uint32_t> vectors;
    for (Place corner = 0; corner < members - pairs; ++corner) {
        vectors.push_back(corner < pairs ? combined(2 * corner, 2 * corner + 1) : corner + pairs);
    }
    for (std::size_t next = 0; next + 1 < vectors.size(); next += 2) {
        vectors.push_back(combined(vectors[next], vectors[next + 1]));
    }
    return order;
}

std::vector<Combination> order_of_linear(Place members) {
    std::vector<Combination> order;
    for (Place place = members - 1; place-- > 0;) {
        order.push_back({place, members - 1 + static_cast<std::uint32_t>(order.size())});
    }
    return order;
}

} // namespace
} // namespace allreduce

const Repertoire allreduce_repertoire{allreduce::named, allreduce::automatic};

} // namespace vtime::algorithms

std::optional<std::vector<vtime::Combination>> vtime::allreduce_order(const CollectiveCall& call,
                                                                      std::uint32_t members) {
    using namespace algorithms::allreduce;
    auto* const usual = usual_for(call, members);
    if (usual == doubling || (usual == ring && call.count < members)) {
        return order_of_doubling(members);
    }
    if (usual == linear || (usual == rabenseifner && call.count < std::bit_floor(members))) {
        return order_of_linear(members);
    }
    if (usual != nonoverlapping) {
        return {};
    }
    CollectiveCall reduce = call;
    reduce.operation = Operation::reduce;
    reduce.root = 0;
    return reduction_order(reduce, members);
}
