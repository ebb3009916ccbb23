// The MPI calls that a thread's time follows from, so that a replay can move it with them.
#pragma once

#include "support/identifiers.hpp"
#include "support/virtual_time.hpp"

#include <array>
#include <span>

namespace vtime {

// The end of a call.
struct Origin {
    ThreadNumber thread{};
    std::uint32_t events : 31 = 0; // that the thread had recorded by then
    bool spins : 1 = false;        // it has only polled since, which is no work
    // Its time, plus all waiting for others since. The rest, up to the present, is work.
    Instant base;
};

// It never allocates. The first is the one that has decided the time.
class Origins {
public:
    Origins() = default;
    explicit Origins(const Origin& only) : count_{1} { all_.front() = only; }

    [[nodiscard]] std::span<const Origin> all() const { return std::span{all_}.first(count_); }
    // Whether some had no room.
    [[nodiscard]] bool is_incomplete() const { return is_incomplete_; }

    // A thread at `own_time` waits for one at `other_time`, or the other way round.
    void join(Instant own_time, const Origins& other, Instant other_time) {
        if (other.count_ > 0) {
            join_some(own_time, other, other_time);
        }
    }

private:
    void join_some(Instant own_time, const Origins& other, Instant other_time);
    void add(const Origin& origin);

    std::uint32_t count_ = 0;
    bool is_incomplete_ = false;
    std::array<Origin, 32> all_{};
};

} // namespace vtime
