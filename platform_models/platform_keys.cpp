#include "platform_models/platform_keys.hpp"

#include "platform_models/input_error.hpp"
#include "platform_models/spelling.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <vector>

namespace vtime {
namespace {

using Text = std::string_view;

constexpr std::uint32_t format_version = 1;

void check_version(Platform& /*platform*/, Text text) {
    if (parse_count(text) > format_version) {
        throw InputError{
            fmt::format("is newer than this vtime, which reads up to version {}", format_version)};
    }
}

void set_name(Platform& platform, Text text) {
    if (std::any_of(text.begin(), text.end(), [](unsigned char c) { return std::iscntrl(c); })) {
        throw InputError{"has a control character"};
    }
    platform.name = text;
}

void set_topology(Platform& platform, Text text) {
    std::string name{trimmed(text)};
    std::transform(name.begin(), name.end(), name.begin(),
                   [](unsigned char letter) { return std::tolower(letter); });
    if (name != "star") {
        throw InputError{R"(is not a topology that vtime models; it has "star")"};
    }
    platform.network.topology = name;
}

Duration positive_time(Text text) {
    return parse_duration(text, Zero::refused);
}

Duration overhead(Text text) {
    return parse_duration(text, Zero::allowed);
}

ByteCount any_size(Text text) {
    return parse_size(text, Zero::allowed);
}

ByteCount positive_size(Text text) {
    return parse_size(text, Zero::refused);
}

std::string event_name(Text text) {
    if (trimmed(text).empty()) {
        throw InputError{"names no event"};
    }
    return std::string{trimmed(text)};
}

template <auto section, auto member, auto parse> void assign(Platform& platform, Text text) {
    (platform.*section).*member = parse(text);
}

struct Key {
    Text name;
    void (*set)(Platform&, Text);
};

constexpr auto keys = std::to_array<Key>({
    {"version", check_version},
    {"name", set_name},
    {"network.topology", set_topology},
    {"network.bandwidth", assign<&Platform::network, &NetworkSpec::bandwidth, parse_bandwidth>},
    {"network.latency", assign<&Platform::network, &NetworkSpec::latency, positive_time>},
    {"network.nodes", assign<&Platform::network, &NetworkSpec::nodes, parse_count>},
    {"node.ranks", assign<&Platform::node, &NodeSpec::ranks, parse_count>},
    {"node.cpu_speedup", assign<&Platform::node, &NodeSpec::cpu_speedup, parse_factor>},
    {"node.latency", assign<&Platform::node, &NodeSpec::latency, positive_time>},
    {"node.bandwidth", assign<&Platform::node, &NodeSpec::bandwidth, parse_bandwidth>},
    {"mpi.eager_limit", assign<&Platform::mpi, &MpiSpec::eager_limit, any_size>},
    {"mpi.send_overhead", assign<&Platform::mpi, &MpiSpec::send_overhead, overhead>},
    {"mpi.recv_overhead", assign<&Platform::mpi, &MpiSpec::recv_overhead, overhead>},
    {"mpi.poll_overhead", assign<&Platform::mpi, &MpiSpec::poll_overhead, positive_time>},
    {"counters.frequency", assign<&Platform::counters, &CounterSpec::frequency, parse_frequency>},
    {"counters.ipc", assign<&Platform::counters, &CounterSpec::ipc, parse_factor>},
    {"counters.instruction_event",
     assign<&Platform::counters, &CounterSpec::instruction_event, event_name>},
    {"counters.memory_bandwidth",
     assign<&Platform::counters, &CounterSpec::memory_bandwidth, parse_bandwidth>},
    {"counters.memory_event", assign<&Platform::counters, &CounterSpec::memory_event, event_name>},
    {"counters.memory_bytes",
     assign<&Platform::counters, &CounterSpec::memory_bytes, positive_size>},
    {"counters.cost.EVENT", nullptr},
});

// Any event's name may follow.
constexpr Text cost_prefix = "counters.cost.";

const Key& find_key(Text name) {
    std::vector<Text> names;
    for (const Key& key : keys) {
        if (key.name == name || (key.set == nullptr && name.starts_with(cost_prefix))) {
            return key;
        }
        names.push_back(key.name);
    }
    throw InputError{
        fmt::format("unknown key {}; did you mean \"{}\"?", in_quotes(name), nearest(name, names))};
}

} // namespace

void set_key(Platform& platform, Text key, Text value) {
    const Key& known = find_key(key);
    try {
        if (known.set != nullptr) {
            known.set(platform, value);
        } else {
            platform.counters.costs[event_name(key.substr(cost_prefix.size()))] =
                positive_time(value);
        }
    } catch (const InputError& error) {
        throw InputError{fmt::format("{} = {} {}", key, in_quotes(value), error.what())};
    }
}

void require_known_key(Text key) {
    find_key(key);
}

bool is_section(Text name) {
    const std::string prefix = std::string{name} + '.';
    return std::any_of(keys.begin(), keys.end(),
                       [&](const Key& key) { return key.name.starts_with(prefix); });
}

void apply_overrides(Platform& platform, Text overrides) {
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
                                         "with a point",
                                         in_quotes(item))};
        }
        if (equals == Text::npos) {
            throw InputError{fmt::format("override {} is not KEY=VALUE", in_quotes(item))};
        }
        try {
            set_key(platform, trimmed(item.substr(0, equals)), trimmed(item.substr(equals + 1)));
        } catch (const InputError& error) {
            throw InputError{fmt::format("override: {}", error.what())};
        }
    }
}

} // namespace vtime
