// Small text files, as people save them.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace vtime {

// As UTF-8, also if it was saved as UTF-16. `kind` is for messages: "map file". Throws InputError,
// also for a file of over 16 MiB.
std::string read_text_file(const std::string& path, std::string_view kind);

struct Line {
    std::size_t number;
    std::string_view text;
};

// Any line end will do.
std::vector<Line> every_line_of(std::string_view text);

// Those that hold more than blanks and a # comment, without either.
std::vector<Line> lines_of(std::string_view text);

// The pieces between any of `separators`, trimmed. None is empty.
std::vector<std::string_view> pieces_of(std::string_view text, std::string_view separators);

// If `text` is such a number and nothing else.
template <class Number> std::optional<Number> number_in(std::string_view text) {
    Number number{};
    const char* const end = text.data() + text.size();
    const auto [rest, error] = std::from_chars(text.data(), end, number);
    return error == std::errc{} && rest == end ? std::optional{number} : std::nullopt;
}

// If `text` is digits and nothing else.
inline std::optional<std::uint32_t> plain_number(std::string_view text) {
    return number_in<std::uint32_t>(text);
}

// From "node3" or "3".
std::optional<std::uint32_t> node_number(std::string_view text);

} // namespace vtime
