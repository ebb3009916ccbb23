// A rank that may steer by its clock. A trace has the readings, but not what was done with them.
#pragma once

#include "replay/doubts/doubts.hpp"

namespace vtime::replaying {

// Many reads with no communication between them: a spin until some time.
//
// It may last as long as it did, or until the clock shows what it did; or it is work after all, and
// takes what its price says. If most of a rank's spins last a round time, it is the first.
class ClockSpins {
public:
    struct Spin {
        const event::Burst& burst;
        Instant start;
        Duration recorded; // its length then
        Duration priced;   // and now, as work
    };
    Duration length_of(const Spin& spin, Reading reading, const Doubts::At& doubt);

private:
    std::int64_t round_lead_ = 0; // round spins, less the others
};

// A loop that communicates, and reads the clock in each turn.
//
// Timers read it in pairs. So a loop is in doubt if its turns make the same calls and an odd number
// of reads. It may then last as long as it did, from its own start or from the rank's first read.
class ClockLoops {
public:
    void note_reads(const event::Burst& burst, Instant end);
    // `kind` tells calls apart. `doubt` has no bound without the readings.
    void note_call(std::uint64_t kind, bool has_readings, const Doubts::At& doubt);

    // Whether the clock was read between calls more often than at a start and an end.
    [[nodiscard]] bool is_read_often() const { return points_ > 3; }

private:
    // The reads between two calls.
    struct Point {
        Duration recorded{};
        Instant replayed;
    };

    void end_point(bool has_readings, const Doubts::At& doubt);
    void bound_loop(const Doubts::At& doubt);

    std::uint64_t calls_ = 0; // a hash of those since the previous point
    std::uint64_t reads_ = 0;
    std::uint64_t points_ = 0;
    Point first_;
    Point previous_;
    Point present_;

    std::uint64_t turn_ = 0; // the hash of the present loop's calls and reads
    int turns_ = 0;
    int other_turns_ = 0; // in a row
    Point loop_start_;

    // As told to the doubts: in all, and by the start of the present loop.
    Duration saved_{};
    Duration added_{};
    Duration saved_before_{};
    Duration added_before_{};
};

} // namespace vtime::replaying
