// The options that change a trace as it is read (traces/transform/changes.hpp).
#pragma once

#include "traces/trace.hpp"

#include <CLI/App.hpp>

namespace vtime {

inline void add_change_options(CLI::App& command, TraceOptions& options) {
    command
        .add_option("--region", options.region,
                    "Only this part: a category, \"pcontrol\" for what MPI_Pcontrol leaves on, or "
                    "a span of calls such as MPI_Barrier#2..MPI_Barrier#3")
        ->type_name("NAME|FROM..TO");
    command
        .add_option("--scale-compute", options.compute_factors,
                    "What if the computing before this call site took so many times as long")
        ->allow_extra_args(false)
        ->type_name("SITE=FACTOR");
    command
        .add_option("--scale-bytes", options.byte_factors,
                    "What if this call site sent so many times as much")
        ->allow_extra_args(false)
        ->type_name("SITE=FACTOR");
    command
        .add_option(
            "--balance", options.balanced_ranks,
            "What if these ranks shared their computing equally: \"all\", or such as 0-7,12")
        ->type_name("RANKS");
}

} // namespace vtime
