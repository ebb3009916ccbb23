#include "hwcounters/scheduler_accounts.hpp"
#include "support/file_descriptor.hpp"
#include "vtime_config.h"

#include <stdexcept>

#ifdef VTIME_HAVE_EBPF

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <array>

namespace vtime {
namespace {

// scheduler_accounts.bpf.c, compiled.
// NOLINTNEXTLINE(*-avoid-c-arrays): its size is the file's
alignas(8) constexpr unsigned char program[] = {
#include "hwcounters/scheduler_accounts.bytes"
};

void set_pid_namespace(bpf_object* object) {
    struct stat file {};
    check_errno(stat("/proc/self/ns/pid", &file) == 0, "cannot find the PID namespace");
    // The kernel numbers devices in its own way.
    const std::array<std::uint64_t, 2> name{major(file.st_dev) << 20U | minor(file.st_dev),
                                            file.st_ino};
    check_errno(bpf_map__set_initial_value(bpf_object__find_map_by_name(object, ".rodata"),
                                           name.data(), sizeof name) == 0,
                "cannot configure the eBPF programs");
}

} // namespace

SchedulerTracer::SchedulerTracer(std::size_t threads) {
    // A refusal is an ordinary case, so libbpf is not to print it.
    const std::shared_ptr<void> restore_printing{
        nullptr, [printer = libbpf_set_print(nullptr)](void*) { libbpf_set_print(printer); }};
    object_ = {bpf_object__open_mem(program, sizeof program, nullptr), bpf_object__close};
    check_errno(object_ != nullptr, "cannot open the eBPF programs");
    for (const char* name : {"accounts", "by_own_id", "by_kernel_id"}) {
        bpf_map__set_max_entries(bpf_object__find_map_by_name(object_.get(), name),
                                 static_cast<std::uint32_t>(threads));
    }
    set_pid_namespace(object_.get());
    check_errno(bpf_object__load(object_.get()) == 0, "cannot load the eBPF programs");
    for (const char* name : {"on_wakeup", "on_switch"}) {
        links_.emplace_back(
            bpf_program__attach(bpf_object__find_program_by_name(object_.get(), name)),
            bpf_link__destroy);
        check_errno(links_.back() != nullptr, "cannot attach the eBPF programs");
    }
    bpf_map_info info{};
    std::uint32_t size = sizeof info;
    check_errno(bpf_obj_get_info_by_fd(bpf_object__find_map_fd_by_name(object_.get(), "accounts"),
                                       &info, &size) == 0,
                "cannot name the eBPF accounts");
    id_ = AccountsId{info.id};
    // Finding a map by its id takes a further privilege, which the other ranks will need.
    const SchedulerAccounts trial{id_, threads};
}

void SchedulerTracer::follow(pid_t thread, std::size_t account) {
    const auto index = static_cast<int>(account);
    check_errno(bpf_map_update_elem(bpf_object__find_map_fd_by_name(object_.get(), "by_own_id"),
                                    &thread, &index, BPF_ANY) == 0,
                "cannot name a rank to the eBPF programs");
}

} // namespace vtime

#else

namespace vtime {

SchedulerTracer::SchedulerTracer(std::size_t /*threads*/) {
    throw std::runtime_error{"vtime was built without eBPF"};
}

void SchedulerTracer::follow(pid_t /*thread*/, std::size_t /*account*/) {}

} // namespace vtime

#endif
