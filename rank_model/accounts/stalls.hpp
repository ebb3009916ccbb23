// The bursts of a whole job that look like stalls of the host, and what they cost the prediction.
#pragma once

#include "rank_model/accounts/ledger.hpp"

#include <nlohmann/json_fwd.hpp>

#include <span>
#include <string>

namespace vtime {

struct Stall {
    Rank rank{};
    SuspectBurst burst;
};

struct Stalls {
    // Those of the ranks' suspects that most other ranks do not share.
    static Stalls among(std::span<const Account> ranks, Instant predicted);

    std::vector<Stall> list{}; // the largest excess first
    // Of the prediction: at most so much, unless a replay without them has told exactly.
    Duration cost{};
    bool is_cost_exact = false;

    // If not, they are neither in the range nor in a caveat.
    [[nodiscard]] bool matter(Instant predicted) const {
        return cost > predicted.time_since_epoch() / 100;
    }
};

std::string stalls_caveat(const Stalls& stalls, Instant predicted);
nlohmann::ordered_json stalls_json(const Stalls& stalls);

} // namespace vtime
