// Extends the diagnosis of a sample of the steps to the whole run.
#pragma once

#include "analysis/diagnosis/diagnosis.hpp"
#include "replay/replay.hpp"

namespace vtime {

class SampledSteps {
public:
    explicit SampledSteps(std::size_t ranks) : ranks_(ranks) {}

    // `path` leads up to the rank's present.
    void enter(Rank rank, std::size_t step, std::size_t repeats, const Path& path);
    [[nodiscard]] std::size_t weight_of(Rank rank) const {
        return 1 + ranks_[index_of(rank)].repeats;
    }
    void occupy(Rank rank, Activity activity, Duration length);

    // `diagnosis` is of the timed steps, but its links have carried the bytes of all.
    void add_untimed(const UntimedSteps& untimed, Diagnosis& diagnosis) const;

private:
    struct TimedStep {
        Path before; // the longest
        std::size_t repeats = 0;
    };
    struct RankRepeats {
        std::size_t repeats = 0; // of its present step
        ActivityTimes in_mpi;
        double seconds_in_mpi = 0;
    };

    void lengthen(Path& path, Duration untimed) const;

    std::vector<TimedStep> steps_;
    std::vector<RankRepeats> ranks_;
};

} // namespace vtime
