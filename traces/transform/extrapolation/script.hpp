// A recorded rank's events in memory, without the messages of collectives that are made anew. All
// the ranks that copy it read the same bytes.
#pragma once

#include "traces/format/decoder.hpp"
#include "traces/format/encoder.hpp"
#include "traces/transform/extrapolation/tree_collective.hpp"

#include <map>

namespace vtime::extrapolating {

struct ScriptedBackground {
    std::optional<TreeCollective> tree;
    std::vector<BackgroundStep> steps;  // after the tree, or all of a neighbourhood collective
    std::shared_ptr<const void> memory; // of the steps' lists
};

struct Script {
    format::Bytes events;
    std::map<BackgroundId, ScriptedBackground> background_ops;
    double cpu_speedup = 1;

    void add(const Event& event) {
        format::Encoder encoder{events, events, format::newest_version};
        std::visit([&encoder](const auto& each) { encoder.add_event(each); }, event);
    }
};

class ScriptReader {
public:
    // `script` must outlive it.
    explicit ScriptReader(const Script& script) : script_{script}, rest_{script.events.view()} {}

    // To the event that starts after so many bytes.
    void go_to(std::size_t bytes) { rest_ = format::Cursor{script_.events.view().substr(bytes)}; }

    // Lasts until the next call, and the caller may change it. Null after the Finish.
    Event* next() {
        if (rest_.left() == 0) {
            return nullptr;
        }
        memory_.release();
        format::Decoder{rest_, rest_, memory_, format::newest_version}.read_event(event_);
        return &event_;
    }

    // For lists that last as long as the event.
    template <class Item> std::span<Item> list_of(std::size_t size) {
        Item* const first = std::pmr::polymorphic_allocator<Item>{&memory_}.allocate(size);
        std::uninitialized_value_construct_n(first, size);
        return {first, size};
    }

    [[nodiscard]] std::size_t bytes_left() const { return rest_.left(); }

private:
    const Script& script_;
    format::Cursor rest_;
    Event event_;
    alignas(std::max_align_t) std::array<std::byte, 64> first_memory_{};
    std::pmr::monotonic_buffer_resource memory_{first_memory_.data(), first_memory_.size()};
};

// The bursts between two of these are a gap.
inline bool ends_gap(const Event& event) {
    return is_one_of<event::Send, event::Receive, event::Probe, event::Wait, event::Collective,
                     event::EndCollective, event::Finish>(event);
}

// Tells the kinds of event apart, and collectives by their operation.
inline std::uint8_t call_kind_of(const Event& event) {
    const auto* const collective = std::get_if<event::Collective>(&event);
    return collective == nullptr
               ? event.index()
               : std::variant_size_v<Event> + index_of(collective->call.operation);
}

constexpr bool has_listed_alltoall(Operation operation) {
    return operation == Operation::alltoallv || operation == Operation::alltoallw;
}

constexpr bool has_root(Operation operation) {
    using enum Operation;
    return operation == bcast || operation == reduce || operation == gather ||
           operation == gatherv || operation == scatter || operation == scatterv;
}

} // namespace vtime::extrapolating
