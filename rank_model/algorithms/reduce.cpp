// MPI_Reduce, MPI_Scan and MPI_Exscan.
#include "rank_model/algorithms/catalogue.hpp"
#include "rank_model/algorithms/halving.hpp"
#include "rank_model/algorithms/trees.hpp"

namespace vtime::algorithms {
namespace reduce {
namespace {

void linear(Member& self, const CollectiveCall& call) {
    if (self.place != call.root) {
        self.send(call.root, bytes_of(call));
        return;
    }
    for (Place peer = self.members; peer-- > 0;) {
        if (peer != self.place) {
            self.receive(peer, bytes_of(call));
        }
        self.combine(peer, peer + 1 < self.members ? bytes_of(call) : 0);
    }
}

// The vector travels whole, and two children's receives are posted at a time. Where it can, Open
// MPI receives the first as the result so far, and adds the member's own vector to it.
void pass_up(Member& self, const Tree& tree, const CollectiveCall& call) {
    std::optional<StepRequest> previous;
    const bool keeps_own =
        !call.commutative || (call.in_place && tree.is_root() && self.place == call.root);
    Place operand = 0;
    const auto combine_previous = [&] {
        if (previous) {
            self.wait(previous);
            self.combine(operand, bytes_of(call));
        }
    };
    for (const Place child : tree.children()) {
        const StepRequest request = self.ireceive(child, bytes_of(call));
        combine_previous();
        previous = request;
        operand = keeps_own || child != tree.children().front() ? child : self.place;
    }
    combine_previous();
    if (!tree.is_root()) {
        self.send(tree.parent(), bytes_of(call));
    }
}

void chain(Member& self, const CollectiveCall& call) {
    pass_up(self, chain_tree(self, call.root, forced_chains), call);
}

void pipeline(Member& self, const CollectiveCall& call) {
    pass_up(self, chain_tree(self, call.root, 1), call);
}

void binary(Member& self, const CollectiveCall& call) {
    pass_up(self, binary_tree(self, call.root), call);
}

void binomial(Member& self, const CollectiveCall& call) {
    pass_up(self, in_order_binomial_tree(self, call.root), call);
}

void hand_over(Member& self, Place from, Place to, ByteCount bytes) {
    if (from != to && self.place == from) {
        self.send(to, bytes);
    } else if (from != to && self.place == to) {
        self.receive(from, bytes);
    }
}

void in_order(Member& self, const CollectiveCall& call) {
    pass_up(self, in_order_binary_tree(self), call);
    hand_over(self, self.members - 1, call.root, bytes_of(call));
}

// Halving, and then a gather that retraces it. A root that stands for no corner takes over the
// first.
void rabenseifner(Member& self, const CollectiveCall& call) {
    const Hypercube cube{self};
    if (!can_halve(cube, call)) {
        linear(self, call);
        return;
    }
    const bool root_has_corner = cube.first_at(cube.corner_of(call.root)) == call.root;
    const Place target = root_has_corner ? cube.corner_of(call.root) : 0;
    const auto holder_of = [&](Place corner) {
        return corner == target ? call.root : cube.first_at(corner);
    };
    reduce_by_halving(self, cube, call);
    hand_over(self, cube.first_at(target), call.root, Halves{call, target, cube.corners / 2}.kept);
    const Place own = self.place == call.root ? target : cube.own;
    for (Place bit = cube.corners / 2; bit > 0 && holder_of(own) == self.place; bit /= 2) {
        const Halves halves{call, own, bit};
        if (((own ^ target) & bit) != 0) {
            self.send(holder_of(own ^ bit), halves.kept);
            return;
        }
        self.receive(holder_of(own ^ bit), halves.given);
    }
}

constexpr auto named = std::to_array<Named>({
    {"linear", linear},
    {"chain", chain},
    {"pipeline", pipeline},
    {"binary", binary},
    {"binomial", binomial},
    {"in-order_binary", in_order},
    {"rabenseifner", rabenseifner},
});

// clang-format off
constexpr auto rules = std::to_array<Rule>({
    {2, rabenseifner, {{8, binary}, {16, pipeline}, {32, linear}, {256 * KiB, pipeline}}},
    {4, binary, {{4 * KiB, pipeline}, {64 * KiB, binomial}, {256 * KiB, linear},
        {512 * KiB, binomial}, {MiB, linear}}},
    {8, binary, {{8 * KiB, binomial}}},
    {16, binary, {{4 * KiB, binomial}}},
    {32, binomial},
    {256, binomial, {{8 * KiB, in_order}, {16 * KiB, binomial}}},
    {512, binomial},
    {2048, binomial, {{512, in_order}, {KiB, binomial}, {8 * KiB, in_order}, {16 * KiB, binomial}}},
    {4096, binomial, {{16, in_order}, {32, binomial}, {KiB, in_order}, {2 * KiB, binomial},
        {8 * KiB, in_order}, {16 * KiB, binomial}}},
});

constexpr auto rules_in_order = std::to_array<Rule>({
    {2, in_order, {{8, linear}}},
    {4, linear},
    {8, in_order, {{KiB, linear}, {8 * KiB, in_order}, {16 * KiB, linear}, {256 * KiB, in_order}}},
    {16, in_order},
    {128, in_order, {{512, linear}, {KiB, in_order}}},
    {256, in_order},
});
// clang-format on

void automatic(Member& self, const CollectiveCall& call) {
    run_by_rules(call.commutative ? std::span<const Rule>{rules} : rules_in_order, bytes_of(call),
                 self, call);
}

} // namespace
} // namespace reduce

namespace scan {
namespace {

// An exscan's result leaves out the member's own vector, so it combines only what it passes on.
void linear(Member& self, const CollectiveCall& call) {
    const bool is_last = self.place + 1 == self.members;
    if (self.place > 0) {
        self.receive(self.place - 1, bytes_of(call));
        self.combine(self.place - 1,
                     is_last && call.operation == Operation::exscan ? 0 : bytes_of(call));
    }
    if (!is_last) {
        self.send(self.place + 1, bytes_of(call));
    }
}

// What comes from below goes into the result too, besides the vector that is passed on.
void doubling(Member& self, const CollectiveCall& call) {
    bool has_result = call.operation == Operation::scan;
    for (Place bit = 1; bit < self.members; bit *= 2) {
        const Place peer = self.place ^ bit;
        if (peer < self.members) {
            self.exchange_and_combine(peer, bytes_of(call), bytes_of(call));
        }
        if (peer < self.place && std::exchange(has_result, true)) {
            self.combine(peer, bytes_of(call));
        }
    }
}

constexpr auto named = std::to_array<Named>({
    {"linear", linear},
    {"recursive_doubling", doubling},
});

} // namespace
} // namespace scan

const Repertoire reduce_repertoire{reduce::named, reduce::automatic};
const Repertoire scan_repertoire{scan::named, scan::linear};
const Repertoire exscan_repertoire{scan::named, scan::linear};

} // namespace vtime::algorithms
