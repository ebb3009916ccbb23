// From counts of events to time on the target. Plain data.
#pragma once

#include "platform_models/platform.hpp"

#include <array>
#include <functional>
#include <span>
#include <vector>

namespace vtime {

// The time is the larger of the instructions' and the memory traffic's, plus the further costs.
class CounterModel {
public:
    static constexpr std::size_t most_events = 8;

    CounterModel() = default;
    // If `spec` needs a memory event and names none, the first known one that `is_available` is
    // used, or else the very first. Throws InputError if it gives nothing to count, or too much.
    explicit CounterModel(const CounterSpec& spec,
                          const std::function<bool(const std::string&)>& is_available = {});

    // No event twice.
    [[nodiscard]] std::vector<std::string> events() const;

    // What the user should know of the memory event, if that was chosen and not named.
    [[nodiscard]] std::optional<std::string> caveat() const;

    // `counts` is in the order of events().
    [[nodiscard]] Duration time_for(std::span<const long long> counts) const;

private:
    // Picoseconds for each count.
    struct Event {
        std::array<char, 128> name{};
        double as_instruction = 0;
        double as_traffic = 0;
        double further = 0;
    };

    Event& event_named(const std::string& name);

    std::array<Event, most_events> events_{};
    std::size_t count_ = 0;
    std::size_t choice_ = 0; // among the known memory events
};

} // namespace vtime
