#include "analysis/sweep/what_if.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace vtime {
namespace {

constexpr double largest_factor = 1e6;
constexpr double largest_step = 16;
constexpr double search_precision = 1.01;

void multiply_latencies(Platform& platform, double factor) {
    // A latency must stay positive.
    const auto scale = [factor](Duration& latency) {
        latency = std::max(multiplied_by(latency, factor), std::min(latency, Duration{1}));
    };
    NetworkSpec& network = platform.network;
    scale(network.latency);
    scale(platform.node.nic_latency);
    scale(platform.mpi.offload_latency);
    SizeCurve<Duration>& by_size = platform.mpi.protocol_latency.by_size;
    for (auto [bytes, latency] : by_size) {
        scale(latency);
        by_size.insert_or_assign(bytes, latency);
    }
    std::vector optional{&network.backbone_latency, &network.switch_latency,
                         &network.global_latency};
    for (GraphSpec::Link& link :
         network.links ? network.links->links : std::span<GraphSpec::Link>{}) {
        optional.push_back(&link.latency);
    }
    for (std::optional<Duration>* latency : optional) {
        if (*latency) {
            scale(**latency);
        }
    }
    for (auto& [name, latency] : platform.link.latencies) {
        scale(latency);
    }
}

void divide_bandwidths(Platform& platform, double factor) {
    NetworkSpec& network = platform.network;
    network.bandwidth.bytes_per_second /= factor;
    std::vector optional{&network.backbone_bandwidth, &network.switch_bandwidth,
                         &network.global_bandwidth, &platform.nic.flow_bandwidth};
    for (GraphSpec::Link& link :
         network.links ? network.links->links : std::span<GraphSpec::Link>{}) {
        optional.push_back(&link.bandwidth);
    }
    for (std::optional<Bandwidth>* bandwidth : optional) {
        if (*bandwidth) {
            (*bandwidth)->bytes_per_second /= factor;
        }
    }
    for (auto& [name, bandwidth] : platform.link.bandwidths) {
        bandwidth.bytes_per_second /= factor;
    }
}

// The summary will not do: it leaves out what MPI_Pcontrol excludes.
class ComputeTotals final : public ReplayObserver {
public:
    void start(const Fabric& /*fabric*/, std::size_t ranks) override { totals_.resize(ranks); }
    void spent(Rank rank, const Span& span) override {
        if (span.kind == Span::Kind::compute) {
            totals_[index_of(rank)] += span.end - span.start;
        }
    }
    void add_untimed(const UntimedSteps& untimed) override {
        std::ranges::transform(totals_, untimed.compute, totals_.begin(), std::plus{});
    }
    [[nodiscard]] bool follows_calls() const override { return false; }
    [[nodiscard]] bool accepts_late_receives() const override { return true; }
    [[nodiscard]] Duration longest() const {
        return *std::max_element(totals_.begin(), totals_.end());
    }

private:
    std::vector<Duration> totals_;
};

double allowed_seconds(const Curve& curve, double percent) {
    return to_seconds(curve.points.at(1).time) * (1 + percent / 100);
}

// Time is close to a straight line in the factor, so the line through two points nearly hits the
// limit. Where the curve has a knee it would creep, so some rounds bisect.
std::optional<double> next_factor(const Curve& curve, double percent, bool bisects) {
    const Timing& base = curve.points.at(1);
    if (!curve.uses_links || !settles_change(base, base, percent / 100)) {
        return std::nullopt;
    }
    const Curve::Limit low = curve.limit(percent);
    const auto other = low.is_found ? curve.points.upper_bound(low.factor) : curve.points.find(1);
    const double slope =
        (to_seconds(other->second.time) - to_seconds(low.time)) / (other->first - low.factor);
    const double on_line =
        low.factor + (allowed_seconds(curve, percent) - to_seconds(low.time)) / slope;
    const double least = low.factor * (1 + 0.9 * (search_precision - 1));
    if (!low.is_found) {
        if (low.factor >= largest_factor) {
            return std::nullopt;
        }
        const double most = std::min(low.factor * largest_step, largest_factor);
        return slope > 0 ? std::min(std::max(on_line, 2 * low.factor), most) : most;
    }
    if (other->first <= low.factor * search_precision) {
        return std::nullopt;
    }
    if (bisects) {
        return std::sqrt(low.factor * other->first);
    }
    return std::max(least, 0.999 * on_line);
}

using Trials = std::set<std::pair<Curve*, double>>;

void run_trials(const Trace& trace, const Trials& trials, std::string_view stage,
                const Workers& workers) {
    const std::vector<Trials::value_type> list{trials.begin(), trials.end()};
    const std::vector<Outcome> outcomes =
        replay_each(trace, list.size(), stage, workers, [&list](std::size_t index) {
            const auto [curve, factor] = list[index];
            ReplayPlan plan = *curve->plan;
            plan.platform = slowed(plan.platform, curve->axis, factor);
            plan.is_on_recorded_platform = false;
            return plan;
        });
    for (std::size_t index = 0; index < list.size(); ++index) {
        list[index].first->points[list[index].second] = outcomes[index].timing;
        add_caveats(list[index].first->caveats, outcomes[index].caveats);
    }
}

} // namespace

std::vector<Outcome> replay_each(const Trace& trace, std::size_t count, std::string_view stage,
                                 const Workers& workers,
                                 const std::function<ReplayPlan(std::size_t)>& plan_of) {
    std::vector<Outcome> outcomes(count);
    workers.share(
        count, stage,
        [&](std::size_t index, const PartDone& progress) {
            return pack(outcome_of(replay(trace, plan_of(index), nullptr, progress)));
        },
        [&](std::size_t index, std::string_view result) { unpack(result, outcomes[index]); });
    return outcomes;
}

Platform slowed(Platform platform, Axis axis, double factor) {
    (axis == Axis::latency ? multiply_latencies : divide_bandwidths)(platform, factor);
    return platform;
}

IdealRun replay_on_ideal_network(const Trace& trace, ReplayPlan plan, const PartDone& progress) {
    constexpr Duration least{1};
    constexpr Bandwidth most{1e21};
    Platform& platform = plan.platform;
    NetworkSpec star;
    star.bandwidth = most;
    star.latency = least;
    star.nodes = platform.network.nodes;
    // Placement and slow nodes may name any node of the real machine.
    if (!star.nodes && !platform.node.slowdowns.empty()) {
        star.nodes = Fabric{platform, trace.info().ranks}.topology().outline().nodes();
    }
    platform.network = star;
    platform.link = {};
    platform.nic = {};
    platform.node.latency = least;
    platform.node.bandwidth = most;
    platform.node.nic_latency = {};
    platform.node.latency_within = {};
    platform.node.bandwidth_within = {};
    platform.node.copy_bandwidth = platform.node.cached_copy_bandwidth = {};
    platform.mpi.send_overhead = platform.mpi.recv_overhead = platform.mpi.protocol_latency = {};
    platform.mpi.local_overhead = {};
    platform.mpi.shared = {};
    platform.mpi.offload_latency = {};
    plan.neighbours = {};
    ComputeTotals compute;
    plan.is_on_recorded_platform = false;
    const Summary summary = replay(trace, plan, &compute, progress);
    return {summary.predicted(), compute.longest(), summary.course_range()};
}

bool settles_change(const Timing& base, const Timing& other, double share) {
    return (base.range.is_within(share, base.time) && other.range.is_within(share, base.time)) ||
           gap_between(base, other).width() <= share / 2;
}

Curve::Limit Curve::limit(double percent) const {
    const double allowed = allowed_seconds(*this, percent);
    const auto beyond = std::find_if(points.upper_bound(1), points.end(), [&](const auto& each) {
        return to_seconds(each.second.time) > allowed;
    });
    const Timing& base = points.at(1);
    const auto is_settled = [&](const Timing& point) {
        return settles_change(base, point, percent / 100);
    };
    const auto& [factor, last] = *std::prev(beyond);
    // Past the limit, it is enough that no reading is within the tolerance.
    const bool is_passed = beyond == points.end() || is_settled(beyond->second) ||
                           gap_between(base, beyond->second).low > 1 + percent / 100;
    return {factor, last.time, beyond != points.end(), is_settled(last) && is_passed};
}

void add_caveats(std::vector<std::string>& caveats, const std::vector<std::string>& more) {
    for (const std::string& caveat : more) {
        const std::string_view opening = std::string_view{caveat}.substr(0, caveat.find(". "));
        if (std::ranges::none_of(caveats,
                                 [&](const auto& known) { return known.starts_with(opening); })) {
            caveats.push_back(caveat);
        }
    }
}

void add_points(const Trace& trace, std::span<Curve> curves, std::span<const double> factors,
                const Workers& workers) {
    Trials trials;
    for (Curve& curve : curves) {
        for (const double factor : factors) {
            trials.emplace(&curve, factor);
        }
    }
    run_trials(trace, trials, "curves", workers);
}

void search_limits(const Trace& trace, std::span<Curve> curves, std::span<const double> percents,
                   const Workers& workers) {
    for (int round = 1;; ++round) {
        Trials trials;
        for (Curve& curve : curves) {
            for (const double percent : percents) {
                if (const auto factor = next_factor(curve, percent, round > 3 && round % 3 == 1)) {
                    trials.emplace(&curve, *factor);
                }
            }
        }
        if (trials.empty()) {
            return;
        }
        run_trials(trace, trials, fmt::format("search, round {}", round), workers);
    }
}

} // namespace vtime
