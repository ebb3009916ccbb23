// The part of a trace that --region names.
#pragma once

#include "traces/transform/call_reader.hpp"

namespace vtime::changing {

class Region {
public:
    // Empty is the whole trace. Throws InputError.
    Region(const std::string& text, const Trace& trace);

    // Follows one rank's events.
    class Gate {
    public:
        Gate(const Region& region, Rank rank);

        // Each event in turn. Null if it is left out. The result lasts until the next call.
        const Event* pass(const Event& event, const CallReader& reader);
        [[nodiscard]] bool is_inside() const { return is_inside_; }
        [[nodiscard]] std::uint64_t entries() const { return entries_; }

    private:
        void follow(const Event& event, const CallReader& reader);
        const Event* pass_wait(const event::Wait& wait);

        const Region& region_;
        std::pair<std::uint64_t, std::uint64_t> calls_{}; // the first and the last, of a span
        std::uint64_t call_ = 0;
        bool is_inside_;
        std::uint64_t entries_ = 0;
        // Those that were started inside.
        std::set<Slot> slots_;
        std::set<BackgroundId> background_ops_;
        std::vector<Slot> awaited_slots_;
        std::vector<BackgroundId> awaited_ops_;
        Event wait_;
    };

private:
    enum class Kind : std::uint8_t { whole, category, pcontrol, span };

    Kind kind_ = Kind::whole;
    std::string category_;
    std::vector<std::pair<std::uint64_t, std::uint64_t>> spans_; // of each rank's calls, from 1
};

} // namespace vtime::changing
