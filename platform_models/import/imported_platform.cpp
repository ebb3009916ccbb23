#include "platform_models/import/imported_platform.hpp"

#include "platform_models/import/formats.hpp"
#include "platform_models/import/names.hpp"
#include "support/text_file.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace vtime {
namespace {

ImportedPlatform import_by_kind(const std::string& text, const ImportOptions& options) {
    for (const Line& line : lines_of(text)) {
        if (line.text.starts_with('<')) {
            if (options.bandwidth || options.latency) {
                throw InputError{"--bandwidth and --latency are not for a SimGrid platform, which "
                                 "gives its own"};
            }
            return import_simgrid(text, options);
        }
        const std::vector<std::string_view> words = pieces_of(line.text, " \t=");
        const std::string first = words.empty() ? "" : lower_case(words[0]);
        const bool is_slurm = first == "switchname";
        const bool is_infiniband = (first == "switch" || first == "ca" || first == "hca") &&
                                   words.size() > 2 && plain_number(words[1]) &&
                                   words[2].starts_with('"');
        if (is_slurm || is_infiniband) {
            if (options.keeps_simgrid_routes) {
                throw InputError{"--simgrid-routes is only for a SimGrid platform"};
            }
            return is_slurm ? import_slurm_topology(text, options)
                            : import_ibnetdiscover(text, options);
        }
    }
    throw InputError{
        fmt::format("{}: {}", text.empty() ? "the file is empty" : "this kind of file is not known",
                    imported_kinds)};
}

} // namespace

ImportedPlatform import_platform(const std::string& text, const std::string& origin,
                                 const ImportOptions& options) {
    try {
        return import_by_kind(text, options);
    } catch (const LineError& error) {
        throw InputError{fmt::format("{}:{}: {}", origin, error.line, error.what())};
    } catch (const InputError& error) {
        throw InputError{fmt::format("{}: {}", origin, error.what())};
    }
}

} // namespace vtime
