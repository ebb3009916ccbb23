// Starting other programs. No shell sees their arguments.
#pragma once

#include "support/file_descriptor.hpp"

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace vtime {

using Command = std::vector<std::string>;

// One of the program's standard streams goes to `file`.
struct Redirection {
    int stream;
    int file;
};

enum class ProcessGroup : bool { shared, own };

// The program is killed if this one is. Throws std::system_error.
pid_t start_program(Command command, std::initializer_list<Redirection> redirections,
                    ProcessGroup group = ProcessGroup::shared);

// Standard output and error together. Empty if the program is not there.
std::string output_of(const Command& command);

// Where a shell would find it.
std::optional<std::filesystem::path> find_program(const std::string& name);

} // namespace vtime
