// The same trace on a slower, a faster or a perfect network.
#pragma once

#include "analysis/diagnosis/diagnosis.hpp"
#include "analysis/sweep/standings.hpp"
#include "analysis/sweep/workers.hpp"

namespace vtime {

enum class Axis : std::uint8_t { latency, bandwidth };

inline constexpr auto axis_names = std::to_array<std::string_view>({"latency", "bandwidth"});
inline constexpr std::array usual_tolerances{1.0, 2.0, 5.0}; // in percent

std::vector<Outcome> replay_each(const Trace& trace, std::size_t count, std::string_view stage,
                                 const Workers& workers,
                                 const std::function<ReplayPlan(std::size_t)>& plan_of);

// With every latency between nodes multiplied by `factor`, or every bandwidth divided by it.
Platform slowed(Platform platform, Axis axis, double factor);

// Messages cost nothing, within a node too, but still follow their protocols.
IdealRun replay_on_ideal_network(const Trace& trace, ReplayPlan plan, const PartDone& progress);

// Whether the trace tells the change from `base` to `other` to within `share` of the time. Wide
// ranges still do, if the change is about the same in every reading.
bool settles_change(const Timing& base, const Timing& other, double share);

// The run's time against the factor by which its network is slowed.
struct Curve {
    const ReplayPlan* plan = nullptr;
    Axis axis{};
    std::map<double, Timing> points; // holds the factor 1 from the start
    bool uses_links = true; // if no message leaves its node, there is nothing to search for
    std::vector<std::string> caveats{};

    struct Limit {
        double factor = 1; // the highest that was tried and is within the tolerance
        Instant time;
        bool is_found = false;    // if not, no factor that was tried exceeds the tolerance
        bool is_supported = true; // if not, the readings differ by too much of the tolerance
    };
    [[nodiscard]] Limit limit(double percent) const;
};

// Those of `more` that are new in their first sentence.
void add_caveats(std::vector<std::string>& caveats, const std::vector<std::string>& more);

void add_points(const Trace& trace, std::span<Curve> curves, std::span<const double> factors,
                const Workers& workers);

// Adds points until each limit is known to 1% of its factor, or lies beyond a million. A slower
// network is taken never to shorten the run.
void search_limits(const Trace& trace, std::span<Curve> curves, std::span<const double> percents,
                   const Workers& workers);

} // namespace vtime
