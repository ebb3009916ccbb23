#include "replay/prices.hpp"

#include "support/input_error.hpp"

#include <fmt/ranges.h>

namespace vtime::replaying {

BurstPrices::BurstPrices(const TraceInfo& trace, const ReplayPlan& plan)
    : compute_{plan.compute}, flops_{plan.platform.node.flops} {
    if ((compute_ == ComputeModel::time && trace.compute == ComputeModel::off) ||
        (compute_ == ComputeModel::counters && trace.compute != ComputeModel::counters)) {
        throw InputError{fmt::format("compute = {} needs a trace that was recorded with it, and "
                                     "this one has compute = {}",
                                     name_of(compute_), name_of(trace.compute))};
    }
    if (compute_ != ComputeModel::counters) {
        return;
    }
    if (!plan.platform.node.slowdowns.empty()) {
        throw InputError{"node.slowdown would have no effect with compute=counters"};
    }
    counters_ = CounterModel{plan.platform.counters, [&trace](const std::string& event) {
                                 return std::ranges::count(trace.counter_events, event) > 0;
                             }};
    for (const std::string& name : counters_.events()) {
        const auto found = std::ranges::find(trace.counter_events, name);
        if (found == trace.counter_events.end()) {
            throw InputError{
                fmt::format("the platform prices {}, which the trace did not count; it has {}",
                            name, fmt::join(trace.counter_events, ", "))};
        }
        places_.push_back(static_cast<std::size_t>(found - trace.counter_events.begin()));
    }
}

BurstPrices::Price BurstPrices::of(const event::Burst& burst, Speedups speedups) const {
    const auto sum = [&burst](Duration work, Duration sleep) {
        return Price{after(after(Instant{burst.added}, work), sleep).time_since_epoch(), sleep};
    };
    if (compute_ == ComputeModel::off) {
        return sum(from_picoseconds(static_cast<double>(burst.clock_reads) *
                                    static_cast<double>(Timeline::clock_read_cost.count())),
                   {});
    }
    if (compute_ == ComputeModel::counters) {
        return sum(counted(burst), burst.sleep);
    }
    if (burst.flops == 0 && speedups.recorded == speedups.modelled) {
        return sum(burst.cpu, burst.sleep);
    }
    const double picoseconds = static_cast<double>(burst.cpu.count()) * speedups.recorded +
                               burst.flops * std::pico::den / flops_.per_second;
    return sum(from_picoseconds(picoseconds / speedups.modelled), burst.sleep);
}

Duration BurstPrices::counted(const event::Burst& burst) const {
    std::array<long long, CounterModel::most_events> counts{};
    for (std::size_t event = 0; event < places_.size(); ++event) {
        counts.at(event) = places_[event] < burst.counts.size() ? burst.counts[places_[event]] : 0;
    }
    return std::clamp(counters_.time_for(counts) + burst.beyond_counts, Duration{}, longest_run);
}

} // namespace vtime::replaying
