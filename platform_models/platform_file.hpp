// From what the user names to a Platform. Every function throws InputError.
#pragma once

#include "platform_models/platform.hpp"

#include <string>
#include <string_view>

namespace vtime {

inline constexpr std::string_view default_platform = "default";

// `origin` is the file's path: it starts each message, and names a platform that has no name.
Platform parse_platform(std::string_view toml_text, const std::string& origin);

// `source` is a preset's name or a path.
Platform load_platform(const std::string& source, std::string_view overrides);

} // namespace vtime
