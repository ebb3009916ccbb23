// Max-min fairness on one link.
#pragma once

#include <algorithm>
#include <limits>
#include <span>
#include <utility>

namespace vtime {

inline constexpr double unlimited_rate = std::numeric_limits<double>::infinity();

// Flows that load a link with `share` times their rate, which something else holds to `limit`.
struct Claim {
    double limit;
    double share;
};

// The least rate that fills the link, if each claim gets the lower of that and its limit.
// Unlimited if they cannot fill it.
inline double fair_level(double capacity, std::span<const Claim> claims) {
    // Splits what those that are held below the level leave, until that holds no further one.
    double level = 0;
    for (std::size_t held_before = claims.size();;) {
        std::size_t held = 0;
        double taken = 0;
        double shares = 0;
        for (const auto [limit, share] : claims) {
            const int is_held = limit < level ? 1 : 0;
            held += is_held;
            taken += is_held * limit * share;
            shares += (1 - is_held) * share;
        }
        if (held == claims.size()) {
            return unlimited_rate;
        }
        if (std::exchange(held_before, held) == held) {
            return level;
        }
        level = std::max(level, (capacity - taken) / shares);
    }
}

} // namespace vtime
