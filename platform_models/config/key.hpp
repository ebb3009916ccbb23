// One key of a platform: how its text is read, and how its value is written back.
#pragma once

#include "platform_models/platform.hpp"

#include <span>
#include <string_view>
#include <vector>

namespace vtime {

struct Setting {
    std::string key;
    std::string value;
};

struct Key {
    // A last part in capitals, as in "counters.cost.EVENT", stands for any text: the entry.
    std::string_view name;
    // Throws InputError, with a text that goes on from the value.
    void (*set)(Platform& platform, std::string_view entry, std::string_view value);
    // Adds nothing if the key has no value. `stem` is the name without the part in capitals.
    void (*list)(const Platform& platform, std::string_view stem, std::vector<Setting>& settings);
    // Whether a file may give it as an array, whose items then come one on each line.
    bool is_list = false;
};

inline std::string written(const std::string& text) {
    return text;
}

template <class Value>
void list_value(std::string_view key, const Value& value, std::vector<Setting>& settings) {
    settings.push_back({std::string{key}, written(value)});
}

template <class Value>
void list_value(std::string_view key, const std::optional<Value>& value,
                std::vector<Setting>& settings) {
    if (value) {
        list_value(key, *value, settings);
    }
}

// A key for the member that `path` leads to from the Platform.
template <auto parse, auto... path> constexpr Key value_key(std::string_view name) {
    return {name,
            [](Platform& platform, std::string_view, std::string_view value) {
                (platform.*....*path) = parse(value);
            },
            [](const Platform& platform, std::string_view stem, std::vector<Setting>& settings) {
                list_value(stem, (platform.*....*path), settings);
            }};
}

// The same for a map, with one key for each of its entries.
template <auto parse_entry, auto parse, auto... path>
constexpr Key entries_key(std::string_view name) {
    return {name,
            [](Platform& platform, std::string_view entry, std::string_view value) {
                (platform.*....*path).insert_or_assign(parse_entry(entry), parse(value));
            },
            [](const Platform& platform, std::string_view stem, std::vector<Setting>& settings) {
                for (const auto& [entry, value] : (platform.*....*path)) {
                    list_value(std::string{stem} + written(entry), value, settings);
                }
            }};
}

inline Duration positive_time(std::string_view text) {
    return parse_duration(text, Zero::refused);
}

inline Duration any_time(std::string_view text) {
    return parse_duration(text, Zero::allowed);
}

inline ByteCount positive_size(std::string_view text) {
    return parse_size(text, Zero::refused);
}

inline ByteCount any_size(std::string_view text) {
    return parse_size(text, Zero::allowed);
}

std::string printable(std::string_view text);

// The sections [mpi], [nic] and [noise].
std::span<const Key> software_keys();
// Throws InputError if one of their keys lacks another that it needs.
void check_software(const Platform& platform);

} // namespace vtime
