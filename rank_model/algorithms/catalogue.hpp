// Each collective's algorithms, and the rules by which Open MPI picks one.
#pragma once

#include "rank_model/algorithms/member.hpp"

#include <initializer_list>

namespace vtime::algorithms {

using Algorithm = void (*)(Member&, const CollectiveCall&);

// Under Open MPI's name for it.
struct Named {
    std::string_view name;
    Algorithm run = nullptr;
};

struct Repertoire {
    std::span<const Named> named;
    Algorithm automatic = nullptr;
};

inline constexpr ByteCount KiB = 1024;
inline constexpr ByteCount MiB = 1024 * KiB;

// A row of a decision table. It holds from `members` on, up to the next row's; within it each
// algorithm holds from its size on.
class Rule {
public:
    struct Threshold {
        ByteCount bytes = 0;
        Algorithm algorithm = nullptr;
    };

    constexpr Rule(Place members, Algorithm smallest, std::initializer_list<Threshold> larger = {})
        : members_{members}, smallest_{smallest} {
        for (const Threshold& threshold : larger) {
            larger_.at(count_++) = threshold;
        }
    }

    [[nodiscard]] constexpr Place members() const { return members_; }

    [[nodiscard]] constexpr Algorithm for_size(ByteCount bytes) const {
        Algorithm picked = smallest_;
        for (std::size_t next = 0; next < count_ && larger_[next].bytes <= bytes; ++next) {
            picked = larger_[next].algorithm;
        }
        return picked;
    }

private:
    Place members_;
    Algorithm smallest_;
    std::array<Threshold, 9> larger_{};
    std::size_t count_ = 0;
};

inline Algorithm pick_by_rules(std::span<const Rule> rules, ByteCount bytes, Place members) {
    while (rules.size() > 1 && rules[1].members() <= members) {
        rules = rules.subspan(1);
    }
    return rules.front().for_size(bytes);
}

inline void run_by_rules(std::span<const Rule> rules, ByteCount bytes, Member& self,
                         const CollectiveCall& call) {
    pick_by_rules(rules, bytes, self.members)(self, call);
}

// `chosen` is null for Open MPI's own pick.
std::uint64_t blocks_packed_by_alltoall(const Named* chosen, const CollectiveCall& call,
                                        Place members);

// Only if is_hierarchical().
void run_by_nodes(Member& self, const NodeLayout& layout, const CollectiveCall& call);

// Throws InputError. Open MPI fails there too.
void require_two_members(const Member& self, const CollectiveCall& call);

extern const Repertoire allgather_repertoire, allgatherv_repertoire, allreduce_repertoire,
    alltoall_repertoire, alltoallv_repertoire, alltoallw_repertoire, barrier_repertoire,
    bcast_repertoire, exscan_repertoire, gather_repertoire, gatherv_repertoire, reduce_repertoire,
    reduce_scatter_repertoire, reduce_scatter_block_repertoire, scan_repertoire, scatter_repertoire,
    scatterv_repertoire;

} // namespace vtime::algorithms
