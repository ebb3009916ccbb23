// Merges the runs of one rank, as it reads them.
#pragma once

#include "traces/format/rank_writer.hpp"
#include "traces/transform/other_run.hpp"

namespace vtime::merging {

// Sums over the ranks that have been merged.
struct Findings {
    std::uint64_t calls = 0; // the first run's anchors
    double first_compute_seconds = 0;
    std::vector<RunFindings> others;

    // Of the result.
    double compute_seconds = 0;
    double once_seconds = 0; // of that: what only the first run has measured
    double between_polls_seconds = 0;
    double jitter_seconds = 0;
};

// `findings` has an entry for each trace but the first.
void merge_rank(std::span<const std::unique_ptr<Trace>> traces, const std::filesystem::path& file,
                format::RankHeader header, Findings& findings);

} // namespace vtime::merging
