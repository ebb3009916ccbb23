// Patterns of messages that several collectives share.
#pragma once

#include "rank_model/algorithms/member.hpp"

#include <bit>
#include <numeric>

namespace vtime::algorithms {

// The members' blocks of a vector, of listed sizes or all of one.
class Blocks {
public:
    explicit Blocks(ByteCount each) : each_{each} {}
    explicit Blocks(std::span<const ByteCount> sizes) : sizes_{sizes} {}

    [[nodiscard]] ByteCount operator()(Place block) const {
        return sizes_.empty() ? each_ : sizes_[block];
    }

    [[nodiscard]] ByteCount between(Place first, Place end) const {
        return sizes_.empty()
                   ? each_ * (end - first)
                   : std::accumulate(sizes_.begin() + first, sizes_.begin() + end, ByteCount{0});
    }

private:
    ByteCount each_ = 0;
    std::span<const ByteCount> sizes_;
};

inline Blocks blocks_of(const CollectiveCall& call) {
    const bool are_listed =
        call.operation == Operation::allgatherv || call.operation == Operation::reduce_scatter;
    return are_listed ? Blocks{call.received} : Blocks{bytes_of(call)};
}

// Makes a power of two of any communicator. Its first members form pairs, and each pair or single
// member is one corner of a hypercube.
struct Hypercube {
    explicit Hypercube(const Member& self)
        : corners{std::bit_floor(self.members)}, pairs{self.members - corners},
          is_paired{self.place < 2 * pairs}, is_odd{self.place % 2 == 1}, partner{self.place ^ 1},
          own{corner_of(self.place)} {}

    [[nodiscard]] Place corner_of(Place place) const {
        return place < 2 * pairs ? place / 2 : place - pairs;
    }
    [[nodiscard]] Place first_at(Place corner) const {
        return corner < pairs ? 2 * corner : corner + pairs;
    }
    [[nodiscard]] Place last_at(Place corner) const { return first_at(corner + 1) - 1; }

    Place corners;
    Place pairs;
    bool is_paired;
    bool is_odd;
    Place partner;
    Place own;
};

// Every block travels once round the ring. This member sends `first` first, and then what it got.
template <class BytesOfBlock>
void gather_round_ring(Member& self, Place first, BytesOfBlock bytes) {
    Place block = first;
    for (Place round = 1; round < self.members; ++round) {
        const Place next = self.wrapped(block + self.members - 1);
        self.send_and_receive(self.ahead(1), bytes(block), self.behind(1), bytes(next));
        block = next;
    }
}

// The same, but the next receive is posted before the wait for the last.
template <class BytesOfBlock>
void reduce_round_ring(Member& self, Place first, BytesOfBlock bytes) {
    std::optional<StepRequest> previous;
    Place block = first;
    for (Place round = 1; round < self.members; ++round) {
        const Place next = self.wrapped(block + self.members - 1);
        const StepRequest request = self.ireceive(self.behind(1), bytes(next));
        self.wait(previous);
        self.combine(self.behind(1), round > 1 ? bytes(block) : 0);
        self.send(self.ahead(1), bytes(block));
        previous = request;
        block = next;
    }
    self.wait(previous);
    self.combine(self.behind(1), bytes(block));
}

// Aligned groups of positions double in width, and each member exchanges with its counterpart in
// the other half. If the communicator ends within that half, those with a counterpart pass on what
// they got to those without. A group's members all send `bytes(first position, width)`.
// A reduction combines them with its own at the end of each round.
template <class BytesOfGroup>
void double_groups(Member& self, Place root, BytesOfGroup bytes, bool reduces = false) {
    const Place own = self.behind(root);
    const auto place_at = [&](Place position) { return self.wrapped(root + position); };
    for (Place width = 1; width < self.members; width *= 2) {
        const Place group = own & ~(width - 1);
        const Place other = group ^ width;
        if (other >= self.members) {
            continue;
        }
        const ByteCount received = bytes(other, width);
        if ((own ^ width) < self.members) {
            self.exchange(place_at(own ^ width), bytes(group, width), received);
        }
        const Place served = self.members - other;
        for (Place bit = served < width ? width / 2 : 0; bit > 0; bit /= 2) {
            const Place lower = own % bit;
            if (lower >= served || lower + bit < served) {
                continue;
            }
            if ((own & bit) == 0) {
                self.send(place_at(own + bit), received);
            } else {
                self.receive(place_at(own - bit), received);
            }
        }
        self.combine(place_at(other), reduces ? bytes(group, width) : 0);
    }
}

} // namespace vtime::algorithms
