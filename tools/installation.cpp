#include "tools/installation.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <stdexcept>

namespace vtime {
namespace {

namespace fs = std::filesystem;

fs::path find_installed(std::string_view what, const fs::path& configured) {
    fs::path path = (fs::canonical("/proc/self/exe").parent_path() /
                     configured.lexically_relative(VTIME_BINDIR))
                        .lexically_normal();
    if (!fs::exists(path)) {
        throw std::runtime_error{
            fmt::format("the {} is not at {}; run \"make install\" and use the installed vtime",
                        what, path.string())};
    }
    return path;
}

} // namespace

fs::path find_plugin() {
    return find_installed("plugin", VTIME_PLUGIN_DIR "/mca_pml_vtime.so");
}

fs::path find_probe() {
    return find_installed("calibration program", VTIME_PROGRAM_DIR "/probe");
}

void expose_plugin(const std::filesystem::path& plugin) {
    // Setting the path replaces Open MPI's usual two folders, so they are named again. By these
    // words, so that a program of another Open MPI finds its own components, and then the plugin's
    // refusal.
    constexpr const char* variable = "OMPI_MCA_mca_base_component_path";
    const char* const given = std::getenv(variable);
    const char* const others = given != nullptr ? given : "SYSTEM_DEFAULT:USER_DEFAULT";
    setenv(variable, fmt::format("{}:{}", plugin.parent_path().string(), others).c_str(), 1);
    // Open MPI 5 takes the path from PMIx's configuration file, unless PMIx's own is set too.
    if (!std::string_view{VTIME_PMIX_COMPONENT_DIR}.empty()) {
        setenv("PMIX_MCA_mca_base_component_path", VTIME_PMIX_COMPONENT_DIR, 0);
    }
}

} // namespace vtime
