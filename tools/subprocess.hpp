// Starting other programs. No shell sees their arguments.
#pragma once

#include "support/file_descriptor.hpp"

#include <csignal>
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

// The program gets `last_signal` if this one is killed. Throws std::system_error.
pid_t start_program(Command command, std::initializer_list<Redirection> redirections,
                    ProcessGroup group = ProcessGroup::shared, int last_signal = SIGKILL);

// As a shell would give it, from that of waitpid().
int exit_status_of(int wait_status);

// Standard output and error together. Empty if the program is not there.
std::string output_of(const Command& command);

// Where a shell would find it.
std::optional<std::filesystem::path> find_program(const std::string& name);

} // namespace vtime
