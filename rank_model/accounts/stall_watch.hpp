// Finds the bursts of one rank that may hold a stall of the host, such as a virtual CPU that was
// taken away. Live runs and replays both use it. docs/repeats.md has the rule.
//
// A *place* in the program is known by the calls around a burst. A burst is suspect if it is far
// longer than nearly all other visits to its place. One run cannot prove more than that.
#pragma once

#include "support/identifiers.hpp"
#include "support/virtual_time.hpp"

#include <tsl/robin_map.h>

#include <array>
#include <memory>
#include <utility>
#include <vector>

namespace vtime {

struct SuspectBurst {
    Duration length{};        // on the CPU
    Duration usual{};         // the mean of its place's other visits
    std::uint64_t number = 0; // among the rank's bursts, from 0
    // These two say when it was, in terms that hold for all ranks and on any platform.
    double progress = 0;           // from 0 to 1
    std::uint64_t collectives = 0; // before it; zero if the rank has too few to go by

    [[nodiscard]] Duration excess() const { return length - usual; }
};

class StallWatch {
public:
    static constexpr std::size_t most_suspects = 16;

    StallWatch() { places_.max_load_factor(0.85F); } // a replay may have a million of these

    // `call` is any number that tells the rank's calls apart.
    void note_call(std::uint64_t call) { calls_ = IdHash{}(calls_ + call + 1); }

    // `collectives` counts the rank's so far. A burst that other runs have confirmed is no suspect.
    void note_burst(Duration on_cpu, std::uint64_t collectives, bool is_confirmed = false) {
        constexpr unsigned bits_of_a_gap = 16;
        gaps_ = gaps_ << bits_of_a_gap | std::exchange(calls_, 0) % (1U << bits_of_a_gap);
        if (last_.length != Duration{}) {
            book_last_burst();
        }
        last_ = {on_cpu, bursts_++, collectives, is_confirmed};
    }

    // Those with the largest excess, which comes first.
    [[nodiscard]] std::vector<SuspectBurst> suspects() const;

private:
    struct Visit {
        Duration length{};
        std::uint64_t number = 0;
        std::uint64_t collectives = 0;
        bool is_programs_own = false;
    };
    using LongVisits = std::array<Visit, 8>; // the longest first
    struct Place {
        std::uint64_t visits = 0;
        Duration total{};
        std::unique_ptr<LongVisits> longest{}; // most places have only short bursts
    };

    void book_last_burst();
    Place* add_place();
    void keep_last_burst(Place& place) const;
    void add_suspects(const Place& place, std::vector<SuspectBurst>& suspects) const;

    std::uint64_t calls_ = 0; // since the last burst
    std::uint64_t gaps_ = 0;  // the same for the four latest gaps between bursts
    std::uint64_t bursts_ = 0;
    Visit last_;
    tsl::robin_map<std::uint64_t, Place, IdHash> places_; // by those gaps
    bool is_full_ = false;
};

} // namespace vtime
