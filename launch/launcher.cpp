#include "launch/launcher.hpp"

#include "support/file_descriptor.hpp"
#include "support/text_file.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <fstream>
#include <optional>

namespace vtime {
namespace {

// They are the same on all architectures, and older headers lack them.
constexpr long pidfd_send_signal_call = 424;
constexpr long pidfd_open_call = 434;

// The rank may be the child of a script.
std::optional<pid_t> find_launcher() {
    constexpr auto names = std::to_array<std::string_view>(
        {"mpirun", "mpiexec", "orterun", "prterun", "orted", "prted"});
    for (pid_t process = getppid(); process > 1;) {
        std::ifstream status{fmt::format("/proc/{}/status", process)};
        std::string word;
        std::string name;
        status >> word >> name;
        if (std::any_of(names.begin(), names.end(),
                        [&](auto each) { return name.starts_with(each); })) {
            return process;
        }
        while (status >> word && word != "PPid:") {
        }
        if (!(status >> process)) {
            break;
        }
    }
    return {};
}

} // namespace

std::optional<std::string> foreign_launch() {
    // "srun --pty bash" gives one shell, whatever the number of tasks.
    const bool is_slurm_shell = std::getenv("SLURM_PTY_PORT") != nullptr;
    for (const std::string name : {"PMI_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"}) {
        const char* const value = std::getenv(name.c_str());
        if (value != nullptr && plain_number(value) > 1U &&
            !(is_slurm_shell && name.starts_with("SLURM"))) {
            return fmt::format("{}={}", name, value);
        }
    }
    return {};
}

std::optional<std::string> launcher_variable(std::string_view name) {
    const std::string start = fmt::format("{}=", name);
    if (const std::optional<pid_t> launcher = find_launcher()) {
        std::ifstream environment{fmt::format("/proc/{}/environ", *launcher)};
        for (std::string setting; std::getline(environment, setting, '\0');) {
            if (setting.starts_with(start)) {
                return setting.substr(start.size());
            }
        }
    }
    return {};
}

void end_launcher_soon() {
    const std::optional<pid_t> launcher = find_launcher();
    // By a descriptor, since its id may be another's by then.
    const FileDescriptor handle{launcher ? static_cast<int>(syscall(pidfd_open_call, *launcher, 0))
                                         : -1};
    if (!handle.is_open() || fork() != 0) {
        return;
    }
    // mpirun ends a rank's whole process group, and waits until its output is closed.
    setsid();
    dup2(handle.get(), 0);
    // glibc 2.28 has no name for close_range, and a kernel before 5.9 does not have it.
    constexpr long close_range_call = 436;
    if (syscall(close_range_call, 1, ~0U, 0) != 0) {
        for (long descriptor = sysconf(_SC_OPEN_MAX); descriptor-- > 1;) {
            close(static_cast<int>(descriptor));
        }
    }
    pollfd ended{0, POLLIN, 0};
    int patience_ms = 5000;
    // mpirun cleans up and leaves at its second SIGTERM.
    for (const int signal : {SIGTERM, SIGTERM, SIGKILL}) {
        if (poll(&ended, 1, std::exchange(patience_ms, 1000)) == 0) {
            syscall(pidfd_send_signal_call, ended.fd, signal, nullptr, 0);
        }
    }
    _exit(0);
}

} // namespace vtime
