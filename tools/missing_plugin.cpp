#include "tools/missing_plugin.hpp"

#include "support/spelling.hpp"
#include "support/text_file.hpp"
#include "vtime_config.h"

#include <fmt/format.h>

namespace vtime {
namespace {

// The rest of the first line that starts so.
std::optional<std::string> value_after(const std::string& output, std::string_view start) {
    for (const std::string_view line : pieces_of(output, "\n")) {
        if (line.starts_with(start)) {
            return std::string{line.substr(start.size())};
        }
    }
    return {};
}

// Open MPI's library is libmpi.so.40. MPICH and its relatives have libmpich or libmpi.so.12.
std::optional<std::string> other_mpi_in(const std::string& libraries) {
    for (const std::string_view line : pieces_of(libraries, "\n")) {
        const std::string_view name = line.substr(0, line.find(' '));
        if (name.starts_with("libmpich") || name.starts_with("libmpi_cray") ||
            name.starts_with("libmpi_gnu") ||
            (name.starts_with("libmpi.so") && name != "libmpi.so.40")) {
            return std::string{name};
        }
    }
    return {};
}

} // namespace

std::optional<std::string> describe_pinned_pml() {
    const std::string output = output_of({"env", "OMPI_MCA_pml=vtime", VTIME_OMPI_INFO,
                                          "--parsable", "--level", "9", "--param", "pml", "all"});
    const std::optional<std::string> pml = value_after(output, "mca:pml:base:param:pml:value:");
    if (!pml || *pml == "vtime") {
        return {};
    }
    return fmt::format("This site pins pml = {} in openmpi-mca-params-override.conf, which no "
                       "option can change. Ask for that line to move to openmpi-mca-params.conf.",
                       *pml);
}

std::string why_plugin_never_ran(const Command& arguments) {
    if (const std::optional<std::string> pinned = describe_pinned_pml()) {
        return *pinned;
    }
    bool has_open_mpi = false;
    for (const std::string& word : arguments) {
        const std::optional<std::filesystem::path> program = find_program(word);
        const std::string libraries = program ? output_of({"ldd", absolute(*program)}) : "";
        if (const std::optional<std::string> library = other_mpi_in(libraries)) {
            return fmt::format("{} uses {}, of MPICH or another MPI. Build it with the mpicc of "
                               "Open MPI {}.",
                               in_quotes(word), *library, VTIME_OMPI_VERSION);
        }
        has_open_mpi |= libraries.find("libmpi.so.40") != std::string::npos;
    }
    return has_open_mpi
               ? "The program uses Open MPI, so either it did not call MPI_Init, or something on "
                 "the way to it sets OMPI_MCA_pml to another PML."
               : "The program seems to use no MPI. If it is a script, or is linked statically, "
                 "check "
                 "that it calls the MPI_Init of Open MPI's shared library.";
}

} // namespace vtime
