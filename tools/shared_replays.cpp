#include "tools/shared_replays.hpp"

#include "support/input_error.hpp"
#include "support/spelling.hpp"
#include "tools/mpirun.hpp"
#include "tools/worker_options.hpp"

#include <CLI/CLI.hpp>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <fstream>

namespace vtime {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view worker_option = "--worker-for";

fs::path own_program() {
    return fs::canonical("/proc/self/exe");
}

Command command_line() {
    Command words;
    std::ifstream line{"/proc/self/cmdline"};
    for (std::string word; std::getline(line, word, '\0');) {
        words.push_back(word);
    }
    return words;
}

// From the subcommand on, and without what is for the launcher.
Command own_arguments(const SharingArguments& arguments) {
    Command words = command_line();
    words.erase(words.begin());
    words.resize(words.size() - arguments.launcher_arguments.size());
    if (words.back() == "--") {
        words.pop_back();
    } else if (!arguments.launcher_arguments.empty()) {
        throw InputError{fmt::format("unexpected argument {}. Arguments for mpirun or srun follow "
                                     "\"--\", at the end",
                                     in_quotes(arguments.launcher_arguments.front()))};
    }
    return words;
}

// All that the results depend on. Where and how many at once is not among that.
std::string fingerprint_of(const Command& words, std::vector<std::string> inputs) {
    std::string text;
    for (auto word = words.begin(); word != words.end(); ++word) {
        const std::string_view name = std::string_view{*word}.substr(0, word->find('='));
        if (name != "--jobs" && name != "--launcher") {
            text += fmt::format("{}\n", *word);
        } else if (name == *word && word + 1 != words.end()) {
            ++word;
        }
    }
    inputs.push_back(own_program());
    std::ranges::sort(inputs);
    inputs.erase(std::unique(inputs.begin(), inputs.end()), inputs.end());
    for (const std::string& input : inputs) {
        if (fs::is_regular_file(input)) {
            text += fmt::format("{} {} {}\n", fs::absolute(input).string(), fs::file_size(input),
                                fs::last_write_time(input).time_since_epoch().count());
        }
    }
    return text;
}

// It starts only when a result is missing, and so after all checks of the input.
class Launcher {
public:
    Launcher(const SharingArguments& arguments, const Command& own, const ResultFolder& folder)
        : command_{arguments.launcher.empty() ? "mpirun" : arguments.launcher} {
        if (command_.front() == "srun") {
            command_.emplace_back("--kill-on-bad-exit"); // or the others would wait for ever
        }
        std::ranges::copy(arguments.launcher_arguments, std::back_inserter(command_));
        command_.insert(command_.end(),
                        {own_program(), own.front(), std::string{worker_option}, folder.claims()});
        command_.insert(command_.end(), own.begin() + 1, own.end());
    }
    Launcher(const Launcher&) = delete;
    Launcher& operator=(const Launcher&) = delete;
    ~Launcher() { wait(SIGTERM); }

    // Throws once it has ended, and its last results have had time to come.
    void keep_running() {
        if (status_) {
            throw InputError{fmt::format("{} has ended with status {} before all replays were done",
                                         command_.front(), *status_)};
        }
        int status = 0;
        if (process_ == 0) {
            const FileDescriptor nothing{open("/dev/null", O_RDONLY | O_CLOEXEC)};
            process_ = start_program(
                command_, {{STDIN_FILENO, nothing.get()}, {STDOUT_FILENO, STDERR_FILENO}},
                ProcessGroup::shared, SIGTERM);
        } else if (waitpid(process_, &status, WNOHANG) == process_) {
            status_ = exit_status_of(status);
        }
    }

    // After sending it that signal, unless that is zero.
    void wait(int signal) {
        if (process_ != 0 && !status_) {
            kill(process_, signal);
            waitpid(std::exchange(process_, 0), nullptr, 0);
        }
    }

private:
    Command command_;
    pid_t process_ = 0;
    std::optional<int> status_;
};

// The process that has started the launcher tells of any error, once.
void work_for(const SharingArguments& arguments, const std::function<void(const Workers&)>& study) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const ResultFolder folder = ResultFolder::join(arguments.claims);
    try {
        study({.threads = arguments.jobs.value_or(1), .folder = &folder});
    } catch (const InputError& error) {
        folder.keep_failure(error.what());
    }
}

void lead(const SharingArguments& arguments, const ResultFolder* folder, Launcher* launcher,
          const std::function<void(const Workers&)>& study) {
    Workers workers = workers_with_bar(arguments.jobs);
    workers.folder = folder;
    if (launcher != nullptr) {
        workers.keep_others_running = [launcher] { launcher->keep_running(); };
    }
    study(workers);
}

} // namespace

void add_sharing_options(CLI::App& command, SharingArguments& arguments) {
    add_jobs_option(command, arguments.jobs,
                    "Replays at once (default: one for each CPU, or one in each process of a "
                    "launcher)");
    add_launcher_option(command, arguments.launcher,
                        "Spread the replays over the processes that mpirun or srun starts");
    command
        .add_option(
            "LAUNCHER_ARGS", arguments.launcher_arguments,
            "After \"--\": options for the launcher, such as -np 64 (default launcher: mpirun)")
        ->type_name("");
    command.add_option(std::string{worker_option}, arguments.claims)->group("");
}

void take_launcher_arguments(std::vector<std::string>& traces, SharingArguments& arguments) {
    std::vector<std::string>& rest = arguments.launcher_arguments;
    traces.insert(traces.end(), rest.begin(), rest.end());
    const Command words = command_line();
    const std::ptrdiff_t after_dashes = words.end() - std::ranges::find(words, "--") - 1;
    rest.assign(traces.end() - std::clamp<std::ptrdiff_t>(after_dashes, 0, std::ssize(traces)),
                traces.end());
    traces.resize(traces.size() - rest.size());
}

std::string first_plain_file(const std::vector<std::string>& outputs) {
    const auto plain = std::ranges::find_if(outputs, [](const std::string& output) {
        const fs::file_status status = fs::symlink_status(output);
        return !output.empty() && (!exists(status) || is_regular_file(status));
    });
    return plain != outputs.end() ? *plain : std::string{};
}

void share_replays(const SharingArguments& arguments, const std::string& output,
                   const std::vector<std::string>& inputs,
                   const std::function<void(const Workers&)>& study,
                   const std::function<void()>& finish) {
    if (arguments.is_worker()) {
        return work_for(arguments, study);
    }
    const Command own = own_arguments(arguments);
    const bool launches = !arguments.launcher.empty() || !arguments.launcher_arguments.empty();
    const auto pipe = std::ranges::find_if(
        inputs, [](const std::string& input) { return fs::is_other(fs::status(input)); });
    if (launches && pipe != inputs.end()) {
        throw InputError{fmt::format("other processes cannot read {}, which is no plain file",
                                     in_quotes(*pipe))};
    }
    if (!launches && (output.empty() || pipe != inputs.end())) {
        lead(arguments, nullptr, nullptr, study);
        return finish();
    }
    const ResultFolder folder = ResultFolder::open_for(
        (output.empty() ? fmt::format("vtime-{}", getpid()) : output) + ".replays",
        fingerprint_of(own, inputs));
    if (const std::size_t kept = folder.results()) {
        fmt::print(stderr, "vtime: resumed    with the finished replays in {}: {}\n",
                   in_quotes(folder.path().filename().string()), kept);
    }
    try {
        std::optional<Launcher> launcher;
        lead(arguments, &folder, launches ? &launcher.emplace(arguments, own, folder) : nullptr,
             study);
        if (launcher) {
            launcher->wait(0);
        }
    } catch (const std::exception&) {
        if (output.empty() || folder.results() == 0) {
            folder.remove();
        }
        throw;
    }
    finish();
    folder.remove();
}

} // namespace vtime
