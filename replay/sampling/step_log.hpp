// What the ranks of one replay spend on each step of a part of a trace (traces/sections.hpp).
#pragma once

#include "rank_model/accounts/ledger.hpp"

namespace vtime::replaying {

// Seconds and counts of the mean rank, from the start of the run or within one step.
struct StepFigures {
    double time = 0;
    double time_of_last = 0; // the same for whichever rank is last
    double compute = 0;
    double messages = 0;
    double bytes = 0;
};

// Adds `part`, with its figures multiplied.
struct UsageFactors {
    double compute = 1;
    double mpi = 1;
    double calls = 1;
    double messages = 1;
    double bytes = 1;
};
void add_multiplied(Account& account, const Account& part, const UsageFactors& factors);

class StepLog {
public:
    // One rank's steps, each as often as it stands for one that is not timed.
    struct Repeated {
        Account account{};
        // With what MPI_Pcontrol leaves out.
        Duration compute{};
        Duration mpi{};
    };

    // `repeats` is by step.
    StepLog(std::size_t ranks, std::vector<std::size_t> repeats)
        : repeats_{std::move(repeats)}, starts_(repeats_.size()), ranks_(ranks) {}

    struct Entered {
        std::size_t step = 0;
        std::size_t repeats = 0;
    };
    Entered enter_next_step(Rank rank, const Timeline& timeline, Ledger& ledger);

    // For all but the last.
    [[nodiscard]] StepFigures figures_of(std::size_t step) const;
    [[nodiscard]] const Repeated& repeated(Rank rank) const { return ranks_[index_of(rank)].sum; }

private:
    struct RankLog {
        std::size_t next_step = 0;
        Repeated at_start;
        Repeated sum;
    };

    std::vector<std::size_t> repeats_;
    std::vector<StepFigures> starts_; // sums over the ranks
    std::vector<RankLog> ranks_;
};

} // namespace vtime::replaying
