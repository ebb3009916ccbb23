#include "platform_models/config/platform_file.hpp"

#include "platform_models/config/figures.hpp"
#include "platform_models/config/layout_keys.hpp"
#include "platform_models/config/platform_keys.hpp"
#include "platform_models/node_interior.hpp"
#include "platform_models/placement.hpp"
#include "support/input_error.hpp"
#include "support/spelling.hpp"
#include "support/text_file.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

namespace vtime {
namespace {

constexpr auto all_presets = std::to_array<Preset>({
#include "platform_models/presets.inc"
});

// toml++ limits how deep brackets nest, but not dotted keys, and it recurses on those too. A key is
// on one line, so either of these limits bounds the depth.
void limit_dots(std::string_view text, const std::string& origin) {
    constexpr std::ptrdiff_t most_in_all = 2000;
    constexpr std::size_t most_on_a_line = 16;
    if (std::count(text.begin(), text.end(), '.') <= most_in_all) {
        return;
    }
    std::size_t line = 1;
    std::size_t dots = 0;
    for (const char letter : text) {
        line += letter == '\n' ? 1 : 0;
        dots = letter == '\n' ? 0 : dots + (letter == '.' ? 1 : 0);
        if (dots > most_on_a_line) {
            throw InputError{fmt::format("{}:{}: a platform file with more than {} dots may have "
                                         "at most {} on a line",
                                         origin, line, most_in_all, most_on_a_line)};
        }
    }
}

std::string line_of(std::string_view text, std::size_t number) {
    std::istringstream lines{std::string{text}};
    std::string line;
    while (number-- > 0 && std::getline(lines, line)) {
    }
    return line.substr(0, line.find('\r'));
}

toml::table parse_toml(std::string_view text, const std::string& origin) {
    limit_dots(text, origin);
    try {
        return toml::parse(text);
    } catch (const toml::parse_error& error) {
        const std::size_t line = error.source().begin.line;
        throw InputError{fmt::format("{}:{}: {}, in {}. A platform is TOML in UTF-8, with each "
                                     "quantity in straight quotes: latency = \"50us\". "
                                     "\"vtime platform import\" converts SimGrid's XML, Slurm's "
                                     "topology.conf and the output of ibnetdiscover",
                                     origin, line, error.description(),
                                     in_quotes(line_of(text, line)))};
    }
}

// Numbers go back to text, so that a file and an override are checked by the same code.
std::optional<std::string> written_scalar(const toml::node& node) {
    if (const auto* text = node.as_string()) {
        return text->get();
    }
    if (const auto* integer = node.as_integer()) {
        return std::to_string(integer->get());
    }
    if (const auto* real = node.as_floating_point()) {
        return fmt::format("{}", real->get());
    }
    if (const auto* is_on = node.as_boolean()) {
        return written(is_on->get());
    }
    return std::nullopt;
}

std::string written_value(const std::string& key, const toml::node& node) {
    if (auto text = written_scalar(node)) {
        return std::move(*text);
    }
    if (is_section(key)) {
        throw InputError{fmt::format("{0} must be a section, written [{0}]", key)};
    }
    if (!takes_list(key) || !node.is_array()) {
        throw InputError{fmt::format("{} must be one string or number", key)};
    }
    std::string lines;
    for (const toml::node& item : *node.as_array()) {
        const auto text = written_scalar(item);
        if (!text) {
            throw InputError{fmt::format("each item of {} must be one string or number", key)};
        }
        lines.append(*text).push_back('\n');
    }
    return lines;
}

void read_key(Platform& platform, const std::string& key, const toml::node& node,
              const std::string& origin) {
    try {
        set_key(platform, key, written_value(key, node));
    } catch (const InputError& error) {
        throw InputError{fmt::format("{}:{}: {}", origin, node.source().begin.line, error.what())};
    }
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than sections nest
void read_table(Platform& platform, const toml::table& table, const std::string& prefix,
                const std::string& origin) {
    for (const auto& [name, node] : table) {
        const std::string key = prefix + std::string{name.str()};
        const toml::table* const section = node.as_table();
        // A misspelt section is entered too, so that the nearest key can be suggested.
        if (section != nullptr &&
            (is_section(key) || prefix.starts_with("source.") || prefix.starts_with("range.") ||
             (prefix.empty() && !section->empty()))) {
            read_table(platform, *section, key + '.', origin);
        } else {
            read_key(platform, key, node, origin);
        }
    }
}

void check_whole(Platform& platform) {
    if (platform.network.bandwidth == Bandwidth{}) {
        throw InputError{"network.bandwidth is missing"};
    }
    if (platform.network.latency == Duration{}) {
        throw InputError{"network.latency is missing"};
    }
    std::vector<std::string> keys;
    for (Setting& setting : settings_of(platform)) {
        keys.push_back(std::move(setting.key));
    }
    settle_idle_keys(platform, keys);
}

void name_files_from(const std::filesystem::path& folder, Platform& platform) {
    for (auto* const file : {&platform.node.hwloc_file, &platform.placement.map_file}) {
        if (*file) {
            *file = std::filesystem::absolute(folder / **file);
        }
    }
}

void read_descriptions(Platform& platform) {
    NodeSpec& node = platform.node;
    if (node.hwloc_file) {
        node.threads =
            threads_from_xml(read_text_file(*node.hwloc_file, "hwloc file"), *node.hwloc_file);
    } else if (node.hwloc) {
        node.threads = threads_from_synthetic(*node.hwloc);
    }
    PlacementSpec& placement = platform.placement;
    if (placement.map_file) {
        placement.map =
            parse_map(read_text_file(*placement.map_file, "map file"), *placement.map_file);
    } else if (placement.policy == "map") {
        throw InputError{"placement.map_file is missing, which placement.policy = map needs"};
    }
}

const Preset* preset_called(std::string_view name) {
    const auto* const preset = std::ranges::find(all_presets, name, &Preset::name);
    return preset == all_presets.end() ? nullptr : preset;
}

std::string read_platform_file(const std::string& path) {
    try {
        return read_text_file(path, "platform file");
    } catch (const InputError& error) {
        if (std::error_code ignored; std::filesystem::exists(path, ignored)) {
            throw;
        }
        std::vector<std::string_view> names;
        std::ranges::transform(all_presets, std::back_inserter(names), &Preset::name);
        throw InputError{fmt::format("{} (the nearest preset is \"{}\"; \"vtime platform list\" "
                                     "has them all)",
                                     error.what(), nearest(path.substr(0, path.find('.')), names))};
    }
}

std::string toml_string(const std::string& text) {
    std::ostringstream stream;
    stream << toml::toml_formatter{toml::value<std::string>{text},
                                   toml::format_flags::allow_multi_line_strings |
                                       toml::format_flags::allow_unicode_strings};
    return stream.str();
}

} // namespace

std::span<const Preset> presets() {
    return all_presets;
}

bool names_preset(const std::string& source) {
    std::error_code ignored;
    return source == default_platform ||
           (preset_called(source) != nullptr && (!std::filesystem::exists(source, ignored) ||
                                                 std::filesystem::is_directory(source, ignored)));
}

Platform parse_platform(std::string_view toml_text, const std::string& origin,
                        std::string_view overrides) {
    const toml::table table = parse_toml(toml_text, origin);
    Platform platform;
    platform.name = std::filesystem::path{origin}.stem();
    // The version first: a newer file should not be refused for a key that it brought.
    if (const toml::node* version = table.get("version")) {
        read_key(platform, "version", *version, origin);
    }
    read_table(platform, table, "", origin);
    try {
        check_whole(platform);
    } catch (const InputError& error) {
        throw InputError{fmt::format("{}: {}", origin, error.what())};
    }
    name_files_from(std::filesystem::path{origin}.parent_path(), platform);
    apply_overrides(platform, overrides);
    check_software(platform);
    check_ranges(platform);
    name_files_from({}, platform);
    read_descriptions(platform);
    return platform;
}

Platform load_platform(const std::string& source, std::string_view overrides) {
    return names_preset(source)
               ? parse_platform(preset_called(source)->toml_text, source, overrides)
               : parse_platform(read_platform_file(source), source, overrides);
}

std::string toml_line(std::string_view key, const std::string& value) {
    constexpr std::string_view bare =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
    const auto number = plain_number(value);
    const bool is_plain =
        (number && written(*number) == value) || value == "true" || value == "false";
    return fmt::format("{} = {}",
                       key.find_first_not_of(bare) == std::string_view::npos
                           ? std::string{key}
                           : toml_string(std::string{key}),
                       is_plain ? value : toml_string(value));
}

} // namespace vtime
