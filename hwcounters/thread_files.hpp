// What /proc tells about a thread, ours or another process's.
#pragma once

#include "hwcounters/burst.hpp"
#include "support/file_descriptor.hpp"
#include "support/thread_id.hpp"

#include <cstdint>
#include <optional>
#include <vector>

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

// What a thread of this process is doing, by the system call that it is in.
struct ThreadActivity {
    enum class Kind : std::uint8_t {
        runs,
        waits_for_thread, // with no timeout, at a futex that no other process can reach
        polls_files,
        sleeps,        // in any other call
        unknown_sleep, // this kernel does not tell in which
        ended,
    };

    Kind kind{};
    const void* futex = nullptr;
};

class ActivityFile {
public:
    explicit ActivityFile(ThreadId thread);
    [[nodiscard]] ThreadActivity read() const;

private:
    ThreadId thread_;
    FileDescriptor file_;
};

bool has_ended(ThreadId thread);

// This process's, but for the calling one, vtime's own, and event loops such as Open MPI's.
std::vector<pid_t> threads_outside_event_loops();

// Whether the thread is in a sleep or an I/O wait at this moment.
bool is_asleep(ThreadId thread);

// The same for all threads of a process, but for vtime's own.
bool are_all_asleep(pid_t process);

// Summed over this process's threads, but for the calling one and vtime's own.
HostDuration cpu_of_other_threads();

// perf and eBPF stamp with the kernel's own clock, from which a time namespace shifts ours.
HostTime from_kernel_time(std::uint64_t nanoseconds);

} // namespace vtime
