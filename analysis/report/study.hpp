// All that the report says about one trace on one platform.
#pragma once

#include "analysis/report/path_trail.hpp"
#include "analysis/report/pictures.hpp"
#include "analysis/sweep/what_if.hpp"

#include <complex>

namespace vtime {

struct NetworkMap {
    std::vector<std::complex<double>> points; // by vertex; none if the network is too large
    std::vector<std::string> names;
    std::vector<Cable> cables;
    Outline outline;
};

struct Study {
    std::string name; // tells it from the others
    const ReplayPlan* plan = nullptr;
    Outcome outcome;
    Diagnosis diagnosis;
    Pictures pictures;
    NetworkMap map;
    Duration longest_latency{};              // between two of the job's nodes
    std::vector<Curve> curves;               // by Axis
    std::map<std::size_t, Timing> scaling{}; // by ranks; empty unless the trace is extrapolated
    std::vector<Stay> trail{};               // of the critical path

    [[nodiscard]] double seconds() const { return to_seconds(diagnosis.critical_path.end()); }
};

// `plans` must outlive the result. Throws InputError.
std::vector<Study> make_studies(const Trace& trace, std::span<const ReplayPlan> plans,
                                const Workers& workers);

// "50 ms", or "50 ms (48 ms to 55 ms)".
std::string time_with_range(const Study& study);

// The verdict, but "compute, then latency" if compute takes more of the path than its cause does.
std::string limit_of(const Diagnosis& diagnosis);

// The answer, in plain words.
struct Conclusion {
    std::string headline;
    std::vector<std::string> sentences;
};

Conclusion conclusion_of(const Study& study);

} // namespace vtime
