// From what the user names to a Platform, and back to text. Every function throws InputError.
#pragma once

#include "platform_models/platform.hpp"

#include <span>
#include <string>
#include <string_view>

namespace vtime {

inline constexpr std::string_view default_platform = "default";

struct Preset {
    std::string_view name;
    std::string_view toml_text;
};

std::span<const Preset> presets();

// A file of the same name comes before a preset, except before the default.
bool names_preset(const std::string& source);

// `origin` is the file's path: it starts each message, names a platform that has no name, and is
// where the files that it names are looked for. Those of `overrides` are in the working folder.
Platform parse_platform(std::string_view toml_text, const std::string& origin,
                        std::string_view overrides = {});

// `source` is a preset's name or a path.
Platform load_platform(const std::string& source, std::string_view overrides);

// A line of a platform file, without its end: `network.latency = "50us"`.
std::string toml_line(std::string_view key, const std::string& value);

// A platform file with every value, marked with its source if it has one.
std::string text_of(const Platform& platform);

// Lines for a platform file, each after a #.
std::string as_comment(std::string_view text);

} // namespace vtime
