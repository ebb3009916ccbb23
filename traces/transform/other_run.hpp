// Follows one rank of a further run beside the same rank of the first, and gives its measurements
// of the same work. A shorter burst replaces a longer one, so where the work may not be the same it
// gives none.
#pragma once

#include "traces/transform/segments.hpp"

#include <map>
#include <set>

namespace vtime::merging {

// How a further run compares with the first, over all ranks.
struct Agreement {
    std::uint64_t calls = 0; // its own anchors
    std::uint64_t matched_calls = 0;
    std::uint64_t resized_calls = 0; // among those: with slightly other sizes
    double compute_seconds = 0;

    struct Place {
        Rank rank{};
        std::uint64_t event = 0; // in the first run, from 1
    };
    std::optional<Place> first_difference;
    std::set<Rank> ranks_with_other_work;
};

// A master that hears from its workers in another order gives them other tasks, which their own
// calls do not show. These are the messages that may carry such tasks, counted in the first run.
struct Dealt {
    std::uint64_t first = 0;
    std::uint64_t last = 0;
};
using Dealings = std::map<std::pair<Rank, Rank>, Dealt>; // by sender and receiver

// Both belong to the run, and outlast its ranks.
struct RunFindings {
    Agreement agreement;
    Dealings dealings;
};

class OtherRun {
public:
    // `first` and `findings` must outlive it.
    OtherRun(const Trace& trace, Rank rank, Segments& first, RunFindings& findings);

    // Once for each segment of the first run, before that is popped. It has an entry for each of
    // the segment's bursts, or is empty.
    std::vector<std::optional<Sample>> measure_next();
    void finish();

private:
    const Segment* find_partner(const Segment& segment);
    void follow_dealing(const Segment& segment);
    std::vector<std::optional<Sample>> samples_of(const Segment& segment, const Segment& partner);
    std::optional<Sample> without_lead(Sample sample, Duration in_first);
    void note_difference();

    Rank rank_;
    Segments& first_;
    Segments own_;
    RunFindings& findings_;

    std::uint64_t events_ = 0; // of the first run
    std::size_t unmatched_ahead_ = 0;
    bool is_in_step_ = true; // the last anchor agreed
    std::map<Rank, std::uint64_t> sent_;
    std::map<Rank, std::uint64_t> received_;

    // These last until the next collective.
    struct Phase {
        bool chose_otherwise = false;
        bool deals = false;
        bool has_other_work = false;
        Duration lead{}; // the work that this run has done between polls, less the first run's
    };
    Phase phase_;
};

} // namespace vtime::merging
