// What the user chooses for a run, as MCA parameters or as options of the vtime command.
#pragma once

#include "launch/settings.hpp"

#include <array>
#include <filesystem>
#include <string>

namespace vtime {

// The platform of a run that is only recorded.
inline constexpr std::string_view no_platform = "none";

// As typed. Empty means the default.
struct Options {
    std::string platform;
    std::string set;
    std::string compute;
    std::string clocks;
    std::string node_names;
    std::string meter;
    std::string summary;
    std::string record;
    std::string overwrite;
    std::string frames;
    std::string real_pml;
    std::string run_ahead;
    std::string progress;
    std::string host_speed;
    std::string host_timeout;
    std::string write_log;
    std::string read_log;
};

struct OptionInfo {
    const char* name;       // pml_vtime_NAME, or --NAME with dashes
    const char* value_name; // null for a switch
    const char* help;
    std::string Options::*value;
    bool is_internal = false; // only the vtime command sets it
};

inline constexpr auto option_table = std::to_array<OptionInfo>({
    {"platform", "NAME|FILE",
     "The modelled machine: a TOML file, a preset from \"vtime platform list\", or \"none\" to "
     "only record",
     &Options::platform},
    {"set", "KEY=VALUE,...",
     "Overrides of platform keys, such as network.bandwidth=400Gbps,node.cpu_speedup=2",
     &Options::set},
    {"compute", "MODEL",
     "What time outside MPI costs: \"time\" (measured; the default), \"counters\" (PAPI events, "
     "priced by the platform) or \"off\" (nothing)",
     &Options::compute},
    {"clocks", "WHICH",
     "The clocks that are virtual: \"all\" wall clocks (the default), or only \"mpi\" (MPI_Wtime)",
     &Options::clocks},
    {"node_names", nullptr,
     "Let MPI_Get_processor_name give the modelled node, such as \"node3\", and not the real host",
     &Options::node_names},
    {"meter", "NAME",
     "How bursts are measured: \"ebpf\", \"perf\", \"proc\", or the \"best\" that is permitted "
     "(the default)",
     &Options::meter},
    {"summary", "FILE", "Also write the summary to this file, as JSON", &Options::summary},
    {"record", "FOLDER", "Write a trace to this folder", &Options::record},
    {"overwrite", nullptr, "Replace a trace that is in that folder already", &Options::overwrite},
    {"frames", "N",
     "Record so many callers of each MPI call, to see past wrappers (1 to 8; default 1)",
     &Options::frames},
    {"real_pml", "NAME",
     "The PML that moves the bytes (default: the one that a run without vtime would use)",
     &Options::real_pml},
    {"run_ahead", "on|off",
     "Let a rank go on as soon as it has its messages (default on); off is slower, and for ranks "
     "that also wait for each other outside MPI",
     &Options::run_ahead},
    {"progress", "SECONDS", "Print the virtual time and its pace this often", &Options::progress},
    {"host_speed", "HOST=FACTOR,...",
     "Hosts that compute that many times as fast as the rest, so that their bursts count for more",
     &Options::host_speed},
    {"host_timeout", "SECONDS",
     "End the job when one of its hosts has been silent this long (default 30)",
     &Options::host_timeout},
    {"write_log", "FOLDER", "Set by \"vtime record --solo\": log what each rank receives",
     &Options::write_log, true},
    {"read_log", "FOLDER", "Set by \"vtime record --solo\": run each rank alone, on its log",
     &Options::read_log, true},
});

// The options, checked and resolved.
struct RunPlan {
    Platform platform;
    std::string overrides;
    std::string host_speed;
    RankSettings settings;
    // Absolute, since the application may change folder. Empty if there is none.
    std::filesystem::path platform_file;
    std::filesystem::path summary_file;
    std::filesystem::path trace_folder{};
    std::filesystem::path log_folder{};
    bool overwrites = false;
    bool only_records = false; // then `platform` only names the counters
    std::string real_pml{};    // once Open MPI has chosen it
};

// Throws InputError.
RunPlan plan_run(const Options& options);

// Throws InputError.
ComputeModel parse_compute_model(const std::string& text);

} // namespace vtime
