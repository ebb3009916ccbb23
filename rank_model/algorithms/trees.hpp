// The trees of the rooted collectives, as seen from one member.
#pragma once

#include "rank_model/algorithms/member.hpp"

#include <algorithm>
#include <bit>

namespace vtime::algorithms {

// Trees are built from positions: places counted on from the root's.
class Tree {
public:
    Tree(const Member& self, Place root) : self_{self}, root_{root}, position_{self.behind(root)} {}

    [[nodiscard]] Place position() const { return position_; }
    [[nodiscard]] bool is_root() const { return position_ == 0; }
    [[nodiscard]] Place place_at(Place position) const { return self_.wrapped(root_ + position); }
    [[nodiscard]] Place parent() const { return parent_; }
    [[nodiscard]] std::span<const Place> children() const { return {children_.data(), count_}; }

    void set_parent(Place position) { parent_ = place_at(position); }

    // Unless the communicator ends before it.
    void add_child(std::uint64_t position) {
        if (position < self_.members) {
            children_.at(count_++) = place_at(static_cast<Place>(position));
        }
    }

private:
    const Member& self_;
    Place root_;
    Place position_;
    Place parent_ = 0;
    std::array<Place, 48> children_{}; // three for each of the 16 levels of radix four
    std::size_t count_ = 0;
};

// coll_tuned_init_chain_fanout. The fixed rules ask for one chain, which is the pipeline.
inline constexpr Place forced_chains = 4;

// The root heads chains of consecutive members, the longer ones first.
inline Tree chain_tree(const Member& self, Place root, Place chains) {
    Tree tree{self, root};
    const Place own = tree.position();
    const Place others = self.members - 1;
    Place head = 1;
    for (Place chain = 0; chain < chains; ++chain) {
        const Place end = head + others / chains + (chain < others % chains ? 1 : 0);
        if (tree.is_root()) {
            tree.add_child(head);
        } else if (head <= own && own < end) {
            tree.set_parent(own == head ? 0 : own - 1);
            if (own + 1 < end) {
                tree.add_child(own + 1);
            }
        }
        head = end;
    }
    return tree;
}

// Filled level by level, first with all the first children. So odd positions are under the root's
// first child.
inline Tree binary_tree(const Member& self, Place root) {
    Tree tree{self, root};
    const Place own = tree.position();
    const std::uint64_t width = std::bit_floor(own + 1);
    if (!tree.is_root()) {
        const auto width_above = static_cast<Place>(width / 2);
        tree.set_parent(width_above - 1 + (own + 1) % width_above);
    }
    tree.add_child(own + width);
    tree.add_child(own + 2 * width);
    return tree;
}

// Each subtree is a range of places, with its root last. This keeps a reduction's order.
inline Tree in_order_binary_tree(const Member& self) {
    const Place top = self.members - 1;
    Tree tree{self, top};
    const auto position_of = [&self](Place place) { return self.wrapped(place + 1); };
    Place first = 0;
    Place last = top;
    const auto upper_first = [&] { return last - first > 1 ? (first + last + 1) / 2 : first; };
    while (last != self.place) {
        tree.set_parent(position_of(last));
        if (const Place upper = upper_first(); self.place >= upper) {
            first = upper;
            --last;
        } else {
            last = upper - 1;
        }
    }
    if (last > first) {
        tree.add_child(position_of(last - 1));
    }
    if (upper_first() > first) {
        tree.add_child(position_of(upper_first() - 1));
    }
    return tree;
}

// A child has one more bit, above all of its parent's.
inline Tree binomial_tree(const Member& self, Place root) {
    Tree tree{self, root};
    const Place own = tree.position();
    tree.set_parent(own - std::bit_floor(own));
    for (std::uint64_t bit = std::bit_ceil(own + 1); bit < self.members; bit *= 2) {
        tree.add_child(own + bit);
    }
    return tree;
}

// In the in-order binomial tree, the positions of a subtree start at its root's and are this many,
// unless the communicator ends first.
inline Place subtree_width(Place position, Place members) {
    return position == 0 ? std::bit_ceil(members) : position & ~(position - 1);
}

// A child has one more bit, below all of its parent's. The nearest is first.
inline Tree in_order_binomial_tree(const Member& self, Place root) {
    Tree tree{self, root};
    const Place own = tree.position();
    tree.set_parent(own & (own - 1));
    for (Place bit = 1; bit < subtree_width(own, self.members); bit *= 2) {
        tree.add_child(own + bit);
    }
    return tree;
}

// The same with digits of radix four, and with the largest subtrees first.
inline Tree knomial_tree(const Member& self, Place root) {
    constexpr std::uint64_t radix = 4;
    Tree tree{self, root};
    const Place own = tree.position();
    std::uint64_t width = 1;
    while (width < self.members && own % (width * radix) == 0) {
        width *= radix;
    }
    tree.set_parent(own - static_cast<Place>(own % (width * radix)));
    for (std::uint64_t stride = width / radix; stride > 0; stride /= radix) {
        for (std::uint64_t digit = 1; digit < radix; ++digit) {
            tree.add_child(own + digit * stride);
        }
    }
    return tree;
}

} // namespace vtime::algorithms
