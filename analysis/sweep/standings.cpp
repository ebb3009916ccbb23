#include "analysis/sweep/standings.hpp"

#include "analysis/diagnosis/wording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace vtime {
namespace {

constexpr double no_bound = std::numeric_limits<double>::infinity();

double ratio_of(double time, double base) {
    if (time == base) {
        return 1;
    }
    return base == 0 ? no_bound : time / base;
}

double low_seconds(const PredictedRange& range) {
    return to_seconds(range.low.value_or(Instant{}));
}

double high_seconds(const PredictedRange& range) {
    return range.high ? to_seconds(*range.high) : no_bound;
}

} // namespace

Contender contender_of(std::string_view name, const ReplayPlan& plan, const Timing& timing,
                       UsedLinks links) {
    return {timing, legible(name), &plan, links};
}

Margin Gap::margin() const {
    if (low > 1 + least_gap) {
        return Margin::clear;
    }
    return low * (1 + noticeable_share) >= 1 && high <= 1 + noticeable_share ? Margin::tie
                                                                             : Margin::open;
}

// The bounds within a reading belong to one platform, so each is taken at its worst.
Gap gap_between(const Timing& ahead, const Timing& behind) {
    const double ratio = ratio_of(to_seconds(behind.time), to_seconds(ahead.time));
    Gap gap{ratio, ratio, ratio};
    const std::size_t readings =
        std::max({ahead.readings.size(), behind.readings.size(), std::size_t{1}});
    for (std::size_t reading = 0; reading < readings; ++reading) {
        const auto range_in = [&](const Timing& each) -> const PredictedRange& {
            return each.readings.size() == readings ? each.readings[reading] : each.range;
        };
        gap.low = std::min(gap.low,
                           ratio_of(low_seconds(range_in(behind)), high_seconds(range_in(ahead))));
        gap.high = std::max(gap.high,
                            ratio_of(high_seconds(range_in(behind)), low_seconds(range_in(ahead))));
    }
    return gap;
}

std::vector<std::size_t> fastest_first(std::span<const Contender> contenders) {
    std::vector<std::size_t> order(contenders.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t index) { return contenders[index].time; });
    return order;
}

std::vector<Standing> standings_of(std::span<const Contender> contenders) {
    return standings_by(fastest_first(contenders), [&](std::size_t ahead, std::size_t behind) {
        return gap_between(contenders[ahead], contenders[behind]);
    });
}

std::vector<Standing> standings_by(std::span<const std::size_t> order,
                                   const std::function<Gap(std::size_t, std::size_t)>& gap_of) {
    std::vector<Standing> standings(order.size());
    std::vector<std::vector<std::size_t>> places; // each with its fastest first
    for (const std::size_t index : order) {
        const auto gap_to = [&](const std::vector<std::size_t>& place) {
            return gap_of(place.front(), index);
        };
        standings[index].to_best = places.empty() ? Gap{} : gap_to(places.front());
        const auto shared = std::ranges::find_if(
            places, [&](const auto& place) { return gap_to(place).margin() != Margin::clear; });
        if (shared == places.end()) {
            places.push_back({index});
            continue;
        }
        standings[index].margin = gap_to(*shared).margin();
        Margin& of_first = standings[shared->front()].margin;
        of_first = std::max(of_first, standings[index].margin);
        shared->push_back(index);
    }
    std::size_t number = 1;
    for (const std::vector<std::size_t>& place : places) {
        for (const std::size_t index : place) {
            standings[index].place = number;
        }
        number += place.size();
    }
    return standings;
}

std::string place_text(const Standing& standing) {
    return standing.margin == Margin::clear
               ? std::to_string(standing.place)
               : fmt::format("{} ({})", standing.place, margin_names.at(index_of(standing.margin)));
}

std::string ratio_text(const Standing& standing) {
    const Gap& gap = standing.to_best;
    if (standing.place == 1 && standing.margin == Margin::open) {
        return "unknown";
    }
    if (gap.ratio == no_bound) {
        return {};
    }
    const auto digits = [](double ratio) { return fmt::format("{:.3f}", ratio); };
    if (gap.high == no_bound) {
        return fmt::format("{}x (at least {})", digits(gap.ratio), digits(gap.low));
    }
    return digits(gap.low) == digits(gap.high) ? digits(gap.ratio) + 'x'
                                               : fmt::format("{}x ({} to {})", digits(gap.ratio),
                                                             digits(gap.low), digits(gap.high));
}

} // namespace vtime
