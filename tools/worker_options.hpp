// The options of commands that run many replays, and workers that show a progress bar.
#pragma once

#include "analysis/sweep/workers.hpp"
#include "hwcounters/host_cores.hpp"
#include "tools/progress_bar.hpp"

#include <CLI/App.hpp>

#include <optional>

namespace vtime {

inline std::size_t available_jobs() {
    return std::max<std::size_t>(CpuSet::allowed().cpus(), 1);
}

inline void add_jobs_option(CLI::App& command, std::optional<std::size_t>& jobs, const char* help) {
    command.add_option("--jobs", jobs, help)
        ->check(CLI::Range(1, 4096).description(""))
        ->type_name("N");
}

// `choice` must outlive `command`. It stays empty unless one of the flags is given.
inline void add_assumptions_option(CLI::App& command, std::optional<bool>& choice) {
    command.add_flag_function(
        "--assumptions,!--no-assumptions", [&choice](std::int64_t votes) { choice = votes > 0; },
        "Vary assumed figures, to see whether the order holds (default: if platforms are "
        "compared)");
}

// The bar goes when the workers do.
inline Workers workers_with_bar(std::optional<std::size_t> jobs) {
    return {jobs.value_or(available_jobs()),
            [bar = std::make_shared<ProgressBar>()](double part, std::string_view stage) {
                bar->show(part, stage);
            }};
}

} // namespace vtime
