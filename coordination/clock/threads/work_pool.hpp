// Work that goes to whichever thread is free: tasks, and the chunks of a dynamic or guided loop.
//
// On too few cores, the threads that happen to run take all of it. So it is taken off their clocks,
// and dealt out again in virtual time: each piece, in the order in which the runtime gave them out,
// goes to the thread that is free first.
#pragma once

#include "support/virtual_time.hpp"

#include <span>
#include <vector>

namespace vtime {

class WorkPool {
public:
    struct Piece {
        std::uint64_t order = 0;
        Instant ready;
        Duration length{};
    };

    void add(const Piece& piece);

    // Empties the pool, and moves on `free_at`, which has a time for each thread. Returns when the
    // last piece ends, or zero if there was none.
    Instant deal(std::span<Instant> free_at);

private:
    std::vector<Piece> pieces_;
    Piece rest_; // the sum of the short pieces for which there was no room
};

} // namespace vtime
