#include "analysis/report/comparison.hpp"

#include "analysis/diagnosis/wording.hpp"
#include "analysis/sweep/idle_links.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace vtime {
namespace {

// The part that has grown the most.
std::string_view chief_loss(const Path& path, const Path& best) {
    const auto growth = [&](Cost cost) { return path.part(cost) - best.part(cost); };
    const Cost cost = path.largest_network_cost(best);
    return cost_names.at(index_of(growth(Cost::compute) > growth(cost) ? Cost::compute : cost));
}

std::string sentence_on(const Study& study, const Study& best, const Gap& gap) {
    const std::string opening = fmt::format("{} takes {}", study.name, time_with_range(study));
    if (gap.margin() == Margin::tie) {
        return fmt::format("{}, a tie with {}.", opening, best.name);
    }
    if (gap.high <= 1 + noticeable_share) {
        return fmt::format("{}, {} than {}, and would do as well.", opening, excess_of(gap),
                           best.name);
    }
    // The paths are those of the likeliest reading, which must then stand for the others.
    if (gap.width() > (gap.ratio - 1) / 2) {
        return fmt::format("{}, {}.", opening, excess_of(gap));
    }
    const std::string_view loss =
        chief_loss(study.diagnosis.critical_path, best.diagnosis.critical_path);
    const std::string limit = limit_of(study.diagnosis);
    return fmt::format("{}, {}. The gap is chiefly {}{}.", opening, excess_of(gap), loss,
                       limit.ends_with(loss) || !study.diagnosis.is_conclusive()
                           ? ""
                           : ", but the run as a whole is bound by " + limit);
}

// The names of those that share a place, as "a, b and c".
std::string names_in(std::size_t place, const Comparison& comparison) {
    std::vector<std::string_view> names;
    for (const std::size_t index : fastest_first(comparison.contenders)) {
        if (comparison.standings[index].place == place) {
            names.push_back(comparison.contenders[index].name);
        }
    }
    return fmt::format("{} and {}", fmt::join(names.begin(), names.end() - 1, ", "), names.back());
}

std::string headline_of(const Study& best, const Standing& standing, const Comparison& comparison) {
    const char* const ending =
        can_lose_first_place(comparison) ? ", but the order rests on assumed figures." : ".";
    if (standing.margin == Margin::tie) {
        return fmt::format("{} tie for the fastest, at {}{}", names_in(1, comparison),
                           time_with_range(best), ending);
    }
    if (hardly_matters(comparison.standings)) {
        return fmt::format("The platform hardly matters: all are within {} of {}{}",
                           rounded_percent(noticeable_share), time_with_range(best), ending);
    }
    return fmt::format("{} is the fastest, at {}{}", best.name, time_with_range(best), ending);
}

Conclusion order_of(std::span<const Study> studies, const Comparison& comparison) {
    const std::vector<std::size_t> order = fastest_first(comparison.contenders);
    const Study& best = studies[order.front()];
    const Standing& of_best = comparison.standings[order.front()];
    if (of_best.margin == Margin::open) {
        Conclusion conclusion{"The trace does not settle which platform is the fastest.", {}};
        for (const std::size_t index : order) {
            conclusion.sentences.push_back(fmt::format(
                "On {}: {}.", studies[index].name, rounded_range(studies[index].diagnosis.range)));
        }
        return conclusion;
    }
    if (best.seconds() == 0) {
        return {fmt::format("On {} the run takes no time.", best.name), {}};
    }
    Conclusion conclusion{headline_of(best, of_best, comparison), {}};
    std::map<std::size_t, Margin> shared_places;
    for (const std::size_t index : std::span{order}.subspan(1)) {
        const Standing& standing = comparison.standings[index];
        conclusion.sentences.push_back(sentence_on(studies[index], best, standing.to_best));
        if (standing.place > 1 && standing.margin != Margin::clear) {
            shared_places.emplace(standing.place, standing.margin);
        }
    }
    for (const auto& [place, margin] : shared_places) {
        const std::string names = names_in(place, comparison);
        conclusion.sentences.push_back(
            margin == Margin::tie
                ? fmt::format("{} tie for place {}.", names, place)
                : fmt::format("The trace does not settle the order of {}.", names));
    }
    return conclusion;
}

} // namespace

std::string excess_of(const Gap& gap, std::string_view multiple) {
    const bool is_percent = (std::isfinite(gap.high) ? gap.high : gap.low) < 2;
    const auto amount = [is_percent](double ratio) {
        return is_percent ? rounded_percent(ratio - 1) : fmt::format("{:.1f}", ratio);
    };
    std::string text = amount(gap.low);
    if (!std::isfinite(gap.high)) {
        text = "at least " + text;
    } else if (amount(gap.high) != text) {
        text += " to " + amount(gap.high);
    }
    return fmt::format("{} {}", text, is_percent ? "more" : multiple);
}

bool hardly_matters(std::span<const Standing> standings) {
    return std::ranges::all_of(
        standings, [](const Standing& each) { return each.to_best.high <= 1 + noticeable_share; });
}

bool can_lose_first_place(const Comparison& comparison) {
    const auto can_lose = [&comparison](const Lead& lead) {
        return lead.firmness == Firmness::flips && comparison.standings[lead.ahead].place == 1;
    };
    return comparison.assumptions && std::ranges::any_of(comparison.assumptions->leads, can_lose);
}

Comparison compare_studies(const Trace& trace, std::span<const Study> studies,
                           std::span<const ReplayPlan> plans, bool varies_assumptions,
                           const Workers& workers) {
    std::vector<Contender> contenders;
    for (const Study& study : studies) {
        contenders.push_back(contender_of(study.name, plans[contenders.size()],
                                          study.outcome.timing, study.diagnosis.links.used));
    }
    Comparison comparison{std::move(contenders)};
    if (varies_assumptions && studies.size() > 1) {
        const std::span<const Contender> all = comparison.contenders;
        comparison.assumptions =
            test_leads(trace, all, leads_among(all, fastest_first(all)), workers);
    }
    return comparison;
}

Conclusion comparison_of(std::span<const Study> studies, const Comparison& comparison) {
    Conclusion conclusion = order_of(studies, comparison);
    for (const Study& study : studies) {
        if (const auto& neighbours = study.outcome.neighbours) {
            conclusion.sentences.push_back(
                fmt::format("{}: {}", study.name,
                            sentences_of(*neighbours, study.outcome.timing.time).front()));
        }
    }
    const auto nodes = [](const Study& study) { return study.outcome.nodes; };
    if (const auto note = idle_network_note(comparison.contenders,
                                            nodes(*std::ranges::max_element(studies, {}, nodes)))) {
        conclusion.sentences.insert(conclusion.sentences.begin(), *note);
    }
    return conclusion;
}

} // namespace vtime
