// What /proc tells about a thread, ours or another process's.
#pragma once

#include "hwcounters/burst.hpp"
#include "support/file_descriptor.hpp"
#include "support/thread_id.hpp"

#include <cstdint>
#include <optional>

namespace vtime {

struct ThreadId {
    pid_t process = 0;
    pid_t thread = 0;

    static ThreadId current() { return {getpid(), own_thread_id()}; }
};

struct SchedulerStatistics {
    HostDuration on_cpu; // up to a tick old while the thread runs
    HostDuration queued; // a wait counts only once it has ended
    std::uint64_t slices;
};

class SchedstatFile {
public:
    explicit SchedstatFile(ThreadId thread);

    // Nothing if the thread has ended, or if the kernel keeps no such statistics.
    [[nodiscard]] std::optional<SchedulerStatistics> read() const;

private:
    FileDescriptor file_;
};

// Whether the thread is in a sleep or an I/O wait at this moment.
bool is_asleep(ThreadId thread);

// The same for all threads of a process, but for vtime's own.
bool are_all_asleep(pid_t process);

// Summed over this process's threads, but for the calling one and vtime's own.
HostDuration cpu_of_other_threads();

// perf and eBPF stamp with the kernel's own clock, from which a time namespace shifts ours.
HostTime from_kernel_time(std::uint64_t nanoseconds);

} // namespace vtime
