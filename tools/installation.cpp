#include "tools/installation.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <stdexcept>

namespace vtime {

std::filesystem::path find_plugin() {
    namespace fs = std::filesystem;
    const fs::path from_bindir = fs::path{VTIME_PLUGIN_DIR}.lexically_relative(VTIME_BINDIR);
    fs::path plugin =
        (fs::canonical("/proc/self/exe").parent_path() / from_bindir / "mca_pml_vtime.so")
            .lexically_normal();
    if (!fs::exists(plugin)) {
        throw std::runtime_error{
            fmt::format("the plugin is not at {}; run \"make install\" and use the installed vtime",
                        plugin.string())};
    }
    return plugin;
}

void expose_plugin(const std::filesystem::path& plugin) {
    // Setting the path replaces Open MPI's usual two folders, so they are named again.
    constexpr const char* variable = "OMPI_MCA_mca_base_component_path";
    std::string others = VTIME_OMPI_COMPONENT_DIR;
    if (const char* const given = std::getenv(variable)) {
        others = given;
    } else if (const char* const home = std::getenv("HOME")) {
        others += fmt::format(":{}/.openmpi/components", home);
    }
    setenv(variable, fmt::format("{}:{}", plugin.parent_path().string(), others).c_str(), 1);
    // Open MPI 5 takes the path from PMIx's configuration file, unless PMIx's own is set too.
    if (!std::string_view{VTIME_PMIX_COMPONENT_DIR}.empty()) {
        setenv("PMIX_MCA_mca_base_component_path", VTIME_PMIX_COMPONENT_DIR, 0);
    }
}

} // namespace vtime
