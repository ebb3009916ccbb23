// One trace on many platforms.
#pragma once

#include "analysis/assumptions/leads.hpp"
#include "analysis/sweep/what_if.hpp"

namespace vtime {

// Stands for the size of an extrapolated trace, in place of a platform's key.
inline constexpr std::string_view ranks_key = "ranks";

// A key, and the values that it takes.
struct Variation {
    std::string key;
    std::vector<std::string> values;
};

// From "KEY=A,B,C". Throws InputError, also for an unknown or a repeated key.
std::vector<Variation> parse_variations(std::span<const std::string> texts);

// A value of each variation. The last changes fastest.
std::vector<std::vector<std::string>> combinations_of(std::span<const Variation> variations);

// What a search has found for one tolerance.
struct Tolerance {
    Axis axis{};
    double percent = 0;
    Curve::Limit limit;
    // The slowed platform's network.latency in seconds, or network.bandwidth in bytes a second.
    double value = 0;
    bool uses_links = true;
};

Tolerance tolerance_of(const Curve& curve, double percent);

struct SweepPoint {
    std::string platform; // tells it from the others
    std::vector<std::string> values;
    ReplayPlan plan;

    Path critical_path{}; // ends at the predicted time
    PredictedRange range{};
    std::size_t nodes = 0;
    Bottleneck bottleneck{};
    bool is_whole = true;
    std::vector<std::string> caveats{};
    std::vector<Tolerance> tolerances{};
};

// With more, assumptions are varied only on request.
inline constexpr std::size_t most_combinations_tested = 16;

struct Sweep {
    std::vector<Variation> variations;
    std::size_t platforms = 1;
    std::vector<SweepPoint> points{}; // platform by platform
    std::vector<Axis> searches{};
    std::vector<double> percents{};
    // Platforms are compared for each combination of values. The points of a single one are
    // compared with each other.
    bool varies_assumptions = false;
    Comparison comparison{}; // of the points

    // Fills in the points and the comparison. First throws InputError if a platform cannot hold the
    // trace's ranks. `replayed` gets each point once it has its time, from any thread.
    void run(
        const Trace& trace, const Workers& workers,
        const std::function<void(const SweepPoint&)>& replayed = [](const SweepPoint&) {});

    // Each once.
    [[nodiscard]] std::vector<std::string> caveats() const;
};

// Their platforms' names, numbered where they are the same.
std::vector<std::string> distinct_names(std::span<const ReplayPlan> plans);

} // namespace vtime
