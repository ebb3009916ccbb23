#include "hwcounters/scheduler_accounts.hpp"

#include "hwcounters/scheduler_account.h"
#include "hwcounters/thread_files.hpp"
#include "support/file_descriptor.hpp"

#include <linux/bpf.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>

namespace vtime {
namespace {

std::uint64_t load(const unsigned long long& field) {
    return __atomic_load_n(&field, __ATOMIC_ACQUIRE);
}

} // namespace

std::uint64_t SchedulerAccount::version() const {
    return load(shared_->version);
}

ThreadTimes SchedulerAccount::read() const {
    for (;;) {
        const std::uint64_t before = version();
        ThreadTimes times{.wall = HostClock::now(),
                          .queued = HostDuration{load(shared_->queued)},
                          .asleep = HostDuration{load(shared_->asleep)}};
        const HostDuration ongoing =
            std::max(times.wall - from_kernel_time(load(shared_->since)), HostDuration{});
        const std::uint64_t state = load(shared_->state);
        times.queued += state == VTIME_QUEUED ? ongoing : HostDuration{};
        times.asleep += state == VTIME_ASLEEP ? ongoing : HostDuration{};
        if (before % 2 == 0 && version() == before) {
            return times;
        }
    }
}

SchedulerAccounts::SchedulerAccounts(AccountsId id, std::size_t threads) {
    bpf_attr request{};
    request.map_id = static_cast<std::uint32_t>(id);
    const FileDescriptor map{
        static_cast<int>(syscall(SYS_bpf, BPF_MAP_GET_FD_BY_ID, &request, sizeof request))};
    const std::size_t size = threads * sizeof(vtime_scheduler_account);
    void* const memory =
        map.is_open() ? mmap(nullptr, size, PROT_READ, MAP_SHARED, map.get(), 0) : MAP_FAILED;
    check_errno(memory != MAP_FAILED, "cannot map the eBPF accounts");
    mapping_ = {static_cast<const vtime_scheduler_account*>(memory),
                [memory, size](const void*) { munmap(memory, size); }};
}

SchedulerAccount SchedulerAccounts::operator[](std::size_t index) const {
    return SchedulerAccount{mapping_.get() + index};
}

} // namespace vtime
