// Several recordings of one program into one trace, with an estimate and a spread for each burst.
// docs/repeats.md has the rules, and the measurements behind them.
#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace vtime {

struct MergeOptions {
    bool overwrite = false;
    std::function<void(double)> progress{}; // gets the part that is done, from 0 to 1
};

struct MergeReport {
    std::size_t runs = 0;
    // The mean rank's measured bursts, in seconds: in each input, and in the result.
    std::vector<double> input_compute{};
    double compute = 0;
    double jitter = 0;                  // as in TraceInfo
    std::vector<std::string> caveats{}; // the merged trace has them too
};

// The result has the calls of the first folder. They may be merged traces, and may lie
// inside `output`. One alone is copied. Throws InputError or std::system_error, and `output`
// is then as it was.
MergeReport merge_traces(std::span<const std::filesystem::path> folders,
                         const std::filesystem::path& output, const MergeOptions& options = {});

// Whole lines, each starting with "vtime: ".
std::string merge_text(const MergeReport& report);

} // namespace vtime
