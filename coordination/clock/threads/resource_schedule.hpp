// When a lock, or a rank's cores, are in use in virtual time.
//
// The host runs threads in another order than the modelled machine would: one may do all its work
// before the next starts. So a thread does not queue behind the last user, but takes the free time
// that earlier users have left, in pieces if need be.
#pragma once

#include "support/virtual_time.hpp"

#include <array>

namespace vtime {

// It never allocates, and starts as all zeros.
class ResourceSchedule {
public:
    // Returns when a use that is ready at `start` ends, if `capacity` users fit at once.
    Instant book(Instant start, Duration length, std::uint32_t capacity);

    // The first instant from `time` on with no user.
    [[nodiscard]] Instant first_idle(Instant time) const;

    // Only the latest uses are kept. Time before those seems free.
    [[nodiscard]] bool remembers(Instant time) const { return time >= forgotten_until_; }

    void clear() {
        size_ = 0;
        forgotten_until_ = {};
    }

private:
    struct Step {
        Instant from; // until the next; the last has no users
        std::uint32_t users = 0;
    };

    // Returns the place of the step that starts at `time`.
    std::size_t split_at(Instant time);

    std::size_t size_ = 0;
    Instant forgotten_until_;
    std::array<Step, 2048> steps_{};
};

} // namespace vtime
