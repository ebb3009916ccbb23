#include "traces/format/folder.hpp"

#include "platform_models/config/platform_file.hpp"
#include "platform_models/config/platform_keys.hpp"
#include "support/input_error.hpp"
#include "support/output_file.hpp"
#include "support/spelling.hpp"
#include "support/text_file.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <random>

namespace vtime::format {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view format_name = "vtime-trace";
constexpr std::size_t most_recordings = 64;
constexpr const char* platform_name = "platform.toml";
constexpr const char* hwloc_name = "platform-node.xml";
constexpr const char* sites_name = "sites.json";
constexpr const char* map_name = "platform-ranks.map";

bool is_rank_file(const std::string& name) {
    return name.starts_with("rank-") && name.ends_with(".vtime");
}

bool is_recording(const std::string& name) {
    return name.starts_with("recorded-on-") && name.ends_with("-ranks");
}

// By name, and with copies of the files that it names.
std::map<std::string, std::string> files_of(Platform platform) {
    std::map<std::string, std::string> files;
    for (const auto& [file, name] : {std::pair{&platform.node.hwloc_file, hwloc_name},
                                     {&platform.placement.map_file, map_name}}) {
        if (*file) {
            files[name] = read_text_file(*std::exchange(*file, name), "platform's file");
        }
    }
    std::string& text = files[platform_name] = "# The platform that this trace was recorded on.\n";
    for (const auto& [key, value] : settings_of(platform)) {
        text += toml_line(key, value) + '\n';
    }
    return files;
}

Manifest manifest_from(const nlohmann::json& json, const fs::path& folder) {
    if (json.at("format") != format_name) {
        throw InputError{"it is not that of a vtime trace"};
    }
    for (const char* const key : {"version", "job", "ranks"}) {
        if (!json.at(key).is_number_unsigned()) {
            throw InputError{fmt::format("its \"{}\" is not a whole number", key)};
        }
    }
    if (const auto found = json.at("version").get<std::uint64_t>();
        found < 1 || found > newest_version) {
        throw InputError{fmt::format("it has version {}, and this vtime reads up to version {}",
                                     found, newest_version)};
    }
    const auto* const compute =
        std::ranges::find(compute_model_names, json.at("compute").get<std::string>());
    Manifest manifest{
        .job = json.at("job"),
        .info = {.origin = json.at("origin"),
                 .ranks = json.at("ranks"),
                 .compute = static_cast<ComputeModel>(compute - compute_model_names.begin()),
                 .counter_events = json.at("counter_events").get<std::vector<std::string>>(),
                 .caveats = json.at("caveats").get<std::vector<std::string>>()},
        .finished = json.at("finished"),
        .version = json.at("version")};
    TraceInfo& info = manifest.info;
    info.has_values = manifest.version > 1;
    info.fetches_words = info.has_values && json.at("fetches_words").get<bool>();
    info.has_threads =
        manifest.version >= first_version_with_threads && json.at("threads").get<bool>();
    info.command = manifest.version >= first_version_with_threads ? json.at("command") : "";
    if (manifest.version >= first_version_with_spread) {
        info.runs = json.at("runs").get<std::vector<std::uint64_t>>();
        info.jitter = json.at("jitter").get<double>();
        if (info.jitter < 0 || info.jitter > 1) {
            throw InputError{"its \"jitter\" is not from 0 to 1"};
        }
    }
    if (compute == compute_model_names.end() || info.ranks < 1 || info.ranks > most_traced_ranks) {
        throw InputError{
            fmt::format("it needs a compute model, and 1 to {} ranks", most_traced_ranks)};
    }
    if (manifest.version == extrapolated_version) {
        manifest.grid = json.at("grid");
        manifest.recordings = json.at("recordings").get<std::vector<std::size_t>>();
        if (manifest.recordings.empty() || manifest.recordings.size() > most_recordings) {
            throw InputError{fmt::format("it needs 1 to {} recordings", most_recordings)};
        }
    } else if (info.origin == "modelled") {
        info.platform_file = folder / platform_name;
    } else if (info.origin != "real") {
        throw InputError{
            fmt::format("its origin {} is not \"modelled\" or \"real\"", in_quotes(info.origin))};
    }
    return manifest;
}

} // namespace

// JSON's readers keep 53 bits.
std::uint64_t new_job_number() {
    std::random_device random;
    return std::uniform_int_distribution<std::uint64_t>{1, std::uint64_t{1} << 52U}(random);
}

fs::path manifest_in(const fs::path& folder) {
    return folder / "trace.json";
}

fs::path rank_file_in(const fs::path& folder, Rank rank) {
    return folder / fmt::format("rank-{}.vtime", index_of(rank));
}

fs::path recording_in(const fs::path& folder, std::size_t ranks) {
    return folder / fmt::format("recorded-on-{}-ranks", ranks);
}

bool belongs_to_trace(const std::string& name) {
    return is_rank_file(name) || is_recording(name) || name == manifest_in("") ||
           name == platform_name || name == hwloc_name || name == map_name || name == sites_name;
}

std::vector<fs::path> trace_files_in(const fs::path& folder) {
    std::vector<fs::path> names;
    for (fs::recursive_directory_iterator entry{folder / "."}; entry != end(entry); ++entry) {
        const std::string name = entry->path().filename();
        if (entry.depth() == 0 && is_recording(name) && !entry->is_symlink()) {
            continue;
        }
        entry.disable_recursion_pending();
        if (belongs_to_trace(name)) {
            names.push_back(entry->path().lexically_relative(folder / "."));
        }
    }
    return names;
}

void remove_trace(const fs::path& folder) {
    for (const fs::path& name : trace_files_in(folder)) {
        fs::remove(folder / name);
        if (std::error_code is_not_empty; name.has_parent_path()) {
            fs::remove(folder / name.parent_path(), is_not_empty);
        }
    }
}

void check_new_trace(const fs::path& folder, bool overwrite) {
    const auto refuse = [&folder](std::string_view cause) {
        throw InputError{
            fmt::format("cannot record into {}: {}", in_quotes(folder.string()), cause)};
    };
    std::error_code error;
    fs::path existing = fs::absolute(folder);
    while (!fs::exists(existing, error) && existing.has_relative_path()) {
        existing = existing.parent_path();
    }
    if (access((existing / "").c_str(), W_OK | X_OK) != 0) {
        refuse(std::generic_category().message(errno));
    }
    const bool has_manifest = fs::exists(manifest_in(folder), error);
    for (const fs::directory_entry& entry : fs::directory_iterator{folder, error}) {
        const std::string name = entry.path().filename();
        if (belongs_to_trace(name) && !has_manifest && !is_rank_file(name)) {
            refuse(fmt::format("a trace would replace the file {} there", in_quotes(name)));
        }
        if (belongs_to_trace(name) && !overwrite) {
            refuse("it holds a trace already. Name another folder, or add --overwrite "
                   "(pml_vtime_overwrite=true)");
        }
    }
}

void begin_trace(const fs::path& folder, const Manifest& manifest, const Platform* platform) {
    // First, since they may be in the old trace.
    const auto files = platform != nullptr ? files_of(*platform) : decltype(files_of({})){};
    fs::create_directories(folder);
    remove_trace(folder);
    write_manifest(folder, manifest);
    for (const auto& [name, text] : files) {
        write_file(folder / name, text, "platform");
    }
}

void write_manifest(const fs::path& folder, const Manifest& manifest) {
    const TraceInfo& info = manifest.info;
    nlohmann::ordered_json json{{"format", format_name},
                                {"version", manifest.version},
                                {"job", manifest.job},
                                {"origin", info.origin},
                                {"ranks", info.ranks},
                                {"compute", name_of(info.compute)},
                                {"counter_events", info.counter_events},
                                {"fetches_words", info.fetches_words},
                                {"finished", manifest.finished},
                                {"caveats", info.caveats}};
    if (manifest.version >= first_version_with_spread) {
        json["runs"] = info.runs;
        json["jitter"] = info.jitter;
    }
    if (manifest.version >= first_version_with_threads) {
        json["threads"] = info.has_threads;
        json["command"] = info.command;
    }
    if (manifest.version == extrapolated_version) {
        json["grid"] = manifest.grid;
        json["recordings"] = manifest.recordings;
    }
    write_file(manifest_in(folder),
               json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n',
               "manifest");
}

void write_sites(const fs::path& folder, const Sites& sites) {
    write_file(folder / sites_name, sites_json(sites), "call sites");
}

std::shared_ptr<const Sites> read_sites(const fs::path& folder) {
    const std::string path = folder / sites_name;
    if (std::error_code absent; !fs::exists(path, absent)) {
        return {};
    }
    const std::string text = read_text_file(path, "trace's call sites");
    try {
        return std::make_shared<Sites>(sites_from_json(text));
    } catch (const std::exception& error) {
        throw InputError{fmt::format("{}: cannot use these call sites: {}", path, error.what())};
    }
}

void copy_side_files(const fs::path& from, const fs::path& to) {
    for (const char* const name : {platform_name, hwloc_name, map_name, sites_name}) {
        if (fs::exists(from / name)) {
            fs::copy_file(from / name, to / name);
        }
    }
}

Manifest read_manifest(const fs::path& folder) {
    const std::string path = manifest_in(folder);
    const std::string text = read_text_file(path, "trace's manifest");
    const auto only_shallow = [](int depth, auto /*event*/, auto& /*value*/) {
        if (depth > 8) {
            throw InputError{"it is nested over 8 deep"};
        }
        return true;
    };
    try {
        return manifest_from(nlohmann::json::parse(text, only_shallow), folder);
    } catch (const std::exception& error) {
        throw InputError{fmt::format("{}: cannot use this manifest: {}", path, error.what())};
    }
}

} // namespace vtime::format
