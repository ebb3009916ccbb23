#include "platform_models/counter_model.hpp"

#include "support/input_error.hpp"
#include "support/spelling.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace vtime {

CounterModel::CounterModel(const CounterSpec& spec) {
    if (spec.frequency) {
        event_named(spec.instruction_event).as_instruction =
            std::pico::den / (spec.frequency->hertz * spec.ipc);
    }
    if (spec.memory_bandwidth) {
        event_named(spec.memory_event).as_traffic = static_cast<double>(spec.memory_bytes) *
                                                    std::pico::den /
                                                    spec.memory_bandwidth->bytes_per_second;
    }
    for (const auto& [name, cost] : spec.costs) {
        event_named(name).further = static_cast<double>(cost.count());
    }
    if (count_ == 0) {
        throw InputError{fmt::format("compute=counters needs the platform's coefficients: set "
                                     "counters.frequency and counters.ipc, to count {}, or give "
                                     "events a time in [counters.cost]",
                                     spec.instruction_event)};
    }
}

CounterModel::Event& CounterModel::event_named(const std::string& name) {
    auto* const end = events_.begin() + count_;
    auto* const event = std::find_if(events_.begin(), end,
                                     [&](const Event& known) { return name == known.name.data(); });
    if (event == end) {
        if (count_ == most_events || name.size() >= event->name.size()) {
            throw InputError{
                fmt::format("event {}: at most {} events can be counted, with names of "
                            "up to 127 bytes",
                            in_quotes(name), most_events)};
        }
        name.copy(event->name.data(), name.size());
        ++count_;
    }
    return *event;
}

std::vector<std::string> CounterModel::events() const {
    std::vector<std::string> names;
    for (const Event& event : std::span{events_.data(), count_}) {
        names.emplace_back(event.name.data());
    }
    return names;
}

Duration CounterModel::time_for(std::span<const long long> counts) const {
    Event sum;
    for (std::size_t i = 0; i < count_; ++i) {
        const auto count = static_cast<double>(counts[i]);
        sum.as_instruction += count * events_.at(i).as_instruction;
        sum.as_traffic += count * events_.at(i).as_traffic;
        sum.further += count * events_.at(i).further;
    }
    return from_picoseconds(std::max(sum.as_instruction, sum.as_traffic) + sum.further);
}

} // namespace vtime
