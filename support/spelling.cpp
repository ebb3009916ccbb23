#include "support/spelling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <numeric>
#include <utility>
#include <vector>

namespace vtime {
namespace {

std::size_t edit_distance(std::string_view typed, std::string_view known) {
    std::vector<std::size_t> row(known.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const unsigned char letter : typed) {
        std::size_t diagonal = row[0]++;
        for (std::size_t column = 1; column < row.size(); ++column) {
            const std::size_t replaced =
                diagonal + (std::tolower(letter) == known[column - 1] ? 0 : 1);
            diagonal = std::exchange(row[column],
                                     std::min({replaced, row[column] + 1, row[column - 1] + 1}));
        }
    }
    return row.back();
}

std::string_view last_part(std::string_view dotted) {
    return dotted.substr(dotted.rfind('.') + 1);
}

} // namespace

std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates) {
    // The last part counts first, so that a key in the wrong section finds its own.
    const auto distance = [word](std::string_view candidate) {
        return std::pair{edit_distance(last_part(word), last_part(candidate)),
                         edit_distance(word, candidate)};
    };
    return *std::min_element(candidates.begin(), candidates.end(), [&](auto left, auto right) {
        return distance(left) < distance(right);
    });
}

std::string_view trimmed(std::string_view text) {
    constexpr std::array<std::string_view, 5> blanks{" ", "\t", "\u00a0", "\u2009", "\u202f"};
    for (std::size_t before = 0; before != text.size();) {
        before = text.size();
        for (const std::string_view blank : blanks) {
            text.remove_prefix(text.starts_with(blank) ? blank.size() : 0);
            text.remove_suffix(text.ends_with(blank) ? blank.size() : 0);
        }
    }
    return text;
}

std::string in_quotes(std::string_view text) {
    constexpr std::size_t longest = 200;
    return fmt::format("{:?}{}", text.substr(0, longest), text.size() > longest ? "..." : "");
}

} // namespace vtime
