// Small text files, as people save them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace vtime {

// `kind` is for messages: "map file". Throws InputError, also for a file of over 16 MiB.
std::string read_text_file(const std::string& path, std::string_view kind);

struct Line {
    std::size_t number;
    std::string_view text;
};

// Those that hold more than blanks and a # comment, without either. Any line end will do.
std::vector<Line> lines_of(std::string_view text);

// The pieces between any of `separators`, trimmed. None is empty.
std::vector<std::string_view> pieces_of(std::string_view text, std::string_view separators);

// If `text` is digits and nothing else.
std::optional<std::uint32_t> plain_number(std::string_view text);

// From "node3" or "3".
std::optional<std::uint32_t> node_number(std::string_view text);

} // namespace vtime
