#include "tools/subprocess.hpp"

#include "support/text_file.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <system_error>

namespace vtime {

pid_t start_program(Command command, std::initializer_list<Redirection> redirections,
                    ProcessGroup group, int last_signal) {
    std::vector<char*> argv;
    for (std::string& word : command) {
        argv.push_back(word.data());
    }
    argv.push_back(nullptr);
    Pipe failure;
    const pid_t child = fork();
    int error = errno;
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, last_signal);
        if (group == ProcessGroup::own) {
            setpgid(0, 0);
        }
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, nullptr);
        for (const auto [stream, file] : redirections) {
            dup2(file, stream);
        }
        execvp(argv.front(), argv.data());
        error = errno;
        _exit(write(failure.writing.get(), &error, sizeof error) > 0 ? 127 : 126);
    }
    failure.writing = FileDescriptor{};
    if (child < 0 || read(failure.reading.get(), &error, sizeof error) > 0) {
        throw std::system_error{error, std::generic_category(), "cannot start " + command.front()};
    }
    return child;
}

int exit_status_of(int wait_status) {
    return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

std::string output_of(const Command& command) {
    if (!find_program(command.front())) {
        return {};
    }
    Pipe pipe;
    const pid_t child = start_program(
        command, {{STDOUT_FILENO, pipe.writing.get()}, {STDERR_FILENO, pipe.writing.get()}});
    pipe.writing = FileDescriptor{};
    std::string output;
    std::array<char, 4096> block{};
    for (ssize_t size = 0; (size = read(pipe.reading.get(), block.data(), block.size())) > 0;) {
        output.append(block.data(), static_cast<std::size_t>(size));
    }
    waitpid(child, nullptr, 0);
    return output;
}

std::optional<std::filesystem::path> find_program(const std::string& name) {
    const char* const path = std::getenv("PATH");
    const bool is_searched = name.find('/') == std::string::npos && path != nullptr;
    for (const std::string_view folder : pieces_of(is_searched ? path : ".", ":")) {
        std::filesystem::path file = std::filesystem::path{folder} / name;
        if (std::error_code absent;
            std::filesystem::is_regular_file(file, absent) && access(file.c_str(), X_OK) == 0) {
            return file;
        }
    }
    return {};
}

} // namespace vtime
