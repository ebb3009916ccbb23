// Checks a whole trace before it is replayed, and works out what its lines leave unsaid.
#pragma once

#include "traces/import/simgrid/trace_lines.hpp"

namespace vtime::simgrid {

struct Audit {
    struct RankFindings {
        std::vector<bool> test_succeeds; // for each test and testall
        // SMPI writes an irecv from MPI_PROC_NULL as one from MPI_ANY_SOURCE. The number of
        // messages that the rank is sent tells them apart.
        bool wildcard_irecvs_are_null = false;
        bool stops_short = false;
    };

    std::vector<RankFindings> ranks;
    std::vector<std::string> caveats;
};

// Throws InputError; for a trace that was cut short only if `accepts_partial` is false.
Audit audit_of(const TraceLines& trace, bool accepts_partial);

} // namespace vtime::simgrid
