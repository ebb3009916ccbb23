#include "coordination/options.hpp"

#include "platform_models/input_error.hpp"
#include "platform_models/platform_file.hpp"
#include "platform_models/spelling.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <system_error>

namespace vtime {
namespace {

ComputeModel parse_compute_model(const std::string& text) {
    if (text.empty() || text == name_of(ComputeModel::time)) {
        return ComputeModel::time;
    }
    if (text == name_of(ComputeModel::off)) {
        return ComputeModel::off;
    }
    throw InputError{fmt::format(R"(compute = {} is not a model that this vtime has; use "time" )"
                                 R"(or "off")",
                                 in_quotes(text))};
}

// Found out now and not after a long run, and without touching an earlier summary.
std::filesystem::path writable_file(const std::string& name) {
    std::filesystem::path path = std::filesystem::absolute(name);
    const bool exists = access(path.c_str(), F_OK) == 0;
    int error = 0;
    if (access((exists ? path : path.parent_path() / "").c_str(), W_OK) != 0) {
        error = errno;
    } else if (std::filesystem::is_directory(path)) {
        error = EISDIR;
    }
    if (error != 0) {
        throw InputError{fmt::format("cannot write the summary to {}: {}", in_quotes(name),
                                     std::generic_category().message(error))};
    }
    return path;
}

} // namespace

std::string_view name_of(ComputeModel model) {
    return model == ComputeModel::time ? "time" : "off";
}

RunPlan plan_run(const Options& options) {
    const std::string source =
        options.platform.empty() ? std::string{default_platform} : options.platform;
    RunPlan plan{.platform = load_platform(source, options.set),
                 .overrides = options.set,
                 .compute = parse_compute_model(options.compute),
                 .platform_file =
                     source == default_platform ? "" : std::filesystem::absolute(source),
                 .summary_file = options.summary.empty() ? "" : writable_file(options.summary)};
    if (std::error_code absent;
        std::filesystem::equivalent(plan.summary_file, plan.platform_file, absent)) {
        throw InputError{
            fmt::format("the summary would overwrite the platform file {}", in_quotes(source))};
    }
    return plan;
}

} // namespace vtime
