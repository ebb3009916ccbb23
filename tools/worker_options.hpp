// The option --jobs, and workers that show a progress bar.
#pragma once

#include "analysis/sweep/workers.hpp"
#include "hwcounters/host_cores.hpp"
#include "tools/progress_bar.hpp"

#include <CLI/App.hpp>

namespace vtime {

inline std::size_t available_jobs() {
    return std::max<std::size_t>(CpuSet::allowed().cpus(), 1);
}

inline void add_jobs_option(CLI::App& command, std::size_t& jobs) {
    jobs = available_jobs();
    command.add_option("--jobs", jobs, "Simulations at once (default: one for each CPU)")
        ->check(CLI::Range(1, 4096).description(""))
        ->type_name("N");
}

// The bar goes when the workers do.
inline Workers workers_with_bar(std::size_t jobs) {
    return {jobs, [bar = std::make_shared<ProgressBar>()](double part, std::string_view stage) {
                bar->show(part, stage);
            }};
}

} // namespace vtime
