// MPI_Gather, MPI_Scatter, and their forms with a size for each member.
#include "rank_model/algorithms/catalogue.hpp"
#include "rank_model/algorithms/trees.hpp"

namespace vtime::algorithms {
namespace {

// The blocks of all members under `place` in the in-order binomial tree, and its own.
ByteCount bytes_in_subtree(const Member& self, Place place, const CollectiveCall& call) {
    const Place position = self.wrapped(place + self.members - call.root);
    return std::min(subtree_width(position, self.members), self.members - position) *
           bytes_of(call);
}

template <class Serve> void for_each_other(const Member& self, Serve serve) {
    for (Place peer = 0; peer < self.members; ++peer) {
        if (peer != self.place) {
            serve(peer);
        }
    }
}

} // namespace

namespace gather {
namespace {

void linear(Member& self, const CollectiveCall& call) {
    if (self.place == call.root) {
        for_each_other(self, [&](Place peer) { self.receive(peer, bytes_of(call)); });
    } else {
        self.send(call.root, bytes_of(call));
    }
}

void binomial(Member& self, const CollectiveCall& call) {
    const Tree tree = in_order_binomial_tree(self, call.root);
    for (const Place child : tree.children()) {
        self.receive(child, bytes_in_subtree(self, child, call));
    }
    if (!tree.is_root()) {
        self.send(tree.parent(), bytes_in_subtree(self, self.place, call));
    }
}

// The root asks for each block, which comes in two segments. With no segment size, the second is
// empty.
void linear_sync(Member& self, const CollectiveCall& call) {
    if (self.place != call.root) {
        self.receive(call.root, 0);
        self.send(call.root, bytes_of(call));
        self.send(call.root, 0);
        return;
    }
    for_each_other(self, [&](Place peer) {
        const StepRequest first = self.ireceive(peer, bytes_of(call));
        self.send(peer, 0);
        self.ireceive(peer, 0);
        self.wait(first);
    });
    self.wait_all();
}

void listed_sizes(Member& self, const CollectiveCall& call) {
    if (self.place == call.root) {
        for_each_other(self, [&](Place peer) {
            if (call.received[peer] > 0) {
                self.receive(peer, call.received[peer]);
            }
        });
    } else if (bytes_of(call) > 0) {
        self.send(call.root, bytes_of(call));
    }
}

constexpr auto named = std::to_array<Named>({
    {"basic_linear", linear},
    {"binomial", binomial},
    {"linear_sync", linear_sync},
});

// clang-format off
constexpr auto rules = std::to_array<Rule>({
    {2, linear_sync, {{2, linear}, {4, binomial}, {32 * KiB, linear}, {64 * KiB, binomial},
        {128 * KiB, linear_sync}}},
    {4, binomial, {{KiB, linear}, {8 * KiB, binomial}, {32 * KiB, linear},
        {256 * KiB, linear_sync}}},
    {8, binomial},
    {256, binomial, {{2 * KiB, linear}, {8 * KiB, binomial}}},
    {512, binomial},
});
// clang-format on

void automatic(Member& self, const CollectiveCall& call) {
    run_by_rules(rules, bytes_of(call), self, call);
}

} // namespace
} // namespace gather

namespace scatter {
namespace {

void linear(Member& self, const CollectiveCall& call) {
    if (self.place == call.root) {
        for_each_other(self, [&](Place peer) { self.send(peer, bytes_of(call)); });
    } else {
        self.receive(call.root, bytes_of(call));
    }
}

void binomial(Member& self, const CollectiveCall& call) {
    const Tree tree = in_order_binomial_tree(self, call.root);
    if (!tree.is_root()) {
        self.receive(tree.parent(), bytes_in_subtree(self, self.place, call));
    }
    const std::span children = tree.children();
    std::for_each(children.rbegin(), children.rend(),
                  [&](Place child) { self.send(child, bytes_in_subtree(self, child, call)); });
}

void linear_nb(Member& self, const CollectiveCall& call) {
    if (self.place == call.root) {
        for_each_other(self, [&](Place peer) { self.isend(peer, bytes_of(call)); });
        self.wait_all();
    } else {
        self.receive(call.root, bytes_of(call));
    }
}

void listed_sizes(Member& self, const CollectiveCall& call) {
    if (self.place == call.root) {
        for_each_other(self, [&](Place peer) {
            if (call.sent[peer] > 0) {
                self.send(peer, call.sent[peer]);
            }
        });
    } else if (bytes_of(call) > 0) {
        self.receive(call.root, bytes_of(call));
    }
}

constexpr auto named = std::to_array<Named>({
    {"basic_linear", linear},
    {"binomial", binomial},
    {"linear_nb", linear_nb},
});

// clang-format off
constexpr auto rules = std::to_array<Rule>({
    {2, linear_nb, {{2, linear}, {128 * KiB, linear_nb}, {256 * KiB, linear}}},
    {4, binomial, {{2 * KiB, linear}, {4 * KiB, binomial}, {8 * KiB, linear},
        {32 * KiB, linear_nb}, {MiB, linear}}},
    {8, binomial, {{16 * KiB, linear_nb}, {MiB, linear}}},
    {16, binomial, {{16 * KiB, linear}, {32 * KiB, linear_nb}}},
    {32, binomial, {{512, linear_nb}, {8 * KiB, binomial}, {16 * KiB, linear_nb}}},
    {64, binomial, {{512, linear_nb}}},
});
// clang-format on

void automatic(Member& self, const CollectiveCall& call) {
    run_by_rules(rules, bytes_of(call), self, call);
}

} // namespace
} // namespace scatter

const Repertoire gather_repertoire{gather::named, gather::automatic};
const Repertoire gatherv_repertoire{{}, gather::listed_sizes};
const Repertoire scatter_repertoire{scatter::named, scatter::automatic};
const Repertoire scatterv_repertoire{{}, scatter::listed_sizes};

} // namespace vtime::algorithms
