#include "analysis/report/workload.hpp"

#include "analysis/diagnosis/wording.hpp"
#include "support/input_error.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace vtime {
namespace {

// Each trace's doubts are its own, so the bounds take all of them at their worst.
Gap mean_gap(std::span<const StudiedTrace> traces, std::size_t ahead, std::size_t behind,
             double factor) {
    Gap mean{factor, factor, factor};
    for (const StudiedTrace& trace : traces) {
        const std::vector<Contender>& all = trace.comparison.contenders;
        const Gap gap = gap_between(all[ahead], all[behind]);
        mean.ratio *= std::pow(gap.ratio, trace.share);
        mean.low *= std::pow(gap.low, trace.share);
        mean.high *= std::pow(gap.high, trace.share);
    }
    return mean;
}

std::vector<Standing> standings_at(std::span<const StudiedTrace> traces,
                                   const std::vector<double>& prices) {
    const auto gap_of = [&](std::size_t ahead, std::size_t behind) {
        return mean_gap(traces, ahead, behind, prices[behind] / prices[ahead]);
    };
    std::vector<std::size_t> order(prices.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t index) { return gap_of(0, index).ratio; });
    return standings_by(order, gap_of);
}

struct Measure {
    std::string_view best;
    std::string_view verb;
    std::string_view multiple;
};

// The first is the answer.
std::vector<std::string> sentences_on(std::span<const Study> platforms,
                                      std::span<const Standing> standings, const Measure& measure) {
    std::vector<std::string_view> first;
    std::multimap<double, std::string> others;
    Margin of_first{};
    for (std::size_t index = 0; index < platforms.size(); ++index) {
        const Standing& standing = standings[index];
        if (standing.place == 1) {
            first.push_back(platforms[index].name);
            of_first = std::max(of_first, standing.margin);
        } else {
            others.emplace(standing.to_best.ratio,
                           fmt::format("{} {} {}.", platforms[index].name, measure.verb,
                                       excess_of(standing.to_best, measure.multiple)));
        }
    }
    const std::string names = fmt::format("{}", fmt::join(first, " and "));
    std::vector<std::string> sentences{
        of_first == Margin::open
            ? fmt::format("It is open which of {} is {}.", names, measure.best)
            : fmt::format("{} {} {}.", names, of_first == Margin::tie ? "tie for" : "is",
                          measure.best)};
    sentences.reserve(1 + others.size());
    for (auto& [ratio, sentence] : others) {
        sentences.push_back(std::move(sentence));
    }
    return sentences;
}

Conclusion conclusion_on(std::span<const StudiedTrace> traces, const Workload& workload) {
    const std::span<const Study> platforms = traces.front().studies;
    Conclusion conclusion;
    std::vector<std::string>& sentences = conclusion.sentences;
    if (traces.size() == 1) {
        conclusion = comparison_of(platforms, traces.front().comparison);
    } else {
        const std::string best = fmt::format("the fastest over the {} traces", traces.size());
        sentences = sentences_on(platforms, workload.by_time, {best, "takes", "times as long"});
        if (hardly_matters(workload.by_time)) {
            conclusion.headline =
                fmt::format("The platform hardly matters: all are within {} over the {} traces.",
                            rounded_percent(noticeable_share), traces.size());
        } else {
            conclusion.headline = sentences.front();
            sentences.erase(sentences.begin());
        }
        for (const StudiedTrace& trace : traces) {
            if (can_lose_first_place(trace.comparison)) {
                sentences.push_back(
                    fmt::format("For {}, the order rests on assumed figures.", trace.name));
            }
        }
    }
    if (!workload.prices.empty()) {
        const Measure cost{"the cheapest for the same work", "costs", "times as much"};
        sentences.push_back(
            fmt::format("{}", fmt::join(sentences_on(platforms, workload.by_cost, cost), " ")));
    }
    return conclusion;
}

} // namespace

std::optional<Workload> workload_of(std::span<const StudiedTrace> traces,
                                    const std::vector<double>& prices) {
    const std::size_t platforms = traces.front().studies.size();
    if (platforms == 1 || (traces.size() == 1 && prices.empty())) {
        return std::nullopt;
    }
    for (const StudiedTrace& trace : traces) {
        for (const Study& study : trace.studies) {
            if (study.seconds() == 0) {
                throw InputError{
                    fmt::format("{} takes no time on {}, so it cannot be weighed or priced",
                                trace.name, study.name)};
            }
        }
    }
    Workload workload{standings_at(traces, std::vector<double>(platforms, 1)),
                      prices,
                      prices.empty() ? std::vector<Standing>{} : standings_at(traces, prices),
                      {}};
    workload.conclusion = conclusion_on(traces, workload);
    return workload;
}

} // namespace vtime
