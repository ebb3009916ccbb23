#include "traces/import/open_trace.hpp"

#include "support/input_error.hpp"
#include "support/spelling.hpp"
#include "traces/format/folder.hpp"
#include "traces/format/reader.hpp"
#include "traces/import/simgrid/reader.hpp"
#include "traces/transform/extrapolation/extrapolation.hpp"

#include <fmt/format.h>

namespace vtime {

std::unique_ptr<Trace> open_trace(const std::string& path, const TraceOptions& options) {
    namespace fs = std::filesystem;
    std::error_code ignored;
    const fs::path given{path};
    if (given.extension() == ".vtime" &&
        fs::exists(format::manifest_in(given.parent_path()), ignored) &&
        !fs::is_directory(given, ignored)) {
        throw InputError{
            fmt::format("{} is one rank's part; name the trace's folder", in_quotes(path))};
    }
    const bool is_manifest = given.filename() == format::manifest_in("");
    if (!is_manifest && !fs::is_directory(given, ignored)) {
        return open_simgrid_trace(path, options);
    }
    const fs::path folder = is_manifest ? given.parent_path() : given;
    if (!fs::exists(format::manifest_in(folder), ignored)) {
        throw InputError{fmt::format("{} is not a vtime trace: it has no trace.json. Of a SimGrid "
                                     "trace, name the index file",
                                     in_quotes(folder.string()))};
    }
    if (!options.dialect.empty() || !options.start_delays.empty()) {
        throw InputError{"--dialect and --start-delay are only for SimGrid's traces"};
    }
    return format::read_manifest(folder).version == format::extrapolated_version
               ? open_extrapolated(folder)
               : format::open_folder(folder, options);
}

} // namespace vtime
