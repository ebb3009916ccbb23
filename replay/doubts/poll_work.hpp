// Which of the time between a loop's polls is work, that must be done even if the loop ends sooner.
//
// The longest reading takes every gap for work that is not as quick as the turn of a spin, and the
// shortest takes none. The likeliest leaves out only what looks like the loop's own turns, its way
// of sleeping, or interrupts of the host.
#pragma once

#include "replay/doubts/doubts.hpp"
#include "replay/prices.hpp"

namespace vtime::replaying {

// Evenly spaced polls.
struct PricedPolls {
    std::uint64_t count = 0;
    std::uint64_t of_others = 0;
    Duration cost{}; // of a poll
    BurstPrices::Price bursts{};
    // Of those bursts.
    BurstPrices::Price work{};
    std::uint64_t work_gaps = 0;
    Duration possible_work{}; // in the longest reading
};

struct PollPrices {
    const BurstPrices& bursts;
    Speedups speedups;
    Duration poll_overhead;
};

// With no work.
PricedPolls price_polls(const event::Polls& polls, const PollPrices& prices);

std::vector<PricedPolls> judge_loop(std::span<const event::Polls> loop, const PollPrices& prices,
                                    Reading reading);

} // namespace vtime::replaying
