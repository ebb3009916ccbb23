// The job's trace: its folder, and each rank's recording in it.
#pragma once

#include "launch/options.hpp"
#include "mca_component/recording/recording.hpp"
#include "traces/format/folder.hpp"

#include <climits>

namespace vtime {

class TraceOutput {
public:
    // Collective over `world`. `plan` is null except on rank 0.
    TraceOutput(MPI_Comm world, const RunPlan* plan, bool may_have_threads);

    [[nodiscard]] bool is_wanted() const { return shared_.folder.front() != '\0'; }
    [[nodiscard]] bool is_of_real_run() const { return shared_.is_real; }
    [[nodiscard]] const RankSettings& settings() const { return shared_.settings; }

    // The rest only if it is wanted. Wraps MPI's functions as they are now.
    void begin(RankClock& clock, double cpu_speedup);
    // Collective, once the recording has finished and MPI is the real one again.
    void finish(const std::vector<std::string>& caveats);

private:
    // What rank 0 tells the rest.
    struct Shared {
        std::array<char, PATH_MAX> folder{};
        std::uint64_t job = 0;
        bool is_real = false;
        bool overwrites = false;
        bool has_failed = false;
        RankSettings settings;
    };

    void make_folder(const RunPlan& plan, bool may_have_threads);

    MPI_Comm world_;
    Shared shared_;
    format::Manifest manifest_; // on rank 0
    std::optional<Recording> recording_;
};

} // namespace vtime
