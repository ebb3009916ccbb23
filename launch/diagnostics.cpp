#include "launch/diagnostics.hpp"

#include "launch/launcher.hpp"
#include "support/file_descriptor.hpp"
#include "timewarp/kernel/memory_report.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

namespace vtime {
namespace {

std::atomic<std::atomic<bool>*> failure_flag{nullptr};

void wait_to_be_ended() {
    // mpirun sends SIGCONT first; sleep_for goes on after a signal.
    std::this_thread::sleep_for(std::chrono::seconds{8});
}

} // namespace

void print_diagnostic(std::string_view text) {
    write_all(STDERR_FILENO, text);
}

void warn(std::string_view message) {
    print_diagnostic(fmt::format("vtime: warning: {}\n", message));
}

void end_job(std::string_view cause, std::string_view advice) {
    // The application may hold the lock, if this is the helper thread.
    if (ftrylockfile(stdout) == 0) {
        static_cast<void>(std::fflush(stdout));
    }
    std::atomic<bool>* const flag = failure_flag.load();
    if (flag != nullptr && flag->exchange(true)) {
        wait_to_be_ended();
    } else {
        // On the stack, since the cause may be that there is no memory left.
        fmt::basic_memory_buffer<char, 1024> line;
        fmt::format_to(std::back_inserter(line), "vtime: error: {}{}\n", cause, advice);
        print_diagnostic({line.data(), line.size()});
    }
    _exit(EXIT_FAILURE);
}

void end_job(const std::exception& error) {
    if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) {
        end_job("a rank is out of memory for its pending requests, and its messages that are sent "
                "and not yet received.",
                advice_on_eager_sends);
    }
    end_job(error.what());
}

void end_job_at_start(bool is_rank_zero, std::string_view cause) {
    if (!is_rank_zero) {
        wait_to_be_ended();
    }
    end_job(cause);
}

void end_job_after_silence(std::string_view host, int seconds, bool was_ever_heard) {
    end_launcher_soon();
    end_job(was_ever_heard
                ? fmt::format("{} has been silent for {} s: it has died, or the link to it is cut. "
                              "If it is only slow, raise pml_vtime_host_timeout",
                              host, seconds)
                : fmt::format("{} has not answered vtime's relay in {} s. Name a network that all "
                              "hosts are on, with UCX_NET_DEVICES or btl_tcp_if_include",
                              host, seconds));
}

void share_failure_flag(std::atomic<bool>* flag) {
    failure_flag.store(flag);
}

} // namespace vtime
