#include "platform_models/counter_model.hpp"

#include "support/input_error.hpp"
#include "support/spelling.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace vtime {
namespace {

// An event that counts lines read from memory, on some family of processors.
struct MemoryEvent {
    std::string_view name;
    ByteCount bytes;
    std::string_view flaw; // to follow its name in a sentence; empty if none is known
};

constexpr ByteCount usual_line = 64;
constexpr std::string_view misses_l2_prefetches = "misses what is prefetched into the L2 cache";
constexpr std::string_view misses_prefetches = "misses what is prefetched";

// From PAPI's papi_events.csv and libpfm4's tables. Only Intel's processors have the preset.
constexpr auto memory_events = std::to_array<MemoryEvent>({
    {"PAPI_L3_TCM", usual_line, {}},
    // Zen 4 and 5, Zen 3, and Zen 2.
    {"ANY_DATA_CACHE_FILLS_FROM_SYSTEM:DRAM_IO_NEAR:DRAM_IO_FAR", usual_line, misses_l2_prefetches},
    {"ANY_DATA_CACHE_FILLS_FROM_SYSTEM:MEM_IO_LCL:MEM_IO_RMT", usual_line, misses_l2_prefetches},
    {"DATA_CACHE_REFILLS_FROM_SYSTEM:LS_MABRESP_LCL_DRAM:LS_MABRESP_RMT_DRAM", usual_line,
     misses_prefetches},
    // POWER9 and POWER10.
    {"PM_DATA_FROM_MEMORY", 128, misses_prefetches},
    // Other Arm cores have an event of this name, but in them the L2 cache is not the last.
    {"arm_a64fx::L2D_CACHE_REFILL", 256, "counts some prefetched lines twice"},
    // Neoverse.
    {"LL_CACHE_MISS_RD", usual_line, "may count the misses of a cache that is not the last"},
    {"perf::PERF_COUNT_HW_CACHE_MISSES", usual_line,
     "may count the misses of a cache that is not the last"},
});

} // namespace

CounterModel::CounterModel(const CounterSpec& spec,
                           const std::function<bool(const std::string&)>& is_available) {
    if (spec.frequency) {
        event_named(spec.instruction_event).as_instruction =
            std::pico::den / (spec.frequency->hertz * spec.ipc);
    }
    if (spec.memory_bandwidth) {
        if (!spec.memory_event && is_available) {
            const auto* const found = std::ranges::find_if(memory_events, [&](const auto& event) {
                return is_available(std::string{event.name});
            });
            choice_ =
                static_cast<std::size_t>(found - memory_events.begin()) % memory_events.size();
        }
        const MemoryEvent& chosen = memory_events.at(choice_);
        event_named(spec.memory_event.value_or(std::string{chosen.name})).as_traffic =
            static_cast<double>(spec.memory_bytes.value_or(chosen.bytes)) * std::pico::den /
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

std::optional<std::string> CounterModel::caveat() const {
    const MemoryEvent& chosen = memory_events.at(choice_);
    if (chosen.flaw.empty()) {
        return {};
    }
    return fmt::format("Memory traffic was counted with {}, which {}. counters.memory_event names "
                       "another.",
                       chosen.name, chosen.flaw);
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
