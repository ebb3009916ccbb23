#include "coordination/clock/counter_meter.hpp"

#include "coordination/progress/background_thread.hpp"

namespace vtime {

CounterMeter::CounterMeter(const CounterModel& model, RankSlot& slot)
    : model_{model}, slot_{slot}, counters_{model.events()}, sampler_{start_background_thread(
                                                                 "vtime-counters",
                                                                 [this] { serve_driver(); })} {}

CounterMeter::~CounterMeter() {
    stopping_.store(true);
    slot_.sampler_bell.ring();
    sampler_.join();
}

void CounterMeter::start() {
    const std::lock_guard lock{mutex_};
    counters_.read(at_start_);
}

Duration CounterMeter::stop(Counts& totals) {
    const std::lock_guard lock{mutex_};
    const Counts counts = counts_since_start();
    for (std::size_t event = 0; event < counts.size(); ++event) {
        at_start_.at(event) += counts.at(event);
        totals.at(event) += counts.at(event);
        slot_.meter.event_counted.at(event) |= counts.at(event) != 0;
    }
    return model_.time_for(counts);
}

CounterMeter::Counts CounterMeter::counts_since_start() const {
    Counts counts{};
    counters_.read(counts);
    std::transform(counts.begin(), counts.end(), at_start_.begin(), counts.begin(), std::minus{});
    return counts;
}

void CounterMeter::serve_driver() {
    while (!stopping_.load()) {
        slot_.sampler_bell.sleep(std::chrono::hours{1});
        if (const LiveClock::Reading reading = slot_.clock.read();
            reading.burst && !reading.burst->is_io) {
            const std::lock_guard lock{mutex_};
            const Duration so_far = model_.time_for(counts_since_start());
            static_cast<void>(slot_.clock.raise(reading, after(reading.burst->origin, so_far)));
        }
    }
}

} // namespace vtime
