#include "analysis/diagnosis/diagnosis.hpp"

#include <algorithm>

namespace vtime {
namespace {

// POP takes an efficiency below this for a problem.
constexpr double acceptable_efficiency = 0.8;

std::optional<double> quotient(double dividend, double divisor) {
    return divisor > 0 ? std::optional{dividend / divisor} : std::nullopt;
}

} // namespace

void ActivityTimes::add(const ActivityTimes& other, double times) {
    for (std::size_t activity = 0; activity < picoseconds_.size(); ++activity) {
        picoseconds_[activity] += times * other.picoseconds_[activity];
    }
}

void ActivityTimes::divide(std::size_t count) {
    for (double& time : picoseconds_) {
        time /= static_cast<double>(count);
    }
}

void Diagnosis::take_mean() {
    mean = {};
    for (const ActivityTimes& rank : ranks) {
        mean.add(rank);
    }
    mean.divide(ranks.size());
}

Rank Diagnosis::rank_with_most(Activity activity) const {
    const auto most = std::max_element(ranks.begin(), ranks.end(), [&](auto& one, auto& other) {
        return one.seconds(activity) < other.seconds(activity);
    });
    return id_at<Rank>(static_cast<std::size_t>(most - ranks.begin()));
}

Efficiencies Diagnosis::efficiencies() const {
    const double time = to_seconds(critical_path.end());
    const double usual = mean.seconds(Activity::compute);
    const double longest =
        ranks[index_of(rank_with_most(Activity::compute))].seconds(Activity::compute);
    Efficiencies result;
    result.parallel = quotient(usual, time);
    result.load_balance = quotient(usual, longest);
    result.communication = quotient(longest, time);
    if (ideal && ideal->range.is_within(noticeable_share, critical_path.end())) {
        if (ideal->longest_compute > Duration{}) {
            result.serialisation =
                quotient(to_seconds(ideal->longest_compute), to_seconds(ideal->end));
        }
        result.transfer = quotient(to_seconds(ideal->end), time);
    }
    return result;
}

Bottleneck Diagnosis::bottleneck_of_figures() const {
    if (critical_path.end() == Instant{}) {
        return Bottleneck::none;
    }
    // POP's three factors, with the path's compute in place of a replay on the ideal network.
    const double longest =
        ranks[index_of(rank_with_most(Activity::compute))].seconds(Activity::compute);
    const double balance = efficiencies().load_balance.value_or(1);
    const double turns =
        quotient(longest, to_seconds(critical_path.part(Cost::compute))).value_or(1);
    const double transfer = critical_path.share(Cost::compute);
    // Where the path hardly computes, it matters little how evenly.
    if (transfer < std::max(0.5, std::min({balance, turns, acceptable_efficiency}))) {
        constexpr std::array by_cost{Bottleneck::compute, Bottleneck::latency,
                                     Bottleneck::bandwidth, Bottleneck::contention,
                                     Bottleneck::overhead};
        return by_cost.at(index_of(critical_path.largest_network_cost({})));
    }
    if (std::min(balance, turns) >= acceptable_efficiency) {
        return Bottleneck::compute;
    }
    return balance <= turns ? Bottleneck::imbalance : Bottleneck::serialisation;
}

} // namespace vtime
