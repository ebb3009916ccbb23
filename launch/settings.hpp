// What every rank must know of the platform and the options. Plain data.
#pragma once

#include "hwcounters/scheduler_accounts.hpp"
#include "platform_models/compute_model.hpp"
#include "platform_models/counter_model.hpp"

namespace vtime {

enum class Meter : std::uint8_t { best, ebpf, perf, proc };
enum class Clocks : std::uint8_t { all, mpi };
// The logged run of "vtime record --solo" writes a log, and each solo run reads it.
enum class LogUse : std::uint8_t { none, write, read };

struct RankSettings {
    MpiSpec mpi;
    NoiseSpec noise;
    ComputeModel compute{};
    Meter meter{};
    Clocks clocks{};
    LogUse log{};
    CounterModel counters{};
    std::optional<std::uint32_t> cores_per_rank{};
    AccountsId accounts{}; // if the eBPF meter is in use on this host
    std::optional<HostDuration> progress_interval{};
    int host_timeout_ticks = 30;
    std::uint32_t frames = 1;          // of each call site
    bool runs_ahead = false;           // only if the job has one host
    bool has_usual_algorithms = false; // of Open MPI's blocking collectives
    bool names_nodes = false;          // in MPI_Get_processor_name

    [[nodiscard]] bool uses_perf() const { return meter != Meter::proc; }
};

} // namespace vtime
