// What sweeps and reports keep of a replay.
#pragma once

#include "analysis/diagnosis/diagnosis.hpp"
#include "rank_model/accounts/summary.hpp"
#include "support/packed.hpp"

namespace vtime {

// What a replay predicts.
struct Timing {
    Instant time{};
    PredictedRange range = PredictedRange::point(time);
    std::vector<PredictedRange> readings{}; // as in a Summary
};

struct Outcome {
    Timing timing{};
    Instant timed_end{}; // earlier than the prediction, if only a sample of the steps was timed
    std::size_t nodes = 0;
    bool is_whole = true;
    std::vector<std::string> caveats{};
    std::optional<NeighbourCosts> neighbours{};
};

inline Outcome outcome_of(const Summary& summary) {
    return {{summary.predicted(), summary.range(), summary.reading_ranges},
            summary.sample ? Instant{summary.sample->timed} : summary.predicted(),
            summary.nodes,
            summary.is_whole,
            summary.caveats,
            summary.neighbours};
}

// For pack(). With these bindings, a new member cannot be forgotten.

inline auto fields_of(Timing& timing) {
    auto& [time, range, readings] = timing;
    return std::tie(time, range, readings);
}

inline auto fields_of(NeighbourResult& result) {
    auto& [name, ranks, placement, time, alone] = result;
    return std::tie(name, ranks, placement, time, alone);
}

inline auto fields_of(NeighbourCosts& costs) {
    auto& [alone, jobs, asked, sent] = costs;
    return std::tie(alone, jobs, asked, sent);
}

inline auto fields_of(Outcome& outcome) {
    auto& [timing, timed_end, nodes, is_whole, caveats, neighbours] = outcome;
    return std::tie(timing, timed_end, nodes, is_whole, caveats, neighbours);
}

inline auto fields_of(BusyLink& link) {
    auto& [name, bandwidth, bytes, use] = link;
    return std::tie(name, bandwidth, bytes, use);
}

inline auto fields_of(LinkUse& links) {
    auto& [busiest, by_link, used] = links;
    return std::tie(busiest, by_link, used);
}

inline auto fields_of(Diagnosis& diagnosis) {
    auto& [path, ranks, mean, categories, links, ideal, range, course_range, is_measured_once,
           without_stalls] = diagnosis;
    return std::tie(path, ranks, mean, categories, links, ideal, range, course_range,
                    is_measured_once, without_stalls);
}

} // namespace vtime
