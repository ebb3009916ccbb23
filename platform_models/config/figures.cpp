#include "platform_models/config/figures.hpp"

#include "platform_models/config/platform_keys.hpp"
#include "support/input_error.hpp"
#include "support/spelling.hpp"
#include "support/text_file.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace vtime {
namespace {

// A factor is the highest over the lowest of the presets' measured values, or 2 where there are too
// few of those. docs/assumptions.md has them.
constexpr auto figure_kinds = std::to_array<FigureKind>({
    {{"mpi.send_overhead", "mpi.recv_overhead"}, FigureUnit::time, FigureScope::any_message, 2.5},
    {{"network.latency"}, FigureUnit::time, FigureScope::between_nodes},
    {{"network.switch_latency"}, FigureUnit::time, FigureScope::between_nodes},
    {{"network.global_latency"}, FigureUnit::time, FigureScope::between_nodes},
    {{"network.backbone_latency"}, FigureUnit::time, FigureScope::between_nodes},
    {{"node.nic_latency"}, FigureUnit::time, FigureScope::between_nodes},
    {{"mpi.protocol_latency"}, FigureUnit::time, FigureScope::between_nodes, 3},
    {{"mpi.offload_latency"}, FigureUnit::time, FigureScope::between_nodes},
    {{"network.bandwidth"}, FigureUnit::bandwidth, FigureScope::between_nodes},
    {{"network.switch_bandwidth"}, FigureUnit::bandwidth, FigureScope::between_nodes},
    {{"network.global_bandwidth"}, FigureUnit::bandwidth, FigureScope::between_nodes},
    {{"network.backbone_bandwidth"}, FigureUnit::bandwidth, FigureScope::between_nodes},
    {{"nic.flow_bandwidth"}, FigureUnit::bandwidth, FigureScope::between_nodes},
    {{"nic.message_rate"}, FigureUnit::frequency, FigureScope::between_nodes, 4},
    {{"mpi.efficiency"}, FigureUnit::number, FigureScope::between_nodes, 1.07, 1},
    {{"node.latency"}, FigureUnit::time, FigureScope::within_node},
    {{"mpi.local_overhead"}, FigureUnit::time, FigureScope::within_node},
    {{"mpi.crowd_overhead"}, FigureUnit::time, FigureScope::within_node},
    {{"node.bandwidth"}, FigureUnit::bandwidth, FigureScope::within_node},
    {{"node.copy_bandwidth"}, FigureUnit::bandwidth, FigureScope::within_node},
    {{"node.cached_copy_bandwidth"}, FigureUnit::bandwidth, FigureScope::within_node},
    {{"mpi.cache_limit"}, FigureUnit::size, FigureScope::within_node},
    {{"mpi.reduce_bandwidth"}, FigureUnit::bandwidth, FigureScope::processor},
    {{"mpi.pack_overhead"}, FigureUnit::time, FigureScope::processor},
    {{"mpi.poll_overhead"}, FigureUnit::time, FigureScope::processor},
    {{"node.cpu_speedup"}, FigureUnit::number, FigureScope::processor},
    {{"node.flops"}, FigureUnit::flop_rate, FigureScope::processor},
});

// Null if `key` is no figure.
const FigureKind* kind_of_figure(std::string_view key) {
    std::string_view stem = table_of(key);
    stem.remove_suffix(stem.ends_with("_at") ? 3 : 0);
    const auto* const kind = std::ranges::find_if(figure_kinds, [stem](const FigureKind& each) {
        return !stem.empty() && std::ranges::count(each.keys, stem) > 0;
    });
    return kind == figure_kinds.end() ? nullptr : kind;
}

double parse_figure(FigureUnit unit, std::string_view text) {
    switch (unit) {
    case FigureUnit::time:
        return to_seconds(any_time(text));
    case FigureUnit::bandwidth:
        return parse_bandwidth(text).bytes_per_second;
    case FigureUnit::frequency:
        return parse_frequency(text).hertz;
    case FigureUnit::flop_rate:
        return parse_flop_rate(text).per_second;
    case FigureUnit::size:
        return static_cast<double>(any_size(text));
    case FigureUnit::number:
        break;
    }
    return parse_factor(text);
}

std::string written_figure(FigureUnit unit, double value) {
    switch (unit) {
    case FigureUnit::time:
        return written(from_seconds(value));
    case FigureUnit::bandwidth:
        return written(Bandwidth{value});
    case FigureUnit::frequency:
        return written(Frequency{value});
    case FigureUnit::flop_rate:
        return written(FlopRate{value});
    case FigureUnit::size:
        return written(static_cast<ByteCount>(value));
    case FigureUnit::number:
        break;
    }
    return written(value);
}

using Ends = std::pair<double, double>; // the lower first

Ends ends_by_factor(const FigureKind& kind, double value, double factor) {
    return {value / factor, std::min(value * factor, kind.most)};
}

// `text` is "LOW to HIGH", or a factor around `value`.
Ends parse_range(const FigureKind& kind, double value, std::string_view text) {
    constexpr std::string_view between = " to ";
    constexpr double largest_factor = 1000;
    const std::size_t place = text.find(between);
    if (place == std::string_view::npos) {
        const double factor = number_in<double>(trimmed(text)).value_or(0);
        if (!(factor >= 1 && factor <= largest_factor)) {
            throw InputError{R"(must be "LOW to HIGH", or a factor from 1 to 1000)"};
        }
        return ends_by_factor(kind, value, factor);
    }
    const Ends ends{parse_figure(kind.unit, trimmed(text.substr(0, place))),
                    parse_figure(kind.unit, trimmed(text.substr(place + between.size())))};
    if (ends.first > ends.second) {
        throw InputError{"must have its lower end first"};
    }
    if (ends.second > kind.most) {
        throw InputError{fmt::format("must end at {} at most", kind.most)};
    }
    return ends;
}

const std::string* range_of(const Platform& platform, const std::string& key) {
    auto range = platform.ranges.find(key);
    if (range == platform.ranges.end()) {
        range = platform.ranges.find(std::string{table_of(key)});
    }
    return range == platform.ranges.end() ? nullptr : &range->second;
}

bool is_marked_assumed(const Platform& platform, const std::string& key) {
    const std::string* const source = source_of(platform, key);
    return source != nullptr && source->starts_with("assumed");
}

void add_value(Figure& figure, const Platform& platform, const Setting& setting) {
    const FigureKind& kind = *figure.kind;
    const double value = parse_figure(kind.unit, setting.value);
    Ends ends =
        ends_by_factor(kind, value, is_marked_assumed(platform, setting.key) ? kind.factor : 1);
    if (const std::string* const range = range_of(platform, setting.key)) {
        ends = parse_range(kind, value, *range);
        figure.has_stated_range = true;
        // A rate has been through its text.
        constexpr double rounding = 1 + 1e-12;
        if (value * rounding < ends.first || value > ends.second * rounding) {
            throw InputError{fmt::format("{} = {} is outside its range, {}", setting.key,
                                         in_quotes(setting.value), in_quotes(*range))};
        }
    }
    if (kind.unit != FigureUnit::time) {
        std::swap(ends.first, ends.second);
    }
    figure.values.push_back({setting.key, value, ends.first, ends.second});
}

void set_range(Platform& platform, std::string_view key, std::string_view text) {
    if (!key.ends_with("_at") || !is_section(key)) {
        require_known_key(key);
    }
    const FigureKind* const kind = kind_of_figure(key);
    if (kind == nullptr) {
        throw InputError{"is for a key that cannot be varied over a range; vtime sweep --vary can "
                         "try its values"};
    }
    parse_range(*kind, 1, text);
    platform.ranges.insert_or_assign(std::string{key}, std::string{text});
}

void list_ranges(const Platform& platform, std::string_view stem, std::vector<Setting>& settings) {
    for (const auto& [key, range] : platform.ranges) {
        list_value(std::string{stem} + key, range, settings);
    }
}

double error_share(std::string_view text) {
    const double share = number_in<double>(trimmed(text)).value_or(-1);
    if (!(share >= 0 && share <= 1000)) {
        throw InputError{"must be a share from 0 to 1000; write 5% as 0.05"};
    }
    return share;
}

constexpr auto keys_of_accuracy = std::to_array<Key>({
    {"range.KEY", set_range, list_ranges},
    value_key<printable, &Platform::known_error, &KnownError::against>("known_error.against"),
    value_key<error_share, &Platform::known_error, &KnownError::pairs>("known_error.pairs"),
    value_key<error_share, &Platform::known_error, &KnownError::collectives>(
        "known_error.collectives"),
});

} // namespace

bool Figure::is_assumed() const {
    return std::ranges::any_of(values, &FigureValue::is_assumed);
}

double Figure::value_at(const FigureValue& each, double position) const {
    const double end = position < 0 ? each.fastest : each.slowest;
    const double part = std::abs(position);
    if (part == 0 || part == 1) {
        return part == 0 ? each.value : end;
    }
    return kind->unit == FigureUnit::time || kind->unit == FigureUnit::size
               ? std::lerp(each.value, end, part)
               : std::min(1 / std::lerp(1 / each.value, 1 / end, part), kind->most);
}

std::vector<Setting> Figure::settings_at(double position) const {
    std::vector<Setting> settings;
    for (const FigureValue& each : values) {
        if (each.is_assumed()) {
            settings.push_back({each.key, written_figure(kind->unit, value_at(each, position))});
        }
    }
    return settings;
}

std::vector<Figure> figures_of(const Platform& platform) {
    std::map<const FigureKind*, Figure> by_kind;
    for (const Setting& setting : settings_of(platform)) {
        if (const FigureKind* const kind = kind_of_figure(setting.key)) {
            by_kind[kind].kind = kind;
            add_value(by_kind[kind], platform, setting);
        }
    }
    std::vector<Figure> figures;
    figures.reserve(by_kind.size());
    for (auto& [kind, figure] : by_kind) {
        figures.push_back(std::move(figure));
    }
    return figures;
}

void check_ranges(const Platform& platform) {
    if (platform.ranges.empty()) {
        return;
    }
    std::map<std::string, std::string> idle = platform.ranges;
    for (const Figure& figure : figures_of(platform)) {
        for (const FigureValue& each : figure.values) {
            idle.erase(each.key);
            idle.erase(std::string{table_of(each.key)});
        }
    }
    if (!idle.empty()) {
        throw InputError{fmt::format("range.{0} has no effect without {0}", idle.begin()->first)};
    }
}

std::vector<std::string> assumed_choices(const Platform& platform) {
    std::vector<std::string> keys;
    for (const auto& [key, source] : platform.sources) {
        if (is_marked_assumed(platform, key) && kind_of_figure(key) == nullptr) {
            keys.push_back(key);
        }
    }
    return keys;
}

std::span<const Key> accuracy_keys() {
    return keys_of_accuracy;
}

} // namespace vtime
