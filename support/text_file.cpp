#include "support/text_file.hpp"

#include "support/input_error.hpp"
#include "support/spelling.hpp"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

namespace vtime {
namespace {

// What PowerShell's ">" and a spreadsheet's "Unicode text" write.
std::string from_utf16(std::string wide, const std::string& path) {
    std::string text(wide.size() * 2, '\0');
    char* source = wide.data();
    char* target = text.data();
    std::size_t unread = wide.size();
    std::size_t room = text.size();
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (reinterpret_cast<std::intptr_t>(converter) != -1) {
        iconv(converter, &source, &unread, &target, &room);
        iconv_close(converter);
    }
    if (unread != 0) {
        throw InputError{fmt::format("{}: cannot be read as UTF-16; save it as UTF-8", path)};
    }
    text.resize(text.size() - room);
    return text;
}

} // namespace

std::string read_text_file(const std::string& path, std::string_view kind) {
    constexpr std::size_t most_mebibytes = 16;
    std::ifstream file{path, std::ios::binary};
    std::string text;
    for (std::array<char, 16384> block{}; file;) {
        file.read(block.data(), block.size());
        text.append(block.data(), static_cast<std::size_t>(file.gcount()));
        if (text.size() > most_mebibytes << 20U) {
            throw InputError{fmt::format("{}: larger than {} MiB, the limit for a {}", path,
                                         most_mebibytes, kind)};
        }
    }
    if (!file.is_open() || file.bad()) {
        const std::string reason = std::generic_category().message(errno);
        throw InputError{fmt::format("cannot read the {} {}: {}", kind, in_quotes(path), reason)};
    }
    const bool is_utf16 = text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff");
    return is_utf16 ? from_utf16(std::move(text), path) : text;
}

std::vector<Line> every_line_of(std::string_view text) {
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    text.remove_prefix(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
    std::vector<Line> lines;
    for (std::size_t number = 1; !text.empty(); ++number) {
        const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
        text.remove_prefix(line.size());
        text.remove_prefix(text.starts_with('\r') ? 1 : 0);
        text.remove_prefix(text.starts_with('\n') ? 1 : 0);
        lines.push_back({number, line});
    }
    return lines;
}

std::vector<Line> lines_of(std::string_view text) {
    std::vector<Line> lines;
    for (const auto& [number, line] : every_line_of(text)) {
        if (const auto content = trimmed(line.substr(0, line.find('#'))); !content.empty()) {
            lines.push_back({number, content});
        }
    }
    return lines;
}

std::vector<std::string_view> pieces_of(std::string_view text, std::string_view separators) {
    std::vector<std::string_view> pieces;
    while (!text.empty()) {
        const std::string_view piece = text.substr(0, text.find_first_of(separators));
        text.remove_prefix(std::min(piece.size() + 1, text.size()));
        if (const auto content = trimmed(piece); !content.empty()) {
            pieces.push_back(content);
        }
    }
    return pieces;
}

std::optional<std::uint32_t> node_number(std::string_view text) {
    constexpr std::string_view prefix = "node";
    return plain_number(text.substr(text.starts_with(prefix) ? prefix.size() : 0));
}

} // namespace vtime
