// Help with what users type.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace vtime {

// The candidate that is the fewest edits away from `word`. There must be at least one.
std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates);

// Without the blanks around it, no-break spaces included.
std::string_view trimmed(std::string_view text);

// In double quotes, cut short if long, and with control characters escaped.
std::string in_quotes(std::string_view text);

} // namespace vtime
