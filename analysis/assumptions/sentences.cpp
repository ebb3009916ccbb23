#include "analysis/assumptions/sentences.hpp"

#include "analysis/diagnosis/wording.hpp"
#include "platform_models/config/platform_keys.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace vtime {
namespace {

double to_two_digits(double value) {
    const double unit = value > 0 ? std::pow(10, std::floor(std::log10(value)) - 1) : 1;
    return std::round(value / unit) * unit;
}

// "mpi.send_overhead and mpi.recv_overhead on efa"
std::string subject_of(const Move& move, const Lead& lead, std::span<const Contender> contenders) {
    return fmt::format("{} on {}", fmt::join(assumed_keys(move.figure), " and "),
                       move.on == Moved::both
                           ? "both"
                           : contenders[move.on == Moved::ahead ? lead.ahead : lead.behind].name);
}

// "below about 260 ns (assumed 450 ns, range 180 ns to 1.13 us)"
std::string threshold_of(const Figure& figure, double position) {
    std::vector<FigureValue> assumed;
    std::ranges::copy_if(figure.values, std::back_inserter(assumed), &FigureValue::is_assumed);
    const FigureValue first = std::ranges::max(assumed, {}, &FigureValue::value);
    const FigureUnit unit = figure.kind->unit;
    const double level = figure.value_at(first, position);
    const char* const side = (position > 0) == (unit == FigureUnit::time) ? "above" : "below";
    const auto [low, high] = std::minmax(first.fastest, first.slowest);
    if (std::ranges::count(assumed, first.value, &FigureValue::value) < std::ssize(assumed)) {
        return fmt::format(
            "{} about {:.3g} times the assumed values (range {:.3g} to {:.3g} times)", side,
            level / first.value, low / first.value, high / first.value);
    }
    // Two digits are enough, unless they hide that it is not the assumed value.
    const bool is_near = std::abs(level - first.value) < 0.2 * first.value;
    return fmt::format("{} about {} (assumed {}, range {} to {})", side,
                       figure_text(unit, is_near ? level : to_two_digits(level)),
                       figure_text(unit, first.value), figure_text(unit, low),
                       figure_text(unit, high));
}

void add_flips(const Lead& lead, std::span<const Contender> contenders,
               std::vector<std::string>& sentences) {
    std::vector<std::string> others;
    for (const Flip& flip : lead.flips) {
        const std::string subject = subject_of(flip.move, lead, contenders);
        if (!flip.position) {
            others.push_back(subject);
            continue;
        }
        sentences.push_back(
            fmt::format("{} with {} {}.",
                        &flip == &lead.flips.front()
                            ? fmt::format("{} would overtake {}", contenders[lead.behind].name,
                                          contenders[lead.ahead].name)
                            : "  It would also",
                        subject, threshold_of(flip.move.figure, *flip.position)));
    }
    if (!others.empty()) {
        sentences.push_back(fmt::format("  Each of these can flip it too, within its range: {}.",
                                        fmt::join(others, "; ")));
    }
}

void add_lead(const Lead& lead, std::span<const Contender> contenders,
              std::vector<std::string>& sentences) {
    const auto say = [&](std::string_view verb, std::string_view rest) {
        sentences.push_back(fmt::format("{} {} ahead of {}{}.", contenders[lead.ahead].name, verb,
                                        contenders[lead.behind].name, rest));
    };
    switch (lead.firmness) {
    case Firmness::nothing_assumed:
        return say("is", ", and no assumed figure bears on that");
    case Firmness::holds:
        return say("stays", ", even with all assumed figures against it");
    case Firmness::holds_singly:
        return say("stays", " with any one assumed figure against it, but not with all at once");
    case Firmness::flips:
        return add_flips(lead, contenders, sentences);
    case Firmness::replay_failed:
        return say("may not stay", ": a replay within the ranges failed: " +
                                       legible(lead.failure.substr(0, lead.failure.find('\n'))));
    }
}

} // namespace

std::string known_error_text(const Platform& platform) {
    const KnownError& error = platform.known_error;
    std::vector<std::string> parts;
    if (error.pairs) {
        parts.push_back(rounded_percent(*error.pairs) + " for pairs");
    }
    if (error.collectives) {
        parts.push_back(rounded_percent(*error.collectives) + " for collectives");
    }
    const std::string against = legible(error.against.value_or(""));
    if (parts.empty()) {
        if (against == "nothing") {
            return "never compared with hardware";
        }
        return against.empty() ? "" : fmt::format("compared with {}", against);
    }
    return fmt::format("median error {}{}{}", fmt::join(parts, " and "),
                       against.empty() ? "" : ", against ", against);
}

std::string known_error_text(const ReplayPlan& plan) {
    const KnownError& error = plan.platform.known_error;
    const bool is_changed = !plan.overrides.empty() && (error.pairs || error.collectives);
    return (is_changed ? "without overrides, " : "") + known_error_text(plan.platform);
}

void add_known_error(std::vector<std::string>& lines, std::string_view name,
                     const ReplayPlan& plan) {
    if (const std::string text = known_error_text(plan); !text.empty()) {
        lines.push_back(fmt::format("{}: {}.", legible(name), text));
    }
}

std::string figure_text(FigureUnit unit, double value) {
    switch (unit) {
    case FigureUnit::time:
        return rounded_seconds(value);
    case FigureUnit::bandwidth:
        return rounded_bandwidth({value});
    case FigureUnit::frequency:
        return fmt::format("{:g} MHz", std::stod(fmt::format("{:.3g}", value / 1e6)));
    case FigureUnit::flop_rate:
        return fmt::format("{:g} Gflop/s", std::stod(fmt::format("{:.3g}", value / 1e9)));
    case FigureUnit::size:
        return format_size(static_cast<ByteCount>(value));
    case FigureUnit::number:
        break;
    }
    return fmt::format("{:.3g}", value);
}

std::vector<std::string> assumed_keys(const Figure& figure) {
    std::vector<std::string> keys;
    for (const FigureValue& each : figure.values) {
        const std::string key{figure.values.size() == 1 ? std::string_view{each.key}
                                                        : table_of(each.key)};
        if (each.is_assumed() && std::ranges::count(keys, key) == 0) {
            keys.push_back(key);
        }
    }
    return keys;
}

std::vector<std::string> assumed_keys(const Platform& platform) {
    std::vector<std::string> keys;
    for (const Figure& figure : figures_of(platform)) {
        std::ranges::move(assumed_keys(figure), std::back_inserter(keys));
    }
    std::ranges::move(assumed_choices(platform), std::back_inserter(keys));
    return keys;
}

std::vector<std::string> assumption_sentences(const Comparison& comparison) {
    if (!comparison.assumptions) {
        return {};
    }
    const auto& [leads, replays] = *comparison.assumptions;
    std::set<std::string> choices;
    for (const Lead& lead : leads) {
        for (const std::size_t index : {lead.ahead, lead.behind}) {
            for (const std::string& key :
                 assumed_choices(comparison.contenders[index].plan->platform)) {
                choices.insert(legible(key));
            }
        }
    }
    if (replays == 0 && choices.empty()) {
        return {};
    }
    const auto any = [&all = leads](Firmness firmness) {
        return std::ranges::count(all, firmness, &Lead::firmness) > 0;
    };
    std::string_view answer = "The order holds within the ranges of the assumed figures";
    if (any(Firmness::flips)) {
        answer = "The order rests on assumed figures";
    } else if (any(Firmness::replay_failed)) {
        answer = "The order may rest on assumed figures";
    } else if (any(Firmness::holds_singly)) {
        answer = "The order holds unless several assumed figures are off at once";
    }
    std::vector<std::string> sentences{
        fmt::format("{} ({} more replay{}).", answer, replays, replays == 1 ? "" : "s")};
    for (const Lead& lead : leads) {
        add_lead(lead, comparison.contenders, sentences);
    }
    if (!choices.empty()) {
        sentences.push_back(
            fmt::format("Also assumed, but not varied: {}.", fmt::join(choices, ", ")));
    }
    return sentences;
}

} // namespace vtime
