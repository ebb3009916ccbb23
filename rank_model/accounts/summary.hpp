// What a run tells its user at the end.
#pragma once

#include "platform_models/platform.hpp"
#include "rank_model/accounts/neighbour_costs.hpp"
#include "rank_model/accounts/predicted_range.hpp"
#include "rank_model/accounts/stalls.hpp"

#include <nlohmann/json_fwd.hpp>

#include <string>
#include <vector>

namespace vtime {

// Of a replay that has not timed every step.
struct SampleSize {
    std::size_t steps = 0;
    std::size_t timed_steps = 0;
    Duration timed{}; // what those took
    double error = 0; // the share of the prediction that the range allows for it
};

struct Summary {
    Platform platform;
    std::size_t nodes = 0;
    std::string overrides;
    std::string compute; // the compute model
    std::string meter;
    std::string real_pml{}; // of a live run
    double host_seconds = 0;
    std::size_t hosts = 1;
    std::uint64_t batches_to_engine = 0; // from the other hosts
    std::uint64_t batches_from_engine = 0;
    std::vector<Account> ranks{}; // at least one
    std::vector<std::string> caveats{};
    bool is_whole = true;           // not so the replay of a trace that stops short
    std::uint64_t trace_events = 0; // of a replay
    std::uint64_t trace_bytes = 0;
    std::size_t runs = 1; // that have measured the bursts
    std::optional<PredictedRange> replayed_range{};
    // The bounds in each reading, so that platforms can be compared in the same one. Empty if the
    // readings do not differ.
    std::vector<PredictedRange> reading_ranges{};
    std::vector<Doubt> doubts{}; // the heaviest first
    Stalls stalls{};
    // The range before stalls, the spread of bursts or a self-check widened it, if they did.
    std::optional<PredictedRange> range_of_doubts{};
    bool is_measured_once = false; // most of the compute time is what a single run has measured
    std::optional<NeighbourCosts> neighbours{};
    std::optional<SampleSize> sample{};

    [[nodiscard]] Instant predicted() const;
    [[nodiscard]] PredictedRange range() const {
        return replayed_range.value_or(PredictedRange::point(predicted()));
    }
    // From the doubts about the program's course alone, with the bursts taken for exact.
    [[nodiscard]] PredictedRange course_range() const { return range_of_doubts.value_or(range()); }
};

// Finds them in the accounts, and puts the most that they can cost in the range and in a caveat.
void add_live_stalls(Summary& summary);

// "2 ms to 200 ms", "at least 2 ms" or "unknown", with the times as `format` writes seconds.
std::string range_text(const PredictedRange& range, std::string (*format)(double) = format_seconds);

// [low, high] in seconds, with null for a side that has no bound.
nlohmann::ordered_json range_json(const PredictedRange& range);

// Whole lines, each starting with "vtime: ".
std::string summary_text(const Summary& summary);

// One of those lines. A run that is only recorded prints it too.
std::string real_pml_line(std::string_view name);

std::string summary_json(const Summary& summary);

} // namespace vtime
