// MPI_Bcast.
#include "rank_model/algorithms/catalogue.hpp"
#include "rank_model/algorithms/patterns.hpp"
#include "rank_model/algorithms/trees.hpp"

namespace vtime::algorithms {
namespace bcast {
namespace {

void linear(Member& self, const CollectiveCall& call) {
    if (self.place != call.root) {
        self.receive(call.root, bytes_of(call));
        return;
    }
    for (Place peer = 0; peer < self.members; ++peer) {
        if (peer != self.place) {
            self.isend(peer, bytes_of(call));
        }
    }
    self.wait_all();
}

// Open MPI's segment size is zero unless the user sets one, so the vector travels whole.
void pass_down(Member& self, const Tree& tree, const CollectiveCall& call) {
    if (!tree.is_root()) {
        self.receive(tree.parent(), bytes_of(call));
    }
    for (const Place child : tree.children()) {
        self.isend(child, bytes_of(call));
    }
    self.wait_all();
}

void chain(Member& self, const CollectiveCall& call) {
    pass_down(self, chain_tree(self, call.root, forced_chains), call);
}

void pipeline(Member& self, const CollectiveCall& call) {
    pass_down(self, chain_tree(self, call.root, 1), call);
}

void binary(Member& self, const CollectiveCall& call) {
    pass_down(self, binary_tree(self, call.root), call);
}

void binomial(Member& self, const CollectiveCall& call) {
    pass_down(self, binomial_tree(self, call.root), call);
}

void knomial(Member& self, const CollectiveCall& call) {
    pass_down(self, knomial_tree(self, call.root), call);
}

// Each side of a binary tree gets one half, and neighbours then swap. The root serves one that is
// left over.
void split_binary(Member& self, const CollectiveCall& call) {
    if (call.count < 2) {
        pipeline(self, call);
        return;
    }
    const ByteCount second = call.count / 2 * call.element;
    const ByteCount first = bytes_of(call) - second;
    const Tree tree = binary_tree(self, call.root);
    if (tree.is_root()) {
        for (const Place child : tree.children()) {
            self.send(child, child == self.ahead(1) ? first : second);
        }
        if (self.members % 2 == 0) {
            self.send(self.behind(1), second);
        }
        return;
    }
    const bool has_first = tree.position() % 2 == 1;
    const ByteCount half = has_first ? first : second;
    self.receive(tree.parent(), half);
    for (const Place child : tree.children()) {
        self.send(child, half);
    }
    if (!has_first) {
        self.exchange(self.behind(1), second, first);
    } else if (self.ahead(1) != call.root) {
        self.exchange(self.ahead(1), first, second);
    } else {
        self.receive(call.root, second);
    }
}

// The vector in equal shares, by position. They are rounded up, so the last may be short or empty.
class Shares {
public:
    Shares(const CollectiveCall& call, Place members)
        : all_{bytes_of(call)}, each_{((call.count - 1) / members + 1) * call.element} {}

    ByteCount operator()(Place first, Place count = 1) const {
        return std::min(all_ - std::min(all_, first * each_), count * each_);
    }

private:
    ByteCount all_;
    ByteCount each_;
};

void scatter_shares(Member& self, Place root, const Shares& shares) {
    const Tree tree = in_order_binomial_tree(self, root);
    const Place own = tree.position();
    const Place width = subtree_width(own, self.members);
    if (!tree.is_root() && shares(own, width) > 0) {
        self.receive(tree.parent(), shares(own, width));
    }
    for (Place half = width / 2; half > 0; half /= 2) {
        if (shares(own + half, half) > 0) {
            self.send(tree.place_at(own + half), shares(own + half, half));
        }
    }
}

void scatter_allgather(Member& self, const CollectiveCall& call) {
    if (call.count < self.members) {
        linear(self, call);
        return;
    }
    const Shares shares{call, self.members};
    scatter_shares(self, call.root, shares);
    double_groups(self, call.root, shares);
}

void scatter_ring(Member& self, const CollectiveCall& call) {
    if (call.count < self.members) {
        linear(self, call);
        return;
    }
    const Shares shares{call, self.members};
    scatter_shares(self, call.root, shares);
    gather_round_ring(self, self.behind(call.root), shares);
}

constexpr auto named = std::to_array<Named>({
    {"basic_linear", linear},
    {"chain", chain},
    {"pipeline", pipeline},
    {"split_binary_tree", split_binary},
    {"binary_tree", binary},
    {"binomial", binomial},
    {"knomial", knomial},
    {"scatter_allgather", scatter_allgather},
    {"scatter_allgather_ring", scatter_ring},
});

// clang-format off
constexpr auto rules = std::to_array<Rule>({
    {2, pipeline, {{32, binary}, {256, pipeline}, {512, knomial}, {KiB, linear},
        {32 * KiB, binary}, {128 * KiB, pipeline}, {256 * KiB, linear}, {512 * KiB, binomial},
        {MiB, binary}}},
    {4, binary, {{64, binomial}, {128, binary}, {2 * KiB, binomial}, {8 * KiB, linear},
        {MiB, pipeline}}},
    {8, knomial, {{8, binary}, {64, knomial}, {4 * KiB, binary}, {16 * KiB, binomial},
        {32 * KiB, linear}}},
    {16, knomial, {{4 * KiB, binomial}, {MiB, scatter_allgather}}},
    {32, binomial, {{2 * KiB, knomial}}},
    {64, knomial},
    {128, binomial, {{2, binary}, {16 * KiB, linear}, {32 * KiB, binary}, {64 * KiB, knomial}}},
    {256, knomial, {{16 * KiB, split_binary}, {32 * KiB, knomial}}},
    {1024, knomial, {{512 * KiB, scatter_allgather}}},
    {2048, knomial, {{256 * KiB, scatter_allgather}}},
    {4096, knomial, {{8 * KiB, binary}, {16 * KiB, knomial}, {256 * KiB, scatter_allgather}}},
});
// clang-format on

void automatic(Member& self, const CollectiveCall& call) {
    run_by_rules(rules, bytes_of(call), self, call);
}

} // namespace
} // namespace bcast

const Repertoire bcast_repertoire{bcast::named, bcast::automatic};

} // namespace vtime::algorithms
