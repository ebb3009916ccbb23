// Timing rule 2 for recorded bursts.
#pragma once

#include "platform_models/counter_model.hpp"
#include "replay/replay.hpp"

namespace vtime::replaying {

struct Speedups {
    double recorded = 1;
    double modelled = 1;
};

class BurstPrices {
public:
    // Throws InputError if the trace lacks what the plan's compute model needs.
    BurstPrices(const TraceInfo& trace, const ReplayPlan& plan);

    struct Price {
        Duration length; // with the sleep
        Duration sleep;
    };
    [[nodiscard]] Price of(const event::Burst& burst, Speedups speedups) const;

private:
    [[nodiscard]] Duration counted(const event::Burst& burst) const;

    ComputeModel compute_;
    FlopRate flops_;
    CounterModel counters_;
    std::vector<std::size_t> places_; // of the model's events, among the trace's
};

} // namespace vtime::replaying
