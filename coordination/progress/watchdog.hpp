// Speaks up when a job seems stuck in a way that cannot be proved a deadlock.
#pragma once

#include "coordination/shm/segment.hpp"

namespace vtime {

class Driver;

class Watchdog {
public:
    explicit Watchdog(const Segment& segment)
        : segment_{segment}, failed_polls_(segment.ranks().size()) {}

    // To be called at each tick. Returns what to tell the user, if anything.
    std::optional<std::string> check(const Driver& driver);

private:
    // Counts ticks in a row, and is due at 5, 20, 80... so that a slow job is not flooded.
    class Patience {
    public:
        bool is_due(bool stuck);
        [[nodiscard]] int seconds() const { return stuck_for_; }

    private:
        int stuck_for_ = 0;
        int limit_ = 5;
    };

    std::optional<std::string> check_held_time(const Driver& driver);
    std::optional<std::string> check_polling(const Driver& driver);

    const Segment& segment_;
    std::optional<std::pair<Rank, Instant>> slowest_;
    Patience held_;
    std::vector<std::uint64_t> failed_polls_;
    std::uint64_t sends_ = 0;
    Patience polling_;
};

} // namespace vtime
