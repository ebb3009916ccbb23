#include "rank_model/accounts/stalls.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <map>
#include <set>

namespace vtime {
namespace {

// How many ranks have a suspect at each moment of the run. Ranks that make other calls than the
// rest still agree on the collectives; a program without those has only their progress to go by.
class Coincidences {
public:
    explicit Coincidences(std::span<const Account> ranks) {
        for (const Account& rank : ranks) {
            std::set<Moment> moments;
            for (const SuspectBurst& burst : rank.suspects) {
                const std::int64_t slice = slice_of(burst);
                moments.insert({{false, slice - 1}, {false, slice}, {false, slice + 1}});
                moments.insert({true, burst.collectives});
            }
            for (const Moment& moment : moments) {
                ++ranks_[moment];
            }
        }
    }

    // With its own.
    [[nodiscard]] std::size_t ranks_at(const SuspectBurst& burst) const {
        return std::max(ranks_.at({false, slice_of(burst)}),
                        burst.collectives > 0 ? ranks_.at({true, burst.collectives}) : 0);
    }

private:
    using Moment = std::pair<bool, std::int64_t>; // whether it counts collectives, or slices

    static std::int64_t slice_of(const SuspectBurst& burst) {
        constexpr double slices = 512;
        return static_cast<std::int64_t>(slices * burst.progress);
    }

    std::map<Moment, std::size_t> ranks_;
};

} // namespace

// The run cannot gain more than all excesses together, nor end before its busiest rank.
Stalls Stalls::among(std::span<const Account> ranks, Instant predicted) {
    const Coincidences coincidences{ranks};
    Stalls stalls;
    Duration longest_compute{};
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
        Duration compute = ranks[rank].total.compute;
        for (const SuspectBurst& burst : ranks[rank].suspects) {
            if (coincidences.ranks_at(burst) <= std::max<std::size_t>(ranks.size() / 2, 1)) {
                stalls.list.push_back({id_at<Rank>(rank), burst});
                stalls.cost = std::min(stalls.cost + burst.excess(), longest_run);
                compute = std::max(compute - burst.excess(), Duration{});
            }
        }
        longest_compute = std::max(longest_compute, compute);
    }
    stalls.cost = std::min(stalls.cost, predicted.time_since_epoch() - longest_compute);
    std::ranges::sort(stalls.list, std::greater{},
                      [](const Stall& stall) { return stall.burst.excess(); });
    return stalls;
}

std::string stalls_caveat(const Stalls& stalls, Instant predicted) {
    const auto text = [](Duration time) { return format_seconds(to_seconds(time)); };
    const Stall& worst = stalls.list.front();
    const bool is_one = stalls.list.size() == 1;
    return fmt::format(
        "The host may have stalled. {} far longer than usual{} {} on rank {}, where other "
        "visits to that place take {}. That is {}{} ({:.0f}%) of the prediction. It may also be "
        "rare work of the program; \"vtime record --repeat 3\" tells the two apart.",
        is_one ? "One burst is" : fmt::format("{} bursts are", stalls.list.size()),
        is_one ? ":" : ", up to", text(worst.burst.length), index_of(worst.rank),
        text(worst.burst.usual), stalls.is_cost_exact ? "" : "up to ", text(stalls.cost),
        100 * to_seconds(stalls.cost) / to_seconds(predicted));
}

nlohmann::ordered_json stalls_json(const Stalls& stalls) {
    constexpr std::size_t most_listed = 8;
    nlohmann::ordered_json json{{"count", stalls.list.size()},
                                {"cost_seconds", to_seconds(stalls.cost)},
                                {"cost_is_exact", stalls.is_cost_exact || stalls.list.empty()},
                                {"longest", nlohmann::ordered_json::array()}};
    for (const Stall& stall :
         std::span{stalls.list}.first(std::min(stalls.list.size(), most_listed))) {
        json["longest"].push_back({{"rank", index_of(stall.rank)},
                                   {"seconds", to_seconds(stall.burst.length)},
                                   {"usual_seconds", to_seconds(stall.burst.usual)}});
    }
    return json;
}

} // namespace vtime
