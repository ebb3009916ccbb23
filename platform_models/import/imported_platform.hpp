// Another tool's description of a machine, as keys of ours.
#pragma once

#include "platform_models/config/key.hpp"

namespace vtime {

struct ImportOptions {
    // For the links of a file that does not give them.
    std::optional<Bandwidth> bandwidth;
    std::optional<Duration> latency;
    bool keeps_simgrid_routes = false; // also for a cluster that is one of our topologies
};

struct ImportedPlatform {
    std::string_view kind;
    std::vector<Setting> settings;
    std::vector<std::string> notes; // what is left out or assumed, and where the models part

    void set(std::string key, std::string value) {
        settings.push_back({std::move(key), std::move(value)});
    }
    void note(std::string text) { notes.push_back(std::move(text)); }
};

// The kind is told from the text. `origin` starts each message. Throws InputError, naming what
// cannot be carried over.
ImportedPlatform import_platform(const std::string& text, const std::string& origin,
                                 const ImportOptions& options);

} // namespace vtime
