#include "traces/import/open_trace.hpp"

#include "support/input_error.hpp"
#include "support/spelling.hpp"
#include "traces/format/folder.hpp"
#include "traces/format/reader.hpp"
#include "traces/import/otf2/reader.hpp"
#include "traces/import/simgrid/reader.hpp"
#include "traces/transform/changes.hpp"
#include "traces/transform/extrapolation/extrapolation.hpp"
#include "vtime_config.h"

#include <fmt/format.h>

namespace vtime {
namespace {

std::unique_ptr<Trace> open_in_otf2([[maybe_unused]] const std::filesystem::path& anchor) {
#ifdef VTIME_HAVE_OTF2
    return open_otf2_trace(anchor);
#else
    refuse_without_otf2();
#endif
}

std::unique_ptr<Trace> open_as_it_is(const std::string& path, const TraceOptions& options) {
    namespace fs = std::filesystem;
    std::error_code ignored;
    const fs::path given{path};
    if (given.extension() == ".vtime" &&
        fs::exists(format::manifest_in(given.parent_path()), ignored) &&
        !fs::is_directory(given, ignored)) {
        throw InputError{
            fmt::format("{} is one rank's part; name the trace's folder", in_quotes(path))};
    }
    if (given.extension() == ".otf2" || fs::exists(given / "traces.otf2", ignored)) {
        return open_in_otf2(fs::is_directory(given, ignored) ? given / "traces.otf2" : given);
    }
    const bool is_manifest = given.filename() == format::manifest_in("");
    if (!is_manifest && !fs::is_directory(given, ignored)) {
        return open_simgrid_trace(path, options);
    }
    const fs::path folder = is_manifest ? given.parent_path() : given;
    if (!fs::exists(format::manifest_in(folder), ignored)) {
        throw InputError{fmt::format(
            "{} is not a vtime trace: it has no trace.json. Of a SimGrid "
            "trace, name the index file, and of one in OTF2 the file that ends in .otf2",
            in_quotes(folder.string()))};
    }
    if (!options.dialect.empty() || !options.start_delays.empty()) {
        throw InputError{"--dialect and --start-delay are only for SimGrid's traces"};
    }
    return format::read_manifest(folder).version == format::extrapolated_version
               ? open_extrapolated(folder)
               : format::open_folder(folder, options);
}

} // namespace

void refuse_without_otf2() {
    throw InputError{"this vtime was built without OTF2. Install the library (on Debian: "
                     "apt-get install libotf2-trace-dev) and build vtime again"};
}

std::unique_ptr<Trace> open_trace(const std::string& path, const TraceOptions& options) {
    return with_changes(open_as_it_is(path, options), options);
}

} // namespace vtime
