// Sets of the host's CPUs.
#pragma once

#include <sched.h>

#include <cstddef>

namespace vtime {

// Plain data, so that it can lie in shared memory.
class CpuSet {
public:
    // Where the calling thread may run.
    static CpuSet allowed();

    void add(const CpuSet& other) { CPU_OR(&set_, &set_, &other.set_); }
    [[nodiscard]] CpuSet without(const CpuSet& other) const;

    [[nodiscard]] std::size_t cpus() const { return static_cast<std::size_t>(CPU_COUNT(&set_)); }
    // Hardware threads of one core count once.
    [[nodiscard]] std::size_t cores() const;
    // The CPUs of so many of those.
    [[nodiscard]] CpuSet first_cores(std::size_t count) const;

    // Best effort: where a thread runs affects only speed.
    void bind_calling_thread() const { sched_setaffinity(0, sizeof set_, &set_); }

private:
    cpu_set_t set_{};
};

} // namespace vtime
