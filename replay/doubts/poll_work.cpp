#include "replay/doubts/poll_work.hpp"

#include <algorithm>
#include <bitset>

namespace vtime::replaying {
namespace {

using event::GapKind;
using GapKinds = std::bitset<std::tuple_size_v<event::GapsByKind>>;

// Some gaps of a loop, added up. Floating, since a trace's counts are not trusted.
struct GapTotal {
    double count = 0;
    double busy = 0; // seconds

    [[nodiscard]] double mean() const { return count > 0 ? busy / count : 0; }
};

GapKinds likeliest_work(std::span<const event::Polls> loop) {
    // Fewer sleeps may be I/O that the program needs.
    constexpr double sleeps_of_a_loop = 3;
    // Going to sleep and waking up are on-CPU time too.
    constexpr double longest_turn_with_sleep = 100e-6;
    constexpr double rare = 1.0 / 16;
    GapTotal all;
    std::array<GapTotal, GapKinds{}.size()> by_kind{};
    for (const event::Polls& polls : loop) {
        all.count += static_cast<double>(polls.count);
        all.busy += to_seconds(polls.between.cpu + polls.between.added);
        for (std::size_t kind = 0; kind < by_kind.size(); ++kind) {
            by_kind.at(kind).count += static_cast<double>(polls.gaps.at(kind).count);
            by_kind.at(kind).busy += to_seconds(polls.gaps.at(kind).busy);
        }
    }
    GapTotal quick = all;
    for (const GapTotal& kind : by_kind) {
        quick = {quick.count - kind.count, quick.busy - kind.busy};
    }
    const auto [brief, isolated, sustained, asleep] = by_kind;
    GapKinds kinds;
    // A loop that also makes far quicker turns does not need that long for one.
    kinds[index_of(GapKind::brief)] =
        quick.count > rare * all.count && brief.mean() > 8 * quick.mean();
    // Interrupts are rare, and a small part of the time. A row of pieces of work begins with one
    // too.
    kinds[index_of(GapKind::isolated)] = isolated.count > rare * all.count ||
                                         isolated.busy > all.busy / 10 ||
                                         sustained.count > isolated.count;
    kinds[index_of(GapKind::sustained)] = true;
    kinds[index_of(GapKind::asleep)] =
        asleep.count < sleeps_of_a_loop || asleep.mean() > longest_turn_with_sleep;
    return kinds;
}

// Declared time is counted first, since no gap that has some is a quick one.
std::pair<BurstPrices::Price, std::uint64_t> work_in(const event::Polls& polls,
                                                     BurstPrices::Price whole, GapKinds kinds) {
    const event::Burst& between = polls.between;
    Duration busy{};
    std::uint64_t gaps = 0;
    for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
        busy = std::min(busy + (kinds[kind] ? polls.gaps.at(kind).busy : Duration{}), longest_run);
        gaps += kinds[kind] ? polls.gaps.at(kind).count : 0;
    }
    const Duration added = std::min(busy, between.added);
    const Duration sleep = kinds[index_of(GapKind::asleep)] ? whole.sleep : Duration{};
    const double share_of_cpu =
        busy > added && between.cpu > Duration{}
            ? std::min(to_seconds(busy - added) / to_seconds(between.cpu), 1.0)
            : 0;
    const Duration cpu = from_picoseconds(
        share_of_cpu * static_cast<double>((whole.length - whole.sleep - between.added).count()));
    const Duration length = std::min(added + cpu + sleep, whole.length);
    return {{length, sleep}, length > Duration{} ? std::min(gaps, polls.count) : 0};
}

} // namespace

PricedPolls price_polls(const event::Polls& polls, const PollPrices& prices) {
    return {polls.count, polls.of_others, polls.is_idle ? Duration{} : prices.poll_overhead,
            prices.bursts.of(polls.between, prices.speedups)};
}

std::vector<PricedPolls> judge_loop(std::span<const event::Polls> loop, const PollPrices& prices,
                                    Reading reading) {
    const GapKinds all = GapKinds{}.set();
    const GapKinds kinds = reading == Reading::longest ? all : likeliest_work(loop);
    std::vector<PricedPolls> priced;
    for (const event::Polls& polls : loop) {
        if (polls.count > 0) {
            PricedPolls& phase = priced.emplace_back(price_polls(polls, prices));
            std::tie(phase.work, phase.work_gaps) = work_in(polls, phase.bursts, kinds);
            phase.possible_work = work_in(polls, phase.bursts, all).first.length;
        }
    }
    return priced;
}

} // namespace vtime::replaying
