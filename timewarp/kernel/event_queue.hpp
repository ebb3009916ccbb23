#pragma once

#include "support/identifiers.hpp"
#include "support/virtual_time.hpp"

#include <algorithm>
#include <bit>
#include <vector>

namespace vtime {

// At most one instant for each id, earliest first and then by id. Ids should be dense.
//
// It is a tournament: the ids are the leaves of a binary tree, and each node repeats its earlier
// child. Unlike in a heap, the path of a change is known beforehand, so its loads overlap and its
// comparisons need no branch.
template <Identifier Id> class EventQueue {
public:
    explicit EventQueue(std::size_t ids = 1)
        : leaves_{std::bit_ceil(ids)}, nodes_(2 * leaves_, never) {}

    [[nodiscard]] Instant earliest() const { return nodes_[root]; }
    [[nodiscard]] std::size_t room() const { return leaves_; }
    [[nodiscard]] Instant at(Id id) const { return nodes_[leaves_ + index_of(id)]; }

    // Only if earliest() is not never.
    [[nodiscard]] Id first() const { return first_under(root); }

    // A guess at an id that is about `turns` from being first, for prefetching: the first in the
    // part of the tree that has one id in `turns`, and has just lost `gone`. `turns` is a power of
    // two, and not above the number of ids.
    [[nodiscard]] Id successor_of(Id gone, std::size_t turns) const {
        return first_under((leaves_ + index_of(gone)) >>
                           (std::countr_zero(leaves_) - std::countr_zero(turns)));
    }

    // Ids at or above the constructor's number need this first.
    void make_room_for(Id id) {
        if (index_of(id) >= leaves_) {
            grow(index_of(id) + 1);
        }
    }

    // Adds or moves `id`. `never` removes it.
    void set(Id id, Instant at) {
        Instant* const nodes = nodes_.data();
        std::size_t node = leaves_ + index_of(id);
        Duration::rep ticks = at.time_since_epoch().count(); // compilers keep this in a register
        do {
            nodes[node] = Instant{Duration{ticks}};
            const Duration::rep rival = nodes[node ^ 1U].time_since_epoch().count();
            ticks = rival < ticks ? rival : ticks;
            node /= 2;
        } while (node != 0);
    }

private:
    static constexpr std::size_t root = 1;

    [[nodiscard]] Id first_under(std::size_t node) const {
        const Instant wanted = nodes_[node];
        while (node < leaves_) {
            node *= 2;
            node += wanted < nodes_[node] ? 1 : 0;
        }
        return id_at<Id>(node - leaves_);
    }

    [[gnu::noinline]] void grow(std::size_t ids) {
        EventQueue larger{ids};
        std::copy_n(&nodes_[leaves_], leaves_, &larger.nodes_[larger.leaves_]);
        for (std::size_t node = larger.leaves_ - 1; node >= root; --node) {
            larger.nodes_[node] = std::min(larger.nodes_[2 * node], larger.nodes_[2 * node + 1]);
        }
        *this = std::move(larger);
    }

    std::size_t leaves_;
    std::vector<Instant> nodes_;
};

} // namespace vtime
