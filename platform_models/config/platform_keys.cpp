#include "platform_models/config/platform_keys.hpp"

#include "platform_models/config/figures.hpp"
#include "platform_models/config/layout_keys.hpp"
#include "support/input_error.hpp"
#include "support/spelling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <vector>

namespace vtime {
namespace {

using Text = std::string_view;

constexpr std::uint32_t format_version = 1;

void check_version(Platform& /*platform*/, Text /*entry*/, Text text) {
    if (parse_count(text) > format_version) {
        throw InputError{
            fmt::format("is newer than this vtime, which reads up to version {}", format_version)};
    }
}

void list_version(const Platform& /*platform*/, Text key, std::vector<Setting>& settings) {
    list_value(key, format_version, settings);
}

std::string key_name(Text text) {
    if (!text.ends_with("_at") || !is_section(text)) {
        require_known_key(text);
    }
    return std::string{text};
}

std::string source_mark(Text text) {
    if (!text.starts_with("measured") && !text.starts_with("vendor") &&
        !text.starts_with("assumed")) {
        throw InputError{R"(must start with "measured", "vendor" or "assumed")"};
    }
    return printable(text);
}

std::string event_name(Text text) {
    if (trimmed(text).empty()) {
        throw InputError{"names no event"};
    }
    return std::string{trimmed(text)};
}

constexpr auto machine_keys = std::to_array<Key>({
    {"version", check_version, list_version},
    value_key<printable, &Platform::name>("name"),
    value_key<printable, &Platform::description>("description"),
    value_key<parse_bandwidth, &Platform::network, &NetworkSpec::bandwidth>("network.bandwidth"),
    value_key<positive_time, &Platform::network, &NetworkSpec::latency>("network.latency"),
    value_key<parse_count, &Platform::network, &NetworkSpec::nodes>("network.nodes"),
    value_key<parse_count, &Platform::node, &NodeSpec::ranks>("node.ranks"),
    value_key<parse_factor, &Platform::node, &NodeSpec::cpu_speedup>("node.cpu_speedup"),
    value_key<parse_count, &Platform::node, &NodeSpec::cores_per_rank>("node.cores_per_rank"),
    value_key<parse_flop_rate, &Platform::node, &NodeSpec::flops>("node.flops"),
    value_key<positive_time, &Platform::node, &NodeSpec::latency>("node.latency"),
    value_key<parse_bandwidth, &Platform::node, &NodeSpec::bandwidth>("node.bandwidth"),
    value_key<parse_bandwidth, &Platform::node, &NodeSpec::copy_bandwidth>("node.copy_bandwidth"),
    value_key<parse_bandwidth, &Platform::node, &NodeSpec::cached_copy_bandwidth>(
        "node.cached_copy_bandwidth"),
    value_key<parse_frequency, &Platform::counters, &CounterSpec::frequency>("counters.frequency"),
    value_key<parse_factor, &Platform::counters, &CounterSpec::ipc>("counters.ipc"),
    value_key<event_name, &Platform::counters, &CounterSpec::instruction_event>(
        "counters.instruction_event"),
    value_key<parse_bandwidth, &Platform::counters, &CounterSpec::memory_bandwidth>(
        "counters.memory_bandwidth"),
    value_key<event_name, &Platform::counters, &CounterSpec::memory_event>("counters.memory_event"),
    value_key<positive_size, &Platform::counters, &CounterSpec::memory_bytes>(
        "counters.memory_bytes"),
    entries_key<event_name, positive_time, &Platform::counters, &CounterSpec::costs>(
        "counters.cost.EVENT"),
    entries_key<key_name, source_mark, &Platform::sources>("source.KEY"),
});

const std::vector<Key>& all_keys() {
    static const std::vector<Key> keys = [] {
        std::vector<Key> all{machine_keys.begin(), machine_keys.end()};
        all.insert(all.end(), layout_keys().begin(), layout_keys().end());
        all.insert(all.end(), software_keys().begin(), software_keys().end());
        all.insert(all.end(), accuracy_keys().begin(), accuracy_keys().end());
        return all;
    }();
    return keys;
}

Text stem_of(const Key& key) {
    return key.name.substr(0, key.name.find_last_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ") + 1);
}

// A name that lacks its section may be in several, which mean different things.
std::string keys_like(Text name, std::span<const Text> names) {
    std::string found;
    for (const Text candidate : names) {
        if (candidate.substr(candidate.find('.') + 1) == name) {
            found += fmt::format("{}\"{}\"", found.empty() ? "" : " or ", candidate);
        }
    }
    return found.empty() ? fmt::format("\"{}\"", nearest(name, names)) : found;
}

const Key& find_key(Text name) {
    std::vector<Text> names;
    for (const Key& key : all_keys()) {
        if (key.name == name || (stem_of(key) != key.name && name.starts_with(stem_of(key)))) {
            return key;
        }
        names.push_back(key.name);
    }
    throw InputError{
        fmt::format("unknown key {}; did you mean {}?", in_quotes(name), keys_like(name, names))};
}

} // namespace

std::string printable(Text text) {
    if (std::any_of(text.begin(), text.end(), [](unsigned char c) { return std::iscntrl(c); })) {
        throw InputError{"has a control character"};
    }
    return std::string{text};
}

void set_key(Platform& platform, Text key, Text value) {
    const Key& known = find_key(key);
    try {
        known.set(platform, key.substr(stem_of(known).size()), value);
    } catch (const InputError& error) {
        throw InputError{fmt::format("{} = {} {}", key, in_quotes(value), error.what())};
    }
}

std::vector<Setting> settings_of(const Platform& platform) {
    std::vector<Setting> settings;
    for (const Key& key : all_keys()) {
        key.list(platform, stem_of(key), settings);
    }
    return settings;
}

void remove_keys(Platform& platform, const std::function<bool(Text)>& is_unwanted) {
    Platform rest;
    for (const auto& [key, value] : settings_of(platform)) {
        const bool is_about_key = key.starts_with("source.") || key.starts_with("range.");
        if (!is_unwanted(Text{key}.substr(is_about_key ? key.find('.') + 1 : 0))) {
            set_key(rest, key, value);
        }
    }
    rest.node.threads = std::move(platform.node.threads);
    rest.placement.map = std::move(platform.placement.map);
    platform = std::move(rest);
}

Text table_of(Text key) {
    constexpr Text mark = "_at.";
    const std::size_t place = key.find(mark);
    return place == Text::npos ? key : key.substr(0, place + mark.size() - 1);
}

const std::string* source_of(const Platform& platform, const std::string& key) {
    auto source = platform.sources.find(key);
    if (source == platform.sources.end()) {
        source = platform.sources.find(std::string{table_of(key)});
    }
    return source == platform.sources.end() ? nullptr : &source->second;
}

void forget_source(Platform& platform, Text key) {
    for (auto* const marks : {&platform.sources, &platform.ranges}) {
        marks->erase(std::string{key});
        marks->erase(std::string{table_of(key)});
    }
}

void require_known_key(Text key) {
    find_key(key);
}

bool takes_list(Text key) {
    return find_key(key).is_list;
}

bool is_section(Text name) {
    const std::string prefix = std::string{name} + '.';
    return std::any_of(all_keys().begin(), all_keys().end(),
                       [&](const Key& key) { return key.name.starts_with(prefix); });
}

void apply_overrides(Platform& platform, Text overrides) {
    std::vector<std::string> asked;
    while (!overrides.empty()) {
        const Text item = overrides.substr(0, overrides.find(','));
        overrides.remove_prefix(std::min(item.size() + 1, overrides.size()));
        if (trimmed(item).empty()) {
            continue;
        }
        const std::size_t equals = item.find('=');
        const bool decimal_comma =
            !overrides.empty() && std::isdigit(static_cast<unsigned char>(overrides[0])) != 0;
        if (decimal_comma) {
            throw InputError{fmt::format("override {}: a comma ends an override; write decimals "
                                         "with a point, and lists like 4x4x2",
                                         in_quotes(item))};
        }
        if (equals == Text::npos) {
            throw InputError{fmt::format("override {} is not KEY=VALUE", in_quotes(item))};
        }
        try {
            const std::string& key = asked.emplace_back(trimmed(item.substr(0, equals)));
            set_key(platform, key, trimmed(item.substr(equals + 1)));
            forget_source(platform, key);
        } catch (const InputError& error) {
            throw InputError{fmt::format("override: {}", error.what())};
        }
    }
    // Alone, this override is the whole cost of a call within a node.
    if (std::ranges::count(asked, "mpi.local_overhead") > 0) {
        remove_keys(platform, [&](Text key) {
            return (table_of(key) == "mpi.local_overhead_at" || key == "mpi.crowd_overhead") &&
                   std::ranges::count(asked, table_of(key), table_of) == 0;
        });
    }
    settle_idle_keys(platform, asked);
}

} // namespace vtime
