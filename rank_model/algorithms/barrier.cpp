// MPI_Barrier.
#include "rank_model/algorithms/catalogue.hpp"
#include "rank_model/algorithms/trees.hpp"

namespace vtime::algorithms {
namespace barrier {
namespace {

// Open MPI receives from any source here, which takes the same time.
void linear(Member& self, const CollectiveCall& /*call*/) {
    if (self.place != 0) {
        self.send(0, 0);
        self.receive(0, 0);
        return;
    }
    for (Place peer = 1; peer < self.members; ++peer) {
        self.ireceive(peer, 0);
    }
    self.wait_all();
    for (Place peer = 1; peer < self.members; ++peer) {
        self.send(peer, 0);
    }
}

void double_ring(Member& self, const CollectiveCall& /*call*/) {
    if (self.place != 0) {
        self.receive(self.behind(1), 0);
    }
    self.send(self.ahead(1), 0);
    self.receive(self.behind(1), 0);
    self.ssend(self.ahead(1), 0);
    if (self.place == 0) {
        self.receive(self.behind(1), 0);
    }
}

// Each member beyond the largest power of two reports to one of the first.
void doubling(Member& self, const CollectiveCall& /*call*/) {
    const Place corners = std::bit_floor(self.members);
    const Place partner = self.place ^ corners;
    if (self.place >= corners) {
        self.exchange(partner, 0, 0);
        return;
    }
    if (partner < self.members) {
        self.receive(partner, 0);
    }
    for (Place bit = 1; bit < corners; bit *= 2) {
        self.exchange(self.place ^ bit, 0, 0);
    }
    if (partner < self.members) {
        self.ssend(partner, 0);
    }
}

void bruck(Member& self, const CollectiveCall& /*call*/) {
    for (Place distance = 1; distance < self.members; distance *= 2) {
        self.send_and_receive(self.ahead(distance), 0, self.behind(distance), 0);
    }
}

void two_proc(Member& self, const CollectiveCall& call) {
    require_two_members(self, call);
    bruck(self, call);
}

// In to place 0, and out again.
void tree(Member& self, const CollectiveCall& /*call*/) {
    const Tree binomial = in_order_binomial_tree(self, 0);
    const std::span children = binomial.children();
    for (const Place child : children) {
        self.receive(child, 0);
    }
    if (!binomial.is_root()) {
        self.send(binomial.parent(), 0);
        self.receive(binomial.parent(), 0);
    }
    std::for_each(children.rbegin(), children.rend(), [&](Place child) { self.send(child, 0); });
}

constexpr auto named = std::to_array<Named>({
    {"linear", linear},
    {"double_ring", double_ring},
    {"recursive_doubling", doubling},
    {"bruck", bruck},
    {"two_proc", two_proc},
    {"tree", tree},
});

// clang-format off
constexpr auto rules = std::to_array<Rule>({
    {2, doubling},
    {4, linear},
    {8, doubling},
    {64, bruck},
    {256, tree},
    {512, bruck},
    {1024, tree},
    {4096, bruck},
});
// clang-format on

void automatic(Member& self, const CollectiveCall& call) {
    run_by_rules(rules, 0, self, call);
}

} // namespace
} // namespace barrier

const Repertoire barrier_repertoire{barrier::named, barrier::automatic};

} // namespace vtime::algorithms
