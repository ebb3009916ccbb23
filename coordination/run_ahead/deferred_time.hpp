// Running ahead: a rank may leave a wait as soon as it has its messages, before the engine has said
// when that wait ends.
//
// The rank then counts the wait as if the messages had been there already. The waiting that it
// misses in this way is its *deferred time*. Every time that it posts or publishes is
// *provisional*: without the deferred time, which the progress engine adds. That takes no post that
// follows a wait until the engine has ended the wait, so the engine sees what it would if the rank
// had stayed.
#pragma once

#include "coordination/shm/ring.hpp"
#include "timewarp/posts.hpp"

#include <span>

namespace vtime {

// A rank's blocks are counted from one.
enum class BlockNumber : std::uint64_t { none };

constexpr BlockNumber following(BlockNumber block) {
    return BlockNumber{static_cast<std::uint64_t>(block) + 1};
}

struct DeferredTime {
    Duration total{};
    Duration in_collectives{};
};

// One receive of a wait that was left early. A delegated collective has one without a request.
struct EarlyReceive {
    RequestId request = no_request;
    std::uint64_t sequence = 0; // of the message that the rank has taken
};

// In shared memory.
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): lines are kept apart on purpose
class RunAheadLog {
public:
    static constexpr std::size_t most_unsettled_receives = 128;

    // By the rank. `end` is when it goes on, without the deferred time.
    [[nodiscard]] bool has_room(std::size_t receives) { return entries_.has_room(receives); }
    void leave(BlockNumber block, std::span<const EarlyReceive> receives, Instant end,
               bool is_in_collective);

    // By anyone.
    [[nodiscard]] BlockNumber last_left() const { return left_.load(std::memory_order_acquire); }
    [[nodiscard]] bool is_settled(BlockNumber block) const { return settled_.load() >= block; }
    // Of the blocks that are settled.
    [[nodiscard]] DeferredTime deferred() const {
        return {total_.load(std::memory_order_relaxed),
                in_collectives_.load(std::memory_order_relaxed)};
    }

private:
    friend class RunAheadTimer;

    struct Entry {
        BlockNumber block{};
        EarlyReceive receive;
        Instant end;
        bool is_in_collective = false;
        bool is_last = false;
    };

    Ring<Entry, most_unsettled_receives> entries_;
    alignas(cache_line) std::atomic<BlockNumber> left_{};
    alignas(cache_line) std::atomic<BlockNumber> settled_{};
    std::atomic<Duration> total_{};
    std::atomic<Duration> in_collectives_{};
};

} // namespace vtime
