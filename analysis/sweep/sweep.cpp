#include "analysis/sweep/sweep.hpp"

#include "analysis/diagnosis/diagnoser.hpp"
#include "analysis/diagnosis/wording.hpp"
#include "platform_models/config/platform_keys.hpp"
#include "support/input_error.hpp"
#include "support/spelling.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace vtime {
namespace {

constexpr std::size_t most_combinations = 10'000;

Variation parse_variation(std::string_view text) {
    const std::size_t equals = text.find('=');
    if (equals == std::string_view::npos || text.find(',') < equals) {
        throw InputError{fmt::format("--vary {} is not KEY=A,B,C", in_quotes(text))};
    }
    Variation variation{std::string{trimmed(text.substr(0, equals))}, {}};
    if (variation.key != ranks_key) {
        require_known_key(variation.key);
    }
    for (std::size_t start = equals + 1; start <= text.size();) {
        const std::size_t end = std::min(text.find(',', start), text.size());
        if (variation.values.emplace_back(trimmed(text.substr(start, end - start))).empty()) {
            throw InputError{fmt::format("--vary {} has an empty value", in_quotes(text))};
        }
        start = end + 1;
    }
    return variation;
}

std::string description_of(const SweepPoint& point) {
    const ReplayPlan& plan = point.plan;
    return in_quotes(point.platform) +
           (plan.overrides.empty() ? "" : " with " + legible(plan.overrides)) +
           (plan.ranks ? fmt::format(" at {} ranks", *plan.ranks) : "");
}

// "efa", or "efa with network.latency=2us".
std::string name_in(const Sweep& sweep, const SweepPoint& point) {
    std::string name = point.platform;
    for (std::size_t index = 0; index < point.values.size(); ++index) {
        name += fmt::format("{}{}={}", index == 0 ? " with " : ",", sweep.variations[index].key,
                            point.values[index]);
    }
    return name;
}

std::string replay_point(const Trace& trace, const SweepPoint& point, const PartDone& progress) {
    try {
        Diagnoser diagnoser;
        const Summary summary = replay(trace, point.plan, &diagnoser, progress);
        const Diagnosis diagnosis = diagnoser.diagnosis(summary);
        return pack(outcome_of(summary), diagnosis.critical_path, diagnosis.bottleneck(),
                    diagnosis.links.used);
    } catch (const std::runtime_error& error) {
        throw InputError{fmt::format("{}: {}", description_of(point), error.what())};
    }
}

std::vector<Lead> leads_in(const Sweep& sweep) {
    const std::size_t groups = sweep.platforms > 1 ? sweep.points.size() / sweep.platforms : 1;
    std::vector<Lead> leads;
    for (std::size_t group = 0; group < groups; ++group) {
        std::vector<std::size_t> members;
        for (std::size_t index = group; index < sweep.points.size(); index += groups) {
            members.push_back(index);
        }
        std::ranges::move(leads_among(sweep.comparison.contenders, members),
                          std::back_inserter(leads));
    }
    return leads;
}

} // namespace

std::vector<Variation> parse_variations(std::span<const std::string> texts) {
    std::vector<Variation> variations;
    for (const std::string& text : texts) {
        Variation variation = parse_variation(text);
        if (std::any_of(variations.begin(), variations.end(),
                        [&](const Variation& earlier) { return earlier.key == variation.key; })) {
            throw InputError{fmt::format("--vary names {} twice", in_quotes(variation.key))};
        }
        variations.push_back(std::move(variation));
    }
    return variations;
}

std::vector<std::vector<std::string>> combinations_of(std::span<const Variation> variations) {
    std::vector<std::vector<std::string>> combinations(1);
    for (const Variation& variation : variations) {
        if (combinations.size() * variation.values.size() > most_combinations) {
            throw InputError{
                fmt::format("a sweep may have {} combinations of values", most_combinations)};
        }
        std::vector<std::vector<std::string>> longer;
        for (const std::vector<std::string>& combination : combinations) {
            for (const std::string& value : variation.values) {
                longer.emplace_back(combination).push_back(value);
            }
        }
        combinations = std::move(longer);
    }
    return combinations;
}

Tolerance tolerance_of(const Curve& curve, double percent) {
    const Curve::Limit limit = curve.limit(percent);
    const NetworkSpec network = slowed(curve.plan->platform, curve.axis, limit.factor).network;
    return {curve.axis, percent, limit,
            curve.axis == Axis::latency ? to_seconds(network.latency)
                                        : network.bandwidth.bytes_per_second,
            curve.uses_links};
}

void Sweep::run(const Trace& trace, const Workers& workers,
                const std::function<void(const SweepPoint&)>& replayed) {
    workers.run(points.size(), "checking", [&](std::size_t index, const PartDone&) {
        try {
            const ReplayPlan& plan = points[index].plan;
            const Fabric holds_the_ranks{plan.platform,
                                         plan.ranks ? trace.with_ranks(*plan.ranks)->info().ranks
                                                    : trace.info().ranks};
        } catch (const InputError& error) {
            throw InputError{fmt::format("{}: {}", description_of(points[index]), error.what())};
        }
    });
    std::vector<Contender> contenders(points.size());
    const auto take = [&](std::size_t index, std::string_view result) {
        SweepPoint& point = points[index];
        Outcome outcome;
        UsedLinks links;
        unpack(result, outcome, point.critical_path, point.bottleneck, links);
        point.range = outcome.timing.range;
        point.is_whole = outcome.is_whole;
        point.nodes = outcome.nodes;
        point.caveats = outcome.caveats;
        contenders[index] = contender_of(name_in(*this, point), point.plan, outcome.timing, links);
        replayed(point);
    };
    workers.share(
        points.size(), "sweep",
        [&](std::size_t index, const PartDone& progress) {
            return replay_point(trace, points[index], progress);
        },
        take);
    comparison = {std::move(contenders)};
    if (varies_assumptions) {
        comparison.assumptions = test_leads(trace, comparison.contenders, leads_in(*this), workers);
    }
    std::vector<Curve> curves;
    for (const Contender& each : comparison.contenders) {
        for (const Axis axis : searches) {
            curves.push_back({each.plan, axis, {{1, each}}, each.links.between_nodes});
        }
    }
    search_limits(trace, curves, percents, workers);
    for (std::size_t index = 0; index < curves.size(); ++index) {
        SweepPoint& point = points[index / searches.size()];
        add_caveats(point.caveats, curves[index].caveats);
        for (const double percent : percents) {
            point.tolerances.push_back(tolerance_of(curves[index], percent));
        }
    }
}

std::vector<std::string> Sweep::caveats() const {
    std::vector<std::string> all;
    for (const SweepPoint& point : points) {
        add_caveats(all, point.caveats);
    }
    return all;
}

std::vector<std::string> distinct_names(std::span<const ReplayPlan> plans) {
    std::vector<std::string> names;
    for (const ReplayPlan& plan : plans) {
        const std::string& name = plan.platform.name;
        const auto namesakes = std::count_if(plans.begin(), plans.end(), [&](const auto& other) {
            return other.platform.name == name;
        });
        names.push_back(namesakes == 1 ? name : fmt::format("{} ({})", name, names.size() + 1));
    }
    return names;
}

} // namespace vtime
