// The reader of each kind of file. Each throws InputError, or LineError where it knows the line.
#pragma once

#include "platform_models/import/imported_platform.hpp"
#include "support/input_error.hpp"

namespace vtime {

class LineError : public InputError {
public:
    LineError(std::size_t number, const std::string& text) : InputError{text}, line{number} {}

    std::size_t line;
};

inline constexpr std::string_view imported_kinds =
    "vtime imports SimGrid's platform XML, Slurm's topology.conf with SwitchName lines, and the "
    "default output of ibnetdiscover";

ImportedPlatform import_simgrid(const std::string& xml, const ImportOptions& options);
ImportedPlatform import_slurm_topology(std::string_view text, const ImportOptions& options);
ImportedPlatform import_ibnetdiscover(std::string_view text, const ImportOptions& options);

} // namespace vtime
