/* What the eBPF programs keep for one thread. Shared between them and the host code. */
#pragma once

/* NOLINTBEGIN(modernize-*): this is C */

enum vtime_thread_state { VTIME_ON_CPU, VTIME_QUEUED, VTIME_ASLEEP };

/* Times are nanoseconds of the kernel's monotonic clock. The totals run up to `since`. */
struct vtime_scheduler_account {
    unsigned long long version; /* odd while the rest is being written */
    unsigned long long state;
    unsigned long long since;
    unsigned long long queued;
    unsigned long long asleep;
    unsigned long long padding_to_cache_line[3];
};

/* NOLINTEND(modernize-*) */
