#include "hwcounters/switch_ring.hpp"

#include "hwcounters/thread_files.hpp"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace vtime {
namespace {

// All records are of this one kind and size, so the ring can be walked backwards.
struct SwitchRecord {
    perf_event_header header;
    std::uint64_t time;
};

// The control page and one page of records, to stay far below the limit on locked memory.
std::size_t mapping_size() {
    return 2 * static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

} // namespace

SwitchRing::SwitchRing(pid_t thread, bool wanted) {
    if (!wanted) {
        return;
    }
    perf_event_attr attributes{};
    attributes.size = sizeof attributes;
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.config = PERF_COUNT_SW_DUMMY;
    attributes.context_switch = 1;
    attributes.sample_id_all = 1;
    attributes.sample_type = PERF_SAMPLE_TIME;
    attributes.exclude_kernel = 1;
    attributes.exclude_hv = 1;
    attributes.use_clockid = 1;
    attributes.clockid = CLOCK_MONOTONIC;
    // The mapping keeps the event alive. Being read-only, it overwrites its oldest records.
    const FileDescriptor event{static_cast<int>(
        syscall(SYS_perf_event_open, &attributes, thread, -1, -1, PERF_FLAG_FD_CLOEXEC))};
    void* const mapping = event.is_open()
                              ? mmap(nullptr, mapping_size(), PROT_READ, MAP_SHARED, event.get(), 0)
                              : MAP_FAILED;
    if (mapping == MAP_FAILED) {
        open_errno_ = errno;
    } else {
        page_ = static_cast<perf_event_mmap_page*>(mapping);
    }
}

SwitchRing::~SwitchRing() {
    if (is_open()) {
        munmap(page_, mapping_size());
    }
}

std::uint64_t SwitchRing::head() const {
    return is_open() ? __atomic_load_n(&page_->data_head, __ATOMIC_ACQUIRE) : 0;
}

SwitchRing::History SwitchRing::between(HostTime start, HostTime now) const {
    const char* const records = reinterpret_cast<const char*>(page_) + page_->data_offset;
    const std::uint64_t newest = head();
    // Leave room for the record that the kernel may be writing now.
    const std::uint64_t oldest =
        newest - std::min<std::uint64_t>(newest, page_->data_size - 2 * sizeof(SwitchRecord));
    History history;
    HostTime until = now;
    bool reached_start = oldest == 0;
    bool on_cpu_before = true;
    for (std::uint64_t end = newest; end > oldest; end -= sizeof(SwitchRecord)) {
        SwitchRecord record{};
        std::memcpy(&record, records + (end - sizeof record) % page_->data_size, sizeof record);
        const HostTime time = std::min(from_kernel_time(record.time), now);
        if (time <= start) {
            reached_start = true;
            break;
        }
        on_cpu_before = (record.header.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0;
        if (!on_cpu_before) {
            history.on_cpu += until - time;
        } else if ((record.header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) == 0) {
            history.may_have_slept = true;
        }
        until = time;
    }
    if (reached_start && on_cpu_before) {
        history.on_cpu += until - start;
    }
    history.may_have_slept |= !reached_start;
    const bool overwritten_meanwhile = head() != newest;
    return overwritten_meanwhile ? History{} : history;
}

} // namespace vtime
