// The eBPF meter's source: for each rank, exact totals of sleep and of waiting for a core, kept by
// the kernel in memory that any rank reads without a system call. It needs root.
#pragma once

#include "hwcounters/burst.hpp"

#include <cstdint>
#include <memory>
#include <vector>

struct bpf_object;
struct bpf_link;
struct vtime_scheduler_account;

namespace vtime {

class SchedulerAccount {
public:
    explicit SchedulerAccount(const vtime_scheduler_account* shared) : shared_{shared} {}

    // Changes with every switch.
    [[nodiscard]] std::uint64_t version() const;

    // Up to this moment. `on_cpu` is left zero.
    [[nodiscard]] ThreadTimes read() const;

private:
    const vtime_scheduler_account* shared_;
};

enum class AccountsId : std::uint32_t { none };

// Loads and attaches the programs, once for the job. They go when this does, or its process.
class SchedulerTracer {
public:
    // Throws std::runtime_error, with the reason, where eBPF is not built in or not permitted.
    explicit SchedulerTracer(std::size_t threads);

    [[nodiscard]] AccountsId id() const { return id_; }

    // The account holds from the thread's next time on a core.
    void follow(pid_t thread, std::size_t account);

private:
    std::shared_ptr<bpf_object> object_;
    std::vector<std::shared_ptr<bpf_link>> links_;
    AccountsId id_{};
};

// A tracer's accounts, from any process.
class SchedulerAccounts {
public:
    // Throws std::system_error.
    SchedulerAccounts(AccountsId id, std::size_t threads);

    [[nodiscard]] SchedulerAccount operator[](std::size_t index) const;

private:
    std::shared_ptr<const vtime_scheduler_account> mapping_;
};

} // namespace vtime
