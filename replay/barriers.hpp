// Barriers that the engine times as a whole, as in mca_component/coll/barriers.hpp.
#pragma once

#include "replay/replayed_rank.hpp"

namespace vtime::replaying {

struct Meeting {
    std::optional<ByteCount> in_network{};
    bool for_real_call = false; // costs one more least latency, beside background work
};

Task meet(ReplayedRank& rank, Membership members, Meeting meeting);

} // namespace vtime::replaying
