#include "hwcounters/thread_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>
#include <fstream>
#include <string_view>

namespace vtime {
namespace {

using Line = std::array<char, 128>;

FileDescriptor open_thread_file(ThreadId id, std::string_view name) {
    const std::string path = fmt::format("/proc/{}/task/{}/{}", id.process, id.thread, name);
    return FileDescriptor{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
}

std::string_view read_start(const FileDescriptor& file, Line& line) {
    const ssize_t length = pread(file.get(), line.data(), line.size(), 0);
    return {line.data(), static_cast<std::size_t>(std::max<ssize_t>(length, 0))};
}

bool is_of_vtime(ThreadId thread) {
    Line line;
    return read_start(open_thread_file(thread, "comm"), line).starts_with("vtime-");
}

} // namespace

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
