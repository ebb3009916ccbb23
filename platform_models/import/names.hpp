// Other tools' names, in our files and notes.
#pragma once

#include "support/spelling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <string>

namespace vtime {

inline std::string lower_case(std::string_view text) {
    std::string lower{text};
    std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
    return lower;
}

// Only letters, digits and underscores.
inline std::string plain_name(std::string_view name) {
    std::string plain{name};
    std::ranges::replace_if(
        plain, [](unsigned char c) { return c > 127 || std::isalnum(c) == 0; }, '_');
    return plain;
}

// Gives each a plain name of its own, which is not taken for a node's.
class UniqueNames {
public:
    std::string add(std::string_view wanted) {
        std::string stem = plain_name(wanted);
        if (stem.find_first_not_of("0123456789") == std::string::npos ||
            lower_case(stem).starts_with("node")) {
            stem.insert(0, 1, '_');
        }
        std::string name = stem;
        while (!repeats_.try_emplace(name, 1).second) {
            name = fmt::format("{}_{}", stem, ++repeats_[stem]);
        }
        return name;
    }

private:
    std::map<std::string, std::size_t> repeats_;
};

// "a", "b" and 7 more.
template <class Names> std::string some_of(const Names& names, std::size_t most = 3) {
    std::string text;
    std::size_t count = 0;
    for (const auto& name : names) {
        if (count == most) {
            return fmt::format("{} and {} more", text, names.size() - most);
        }
        text.append(count++ == 0 ? "" : ", ").append(in_quotes(name));
    }
    return text;
}

// The least of them, if several are. `counts` maps values to their counts, and is not empty.
template <class Counted> auto most_common(const Counted& counts) {
    return std::ranges::max_element(counts, {}, &Counted::value_type::second)->first;
}

} // namespace vtime
