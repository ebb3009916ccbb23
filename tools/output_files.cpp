#include "tools/output_files.hpp"

#include "support/file_descriptor.hpp"
#include "support/input_error.hpp"
#include "support/output_file.hpp"
#include "support/spelling.hpp"

#include <fmt/format.h>

#include <iostream>
#include <system_error>

namespace vtime {
namespace {

// Also if neither exists yet. A device or a pipe may take several outputs.
bool are_one_file(const std::filesystem::path& one, const std::filesystem::path& other) {
    std::error_code absent;
    return std::filesystem::exists(one)
               ? std::filesystem::is_regular_file(one) &&
                     std::filesystem::equivalent(one, other, absent)
               : std::filesystem::weakly_canonical(one) ==
                     std::filesystem::weakly_canonical(std::filesystem::absolute(other), absent);
}

} // namespace

std::vector<std::string> inputs_of(const ReplayArguments& arguments, const TraceInfo& trace,
                                   std::span<const ReplayPlan> plans) {
    std::vector<std::string> inputs = arguments.platforms;
    inputs.push_back(arguments.trace);
    inputs.insert(inputs.end(), trace.files.begin(), trace.files.end());
    for (const Neighbour& neighbour : arguments.neighbours.jobs) {
        const std::vector<std::string>& files = neighbour.trace->info().files;
        inputs.insert(inputs.end(), files.begin(), files.end());
    }
    for (const ReplayPlan& plan : plans) {
        inputs.push_back(plan.platform.node.hwloc_file.value_or(""));
        inputs.push_back(plan.platform.placement.map_file.value_or(""));
    }
    return inputs;
}

void check_outputs(const std::vector<std::string>& outputs,
                   const std::vector<std::string>& inputs) {
    std::vector<std::filesystem::path> earlier;
    for (const std::string& output : outputs) {
        if (output.empty()) {
            continue;
        }
        const std::filesystem::path path = writable_file(output, "output");
        for (const std::string& input : inputs) {
            if (std::error_code absent; std::filesystem::equivalent(path, input, absent)) {
                throw InputError{
                    fmt::format("the output would overwrite the input {}", in_quotes(input))};
            }
        }
        for (const std::filesystem::path& other : earlier) {
            if (are_one_file(path, other)) {
                throw InputError{fmt::format("two outputs would go to {}", in_quotes(output))};
            }
        }
        earlier.push_back(path);
    }
}

void print_output(std::string_view text) {
    check_errno((std::cout << text << std::flush).good(), "cannot write the output");
}

} // namespace vtime
