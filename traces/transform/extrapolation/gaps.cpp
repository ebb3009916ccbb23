#include "traces/transform/extrapolation/gaps.hpp"

#include "support/median.hpp"
#include "support/seeded.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace vtime::extrapolating {
namespace {

constexpr std::size_t least_peers = 4;
constexpr std::size_t least_visits = 10;
constexpr float shortest_drawn_seconds = 2e-6F;
// A longer burst may be a stall of the host. Among thousands of ranks, every step would get one.
constexpr float most_unconfirmed_luck = 3;

} // namespace

JobGaps::JobGaps(std::span<const Script* const> scripts, bool confirmed) {
    std::map<std::pair<std::uint64_t, std::size_t>, Peers> classes;
    for (const Script* const script : scripts) {
        const std::uint64_t calls = add_rank(*script, scripts.size());
        classes[{calls, ranks_.back().size()}].push_back(ranks_.size() - 1);
    }
    constexpr float any_luck = std::numeric_limits<float>::max();
    for (const auto& [calls, peers] : classes) {
        if (peers.size() >= least_peers) {
            fill_pools(peers, 0, confirmed ? any_luck : most_unconfirmed_luck);
            fill_pools(peers, 1, any_luck);
        }
    }
}

std::uint64_t JobGaps::add_rank(const Script& script, std::size_t ranks) {
    std::vector<Gap>& gaps = ranks_.emplace_back();
    std::uint64_t calls = 0;
    ByGapPart<double> seconds{};
    ScriptReader reader{script};
    while (const Event* const event = reader.next()) {
        const auto* const burst = std::get_if<event::Burst>(event);
        for (std::size_t part = 0; burst != nullptr && part < gap_parts.size(); ++part) {
            seconds.at(part) += to_seconds(burst->*gap_parts.at(part));
        }
        if (!ends_gap(*event)) {
            continue;
        }
        Gap& gap = gaps.emplace_back(Gap{.next_call = call_kind_of(*event)});
        calls = scrambled(calls + gap.next_call);
        for (std::size_t part = 0; part < gap_parts.size(); ++part) {
            gap.seconds.at(part) = static_cast<float>(seconds.at(part));
            totals_[gap.next_call].at(part) += seconds.at(part) / static_cast<double>(ranks);
            seconds_ += std::exchange(seconds.at(part), 0);
        }
    }
    gaps.shrink_to_fit();
    return calls;
}

// A place is known by the last four calls, and by the binary order of its length.
void JobGaps::fill_pools(const Peers& peers, std::size_t part, float most_luck) {
    std::map<std::pair<std::uint32_t, int>, std::vector<std::pair<std::size_t, float>>> places;
    std::uint32_t calls = 0;
    std::vector<float> lengths(peers.size());
    for (std::size_t gap = 0; gap < ranks_[peers.front()].size(); ++gap) {
        calls = calls << 8U | ranks_[peers.front()][gap].next_call;
        std::ranges::transform(peers, lengths.begin(), [&](std::size_t rank) {
            return ranks_[rank][gap].seconds.at(part);
        });
        if (const float usual = median_of(lengths); usual >= shortest_drawn_seconds) {
            places[{calls, std::ilogb(usual)}].emplace_back(gap, usual);
        }
    }
    for (const auto& [place, visits] : places) {
        if (visits.size() >= least_visits) {
            fill_pool(peers, part, most_luck, visits);
        }
    }
}

// Rank 0 often has work of its own, such as output, which its copies must not get.
void JobGaps::fill_pool(const Peers& peers, std::size_t part, float most_luck,
                        const std::vector<std::pair<std::size_t, float>>& visits) {
    std::vector<float> pool;
    std::vector<float> ratios(visits.size());
    for (const std::size_t rank : peers) {
        std::ranges::transform(visits, ratios.begin(), [&](const auto& visit) {
            return ranks_[rank][visit.first].seconds.at(part) / visit.second;
        });
        const float always = rank == 0 ? 1 : median_of(ratios);
        for (const auto& [index, usual] : visits) {
            Gap& gap = ranks_[rank][index];
            if (always == 0 || gap.seconds.at(part) == 0) {
                continue;
            }
            gap.own_luck.at(part) = gap.seconds.at(part) / (usual * always);
            gap.pool.at(part) = static_cast<std::uint32_t>(pools_.size());
            drawn_seconds_ += gap.seconds.at(part);
            if (rank != 0) {
                pool.push_back(std::min(gap.own_luck.at(part), most_luck));
            }
        }
    }
    pools_.push_back(pool.empty() ? std::vector<float>{1} : std::move(pool));
}

ByGapPart<double> JobGaps::draw(Rank recorded, std::size_t gap, std::uint64_t luck) const {
    const Gap& own = ranks_[index_of(recorded)][gap];
    ByGapPart<double> factors{1, 1};
    for (std::size_t part = 0; part < gap_parts.size(); ++part) {
        if (own.pool.at(part) != no_pool) {
            const std::vector<float>& pool = pools_[own.pool.at(part)];
            factors.at(part) = pool[luck % pool.size()] / own.own_luck.at(part);
        }
    }
    return factors;
}

} // namespace vtime::extrapolating
