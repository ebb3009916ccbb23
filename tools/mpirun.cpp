#include "tools/mpirun.hpp"

#include "launch/diagnostics.hpp"
#include "support/input_error.hpp"
#include "vtime_config.h"

#include <CLI/CLI.hpp>
#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

namespace vtime {
namespace {

// Those that mpirun acts on, or hands to the ranks.
constexpr std::array signals_for_mpirun{SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                        SIGUSR2, SIGALRM, SIGABRT, SIGTSTP, SIGCONT};

constexpr std::array ending_signals{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
bool has_taken_ending_signal = false;

// From now on they come through the descriptor.
FileDescriptor take_signals() {
    sigset_t taken;
    sigemptyset(&taken);
    for (const int number : signals_for_mpirun) {
        sigaddset(&taken, number);
    }
    sigaddset(&taken, SIGCHLD);
    sigaddset(&taken, SIGPIPE);
    // If it were ignored, the exit status would be lost.
    static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
    sigprocmask(SIG_BLOCK, &taken, nullptr);
    return FileDescriptor{signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK)};
}

void forward_signals(const FileDescriptor& signals, pid_t mpirun) {
    for (signalfd_siginfo info{}; read(signals.get(), &info, sizeof info) > 0;) {
        const auto number = static_cast<int>(info.ssi_signo);
        has_taken_ending_signal |= std::ranges::count(ending_signals, number) > 0;
        // A terminal's keys reach mpirun too, and a second Ctrl-C would cut its clean-up short.
        const bool is_key = info.ssi_code == SI_KERNEL && number != SIGHUP;
        if (!is_key && number != SIGCHLD && number != SIGPIPE) {
            kill(mpirun, number);
        }
    }
}

} // namespace

std::optional<std::string> fault_of_mpirun() {
    namespace fs = std::filesystem;
    const fs::path own_info = VTIME_OMPI_INFO;
    const auto fault = [&own_info](const std::string& finding) {
        return fmt::format("vtime was built for the Open MPI {} in {}, but {}. Put that Open MPI "
                           "first in PATH, or build vtime again.",
                           VTIME_OMPI_VERSION, own_info.parent_path().string(), finding);
    };
    const std::optional<fs::path> mpirun = find_program("mpirun");
    if (!mpirun) {
        return fault("there is no mpirun in PATH");
    }
    const std::string output = output_of({"mpirun", "--version"});
    if (output.find(") " VTIME_OMPI_VERSION "\n") == std::string::npos) {
        return fault(fmt::format("\"{} --version\" says \"{}\"", mpirun->string(),
                                 output.substr(0, output.find('\n'))));
    }
    // Another build of the same version would crash on our Open MPI's components. A site's script
    // around mpirun has no ompi_info beside it.
    const fs::path info = fs::canonical(*mpirun).parent_path() / "ompi_info";
    if (std::error_code absent; fs::exists(info) && !fs::equivalent(info, own_info, absent)) {
        return fault(fmt::format("{} belongs to another installation", mpirun->string()));
    }
    return {};
}

void add_launcher_option(CLI::App& command, std::string& name, const std::string& help) {
    command.add_option("--launcher", name, help)
        ->check(CLI::IsMember({"mpirun", "srun"}))
        ->type_name("");
}

void prepare_launcher(const std::string& name) {
    if (std::string_view{VTIME_OMPI_VERSION}.empty()) {
        throw InputError{"this vtime was built --without-ompi, so it can only work on traces and "
                         "on benchmarks' results"};
    }
    if (name == "srun") {
        // The user's own options and variables come first.
        setenv("SLURM_MPI_TYPE", "pmix", 0);
        setenv("SLURM_KILL_BAD_EXIT", "1", 0);
        // After "sbatch --export=NONE", the ranks would not get vtime's options.
        setenv("SLURM_EXPORT_ENV", "ALL", 1);
    } else if (const std::optional<std::string> fault = fault_of_mpirun()) {
        throw InputError{*fault};
    }
}

bool was_told_to_end() {
    sigset_t pending;
    sigpending(&pending);
    return has_taken_ending_signal || std::ranges::any_of(ending_signals, [&pending](int number) {
               return sigismember(&pending, number) == 1;
           });
}

int run_mpirun(Command arguments, const std::function<void(std::string_view)>& watch,
               const MpirunStreams& streams) {
    const FileDescriptor signals = take_signals();
    // Its writing end stays open here too. The end of mpirun is what counts, since an ssh that it
    // has started may keep the pipe for long after.
    const Pipe errors;
    fcntl(errors.reading.get(), F_SETFL, O_NONBLOCK);
    // A signal to our whole group would reach mpirun twice. But it needs the group for a terminal.
    const bool has_terminal = FileDescriptor{open("/dev/tty", O_RDONLY | O_CLOEXEC)}.is_open();
    const pid_t mpirun =
        start_program(std::move(arguments),
                      {{STDIN_FILENO, streams.input},
                       {STDOUT_FILENO, streams.take_output ? errors.writing.get() : STDOUT_FILENO},
                       {STDERR_FILENO, errors.writing.get()}},
                      has_terminal ? ProcessGroup::shared : ProcessGroup::own);
    std::array<char, 65536> block{}; // as much as a pipe holds
    int status = 0;
    for (bool has_ended = false; !has_ended;) {
        std::array events{pollfd{signals.get(), POLLIN, 0},
                          pollfd{errors.reading.get(), POLLIN, 0}};
        poll(events.data(), events.size(), -1);
        forward_signals(signals, mpirun);
        has_ended = waitpid(mpirun, &status, WNOHANG) == mpirun;
        if (const ssize_t size = read(errors.reading.get(), block.data(), block.size()); size > 0) {
            const std::string_view text{block.data(), static_cast<std::size_t>(size)};
            streams.take_output ? streams.take_output(text) : print_diagnostic(text);
            watch(text);
        }
    }
    return exit_status_of(status);
}

} // namespace vtime
