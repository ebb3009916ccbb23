#pragma once

#include <sys/syscall.h>
#include <unistd.h>

namespace vtime {

// glibc has gettid() only since 2.30.
inline pid_t own_thread_id() {
    return static_cast<pid_t>(syscall(SYS_gettid));
}

} // namespace vtime
