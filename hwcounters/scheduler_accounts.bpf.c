/* Keeps the accounts of the threads that vtime has named, and of no others. */
#include "hwcounters/scheduler_account.h"

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

/* The kernel lets only programs with a GPL-compatible licence read its structures. */
char program_license[] SEC("license") = "Dual BSD/GPL";

/* CO-RE finds these fields in the running kernel. */
struct task_struct {
    unsigned int __state;
    int pid;
} __attribute__((preserve_access_index));

/* The loader sets the maps' sizes, and the device and inode of the job's PID namespace. */
const volatile unsigned long long pid_namespace[2] = {0, 0};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __type(key, int);
    __type(value, struct vtime_scheduler_account);
} accounts SEC(".maps");

/* From a thread's id to its account: as the job knows the id, and as the kernel does. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __type(key, int);
    __type(value, int);
} by_own_id SEC(".maps"), by_kernel_id SEC(".maps");

static struct vtime_scheduler_account* account_of(const struct task_struct* task) {
    int id = BPF_CORE_READ(task, pid);
    int* index = bpf_map_lookup_elem(&by_kernel_id, &id);
    return index ? bpf_map_lookup_elem(&accounts, index) : 0;
}

/* The scheduler's own locks keep the writers of one account apart. */
static void change(volatile struct vtime_scheduler_account* account,
                   enum vtime_thread_state state) {
    __sync_fetch_and_add(&account->version, 1);
    const unsigned long long now = bpf_ktime_get_ns();
    if (account->state == VTIME_QUEUED) {
        account->queued += now - account->since;
    } else if (account->state == VTIME_ASLEEP) {
        account->asleep += now - account->since;
    }
    account->state = state;
    account->since = now;
    __sync_fetch_and_add(&account->version, 1);
}

/* Only the running thread can be asked for its id in a namespace, so that is learnt here. */
static void learn_current_thread(void) {
    struct bpf_pidns_info ids;
    if (bpf_get_ns_current_pid_tgid(pid_namespace[0], pid_namespace[1], &ids, sizeof ids) == 0) {
        int* index = bpf_map_lookup_elem(&by_own_id, &ids.pid);
        int id = (int)bpf_get_current_pid_tgid();
        if (index) {
            bpf_map_update_elem(&by_kernel_id, &id, index, BPF_ANY);
        }
    }
}

SEC("raw_tp/sched_switch")
int on_switch(struct bpf_raw_tracepoint_args* context) {
    const unsigned char preempted = context->args[0];
    const struct task_struct* previous = (void*)context->args[1];
    struct vtime_scheduler_account* account = account_of(previous);
    if (!account) {
        learn_current_thread();
        account = account_of(previous);
    }
    if (account) {
        change(account,
               preempted || BPF_CORE_READ(previous, __state) == 0 ? VTIME_QUEUED : VTIME_ASLEEP);
    }
    account = account_of((void*)context->args[2]);
    if (account) {
        change(account, VTIME_ON_CPU);
    }
    return 0;
}

SEC("raw_tp/sched_wakeup")
int on_wakeup(struct bpf_raw_tracepoint_args* context) {
    struct vtime_scheduler_account* account = account_of((void*)context->args[0]);
    if (account && account->state == VTIME_ASLEEP) {
        change(account, VTIME_QUEUED);
    }
    return 0;
}
