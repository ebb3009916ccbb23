#include "hwcounters/thread_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <filesystem>
#include <fstream>
#include <string_view>
#include <thread>

namespace vtime {
namespace {

using Line = std::array<char, 128>;

// Allocates nothing, since a signal handler that reads the clock may come here.
FileDescriptor open_thread_file(ThreadId id, std::string_view name) {
    Line path{};
    fmt::format_to_n(path.data(), path.size() - 1, "/proc/{}/task/{}/{}", id.process, id.thread,
                     name);
    return FileDescriptor{open(path.data(), O_RDONLY | O_CLOEXEC)};
}

std::string_view read_start(const FileDescriptor& file, Line& line) {
    const ssize_t length = pread(file.get(), line.data(), line.size(), 0);
    return {line.data(), static_cast<std::size_t>(std::max<ssize_t>(length, 0))};
}

bool is_of_vtime(ThreadId thread) {
    Line line;
    return read_start(open_thread_file(thread, "comm"), line).starts_with("vtime-");
}

// pthread_join and std::future wait as if another process could wake them. The page's entry tells.
bool is_private(std::uintptr_t address) {
    constexpr std::uint64_t is_shared_or_of_a_file = std::uint64_t{1} << 61U;
    static const int pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    std::uint64_t entry = 0;
    const std::uintptr_t page = address / static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
    return pread(pagemap, &entry, sizeof entry, static_cast<off_t>(page * sizeof entry)) > 0 &&
           (entry & is_shared_or_of_a_file) == 0;
}

bool polls_files(long call) {
#ifdef SYS_poll
    if (call == SYS_poll || call == SYS_epoll_wait) {
        return true;
    }
#endif
    return call == SYS_ppoll || call == SYS_epoll_pwait;
}

} // namespace

ActivityFile::ActivityFile(ThreadId thread)
    : thread_{thread}, file_{open_thread_file(thread, "syscall")} {}

// "running", or the call's number and then its arguments. The number is -1 in a page fault.
ThreadActivity ActivityFile::read() const {
    using Kind = ThreadActivity::Kind;
    Line line{};
    if (read_start(file_, line).empty()) {
        return {has_ended(thread_)   ? Kind::ended
                : is_asleep(thread_) ? Kind::unknown_sleep
                                     : Kind::runs};
    }
    line.back() = '\0';
    char* next = nullptr;
    const long call = std::strtol(line.data(), &next, 10);
    if (next == line.data() || call < 0) {
        return {Kind::runs};
    }
    if (call != SYS_futex) {
        // A thread that ends may sleep on its way, before it wakes its joiner.
        const Kind otherwise = call == SYS_exit || call == SYS_madvise || call == SYS_munmap
                                   ? Kind::runs
                                   : Kind::sleeps;
        return {polls_files(call) ? Kind::polls_files : otherwise};
    }
    std::array<std::uintptr_t, 4> arguments{};
    std::ranges::generate(arguments, [&next] { return std::strtoull(next, &next, 16); });
    const auto [address, operation, value, timeout] = arguments;
    const bool is_for_thread =
        timeout == 0 && ((operation & FUTEX_PRIVATE_FLAG) != 0 || is_private(address));
    return {is_for_thread ? Kind::waits_for_thread : Kind::sleeps,
            std::bit_cast<const void*>(address)};
}

bool has_ended(ThreadId thread) {
    return syscall(SYS_tgkill, thread.process, thread.thread, 0) != 0;
}

std::vector<pid_t> threads_outside_event_loops() {
    using Kind = ThreadActivity::Kind;
    constexpr int most_looks = 50;
    std::vector<pid_t> threads;
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator{"/proc/self/task", ignored}) {
        const ThreadId id{getpid(), std::stoi(entry.path().filename())};
        if (id.thread == own_thread_id() || is_of_vtime(id)) {
            continue;
        }
        // An event loop may be busy for a moment.
        const ActivityFile file{id};
        Kind kind = file.read().kind;
        for (int look = 0; look < most_looks && kind == Kind::runs; ++look) {
            std::this_thread::sleep_for(std::chrono::milliseconds{1});
            kind = file.read().kind;
        }
        if (kind != Kind::polls_files && kind != Kind::unknown_sleep && kind != Kind::ended &&
            !is_of_vtime(id)) {
            threads.push_back(id.thread);
        }
    }
    return threads;
}

SchedstatFile::SchedstatFile(ThreadId thread) : file_{open_thread_file(thread, "schedstat")} {}

std::optional<SchedulerStatistics> SchedstatFile::read() const {
    Line line;
    const std::string_view text = read_start(file_, line);
    const char* next = text.data();
    const char* const end = text.data() + text.size();
    std::array<std::uint64_t, 3> fields{};
    for (std::uint64_t& field : fields) {
        next = std::min(std::from_chars(next, end, field).ptr + 1, end);
    }
    // A thread that has run has had a slice; with the statistics off, the kernel prints zeros.
    if (fields[2] == 0) {
        return {};
    }
    return SchedulerStatistics{HostDuration{fields[0]}, HostDuration{fields[1]}, fields[2]};
}

bool is_asleep(ThreadId thread) {
    Line line;
    // "pid (name) state ...", where the name may hold anything.
    const std::string_view text = read_start(open_thread_file(thread, "stat"), line);
    const std::size_t name_end = text.rfind(')');
    if (name_end == std::string_view::npos) {
        return false;
    }
    const std::string_view rest = text.substr(name_end);
    return rest.starts_with(") S") || rest.starts_with(") D");
}

bool are_all_asleep(pid_t process) {
    std::error_code error;
    for (std::filesystem::directory_iterator entry{fmt::format("/proc/{}/task", process), error};
         !error && entry != std::filesystem::directory_iterator{}; entry.increment(error)) {
        const ThreadId id{process, std::stoi(entry->path().filename())};
        if (!is_asleep(id) && !is_of_vtime(id)) {
            return false;
        }
    }
    return !error;
}

HostDuration cpu_of_other_threads() {
    HostDuration sum = read_clock(CLOCK_PROCESS_CPUTIME_ID) - read_clock(CLOCK_THREAD_CPUTIME_ID);
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator{"/proc/self/task", ignored}) {
        const ThreadId id{getpid(), std::stoi(entry.path().filename())};
        if (const auto statistics = SchedstatFile{id}.read(); statistics && is_of_vtime(id)) {
            sum -= statistics->on_cpu;
        }
    }
    return sum;
}

HostTime from_kernel_time(std::uint64_t nanoseconds) {
    static const HostDuration shift = [] {
        // "monotonic SECONDS NANOSECONDS" comes first.
        std::string clock;
        std::int64_t seconds = 0;
        std::int64_t rest = 0;
        std::ifstream{"/proc/self/timens_offsets"} >> clock >> seconds >> rest;
        return std::chrono::seconds{seconds} + HostDuration{rest};
    }();
    return HostTime{HostDuration{nanoseconds} + shift};
}

} // namespace vtime
