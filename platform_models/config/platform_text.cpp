#include "platform_models/config/platform_file.hpp"
#include "platform_models/config/platform_keys.hpp"
#include "support/text_file.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace vtime {

std::string text_of(const Platform& platform) {
    std::vector<Setting> settings = settings_of(platform);
    std::ranges::stable_sort(settings, {}, [](const Setting& setting) {
        constexpr std::array<std::string_view, 8> order{"network.", "link.", "node.",  "placement.",
                                                        "nic.",     "mpi.",  "noise.", "counters."};
        const auto section = std::string_view{setting.key}.substr(0, setting.key.find('.') + 1);
        return section.empty() ? -1 : std::ranges::find(order, section) - order.begin();
    });
    std::string values;
    std::string sources;
    for (const auto& [key, value] : settings) {
        if (key.starts_with("source.")) {
            sources += toml_line(key, value) + '\n';
        } else if (const std::string* const mark = source_of(platform, key)) {
            values += fmt::format("{:<40} # {}\n", toml_line(key, value),
                                  mark->substr(0, mark->find_first_of(":;, \n")));
        } else if (key != "name" || !value.empty()) {
            values += toml_line(key, value) + '\n';
        }
    }
    return sources.empty() ? values : values + '\n' + sources;
}

std::string as_comment(std::string_view text) {
    std::string comment;
    for (const std::string_view line : pieces_of(text, "\n")) {
        comment += fmt::format("# {}\n", line);
    }
    return comment;
}

} // namespace vtime
