#include "analysis/assumptions/fields.hpp"

#include "analysis/assumptions/sentences.hpp"
#include "analysis/diagnosis/wording.hpp"
#include "platform_models/config/platform_keys.hpp"
#include "support/spelling.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace vtime {
namespace {

using Fields = nlohmann::ordered_json;

template <class Value> Fields field_of(const std::optional<Value>& value) {
    return value ? Fields(*value) : Fields{};
}

Fields bound_field(double ratio) {
    return is_bound(ratio) ? Fields(ratio) : Fields{};
}

Fields settings_json(const Figure& figure, double position) {
    Fields json;
    for (const auto& [key, value] : figure.settings_at(position)) {
        json[key] = value;
    }
    return json;
}

Fields flip_json(const Flip& flip) {
    constexpr std::array sides{"ahead", "behind", "both"};
    const Figure& figure = flip.move.figure;
    return {{"on", sides.at(index_of(flip.move.on))},
            {"assumed", settings_json(figure, 0)},
            {"level_at", flip.position ? settings_json(figure, *flip.position) : Fields{}},
            {"range_end", settings_json(figure, flip.move.end)}};
}

// What follows "assumed: ".
std::string reason_for(const Platform& platform, const std::string& key) {
    const std::string* const source = source_of(platform, key);
    if (source == nullptr) {
        return {};
    }
    const std::size_t colon = source->find(':');
    if (!source->starts_with("assumed")) {
        return legible(source->substr(0, source->find(';')));
    }
    return colon == std::string::npos ? "" : legible(trimmed(source->substr(colon + 1)));
}

} // namespace

Fields known_error_json(const Platform& platform) {
    const std::string text = known_error_text(platform);
    const KnownError& error = platform.known_error;
    return text.empty() ? Fields{}
                        : Fields{{"against", field_of(error.against)},
                                 {"pairs", field_of(error.pairs)},
                                 {"collectives", field_of(error.collectives)},
                                 {"text", text}};
}

Fields contender_json(const Comparison& comparison, std::size_t index) {
    const Contender& contender = comparison.contenders[index];
    const Standing& standing = comparison.standings[index];
    const Gap& gap = standing.to_best;
    return {{"place", standing.place},
            {"margin", margin_names.at(index_of(standing.margin))},
            {"vs_best", bound_field(gap.ratio)},
            {"vs_best_range", Fields::array({bound_field(gap.low), bound_field(gap.high)})},
            {"uses_network", contender.links.between_nodes},
            {"known_error", known_error_json(contender.plan->platform)},
            {"assumed", assumed_keys(contender.plan->platform)}};
}

Fields assumptions_json(const Comparison& comparison) {
    if (!comparison.assumptions) {
        return {};
    }
    Fields json{{"replays", comparison.assumptions->replays},
                {"sentences", assumption_sentences(comparison)},
                {"leads", Fields::array()}};
    for (const Lead& lead : comparison.assumptions->leads) {
        Fields entry{{"ahead", lead.ahead},
                     {"behind", lead.behind},
                     {"outcome", firmness_names.at(index_of(lead.firmness))},
                     {"flips", Fields::array()}};
        for (const Flip& flip : lead.flips) {
            entry["flips"].push_back(flip_json(flip));
        }
        json["leads"].push_back(std::move(entry));
    }
    return json;
}

Fields assumed_rows_json(const Platform& platform) {
    Fields rows = Fields::array();
    for (const Figure& figure : figures_of(platform)) {
        const auto text = [&figure](double value) { return figure_text(figure.kind->unit, value); };
        // Of a table, only the largest value is shown.
        std::map<std::string_view, FigureValue> shown;
        for (const FigureValue& each : figure.values) {
            if (each.is_assumed()) {
                FigureValue& largest = shown.try_emplace(table_of(each.key), each).first->second;
                largest = each.value > largest.value ? each : largest;
            }
        }
        for (const auto& [table, each] : shown) {
            const auto [low, high] = std::minmax(each.fastest, each.slowest);
            rows.push_back(Fields::array({each.key, text(each.value),
                                          fmt::format("{} to {}", text(low), text(high)),
                                          reason_for(platform, each.key)}));
        }
    }
    const std::vector<std::string> choices = assumed_choices(platform);
    for (const auto& [key, value] : settings_of(platform)) {
        if (std::ranges::count(choices, key) > 0) {
            rows.push_back(Fields::array(
                {legible(key), legible(value), "not varied", reason_for(platform, key)}));
        }
    }
    return rows;
}

Fields figure_rows_json(const ReplayPlan& plan) {
    std::string overrides = ',' + plan.overrides;
    std::erase(overrides, ' ');
    Fields rows = Fields::array();
    for (const auto& [key, value] : settings_of(plan.platform)) {
        if (key.find('.') == std::string::npos || key.starts_with("source.") ||
            key.starts_with("known_error.")) {
            continue;
        }
        const std::string* const source = source_of(plan.platform, key);
        const bool is_overridden = overrides.find(fmt::format(",{}=", key)) != std::string::npos;
        const std::string_view otherwise = is_overridden ? "the command line" : "not stated";
        rows.push_back(Fields::array(
            {legible(key), legible(value), legible(source != nullptr ? *source : otherwise)}));
    }
    return rows;
}

} // namespace vtime
