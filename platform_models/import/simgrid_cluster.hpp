// A SimGrid platform of one <cluster>, as keys of ours.
#pragma once

#include "platform_models/config/key.hpp"

namespace vtime {

struct ImportedCluster {
    std::vector<Setting> settings;
    std::vector<std::string> notes; // where the two models part
};

// `origin` starts each message. Throws InputError, naming what cannot be carried over.
ImportedCluster import_simgrid_cluster(const std::string& xml, const std::string& origin);

} // namespace vtime
