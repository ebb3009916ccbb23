#include "analysis/exports/text.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace vtime::exports {

std::string json_string(std::string_view text) {
    return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string valid_utf8(std::string_view text) {
    if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) {
        return std::string{text};
    }
    return nlohmann::json::parse(json_string(text)).get<std::string>();
}

} // namespace vtime::exports
