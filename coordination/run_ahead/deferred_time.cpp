#include "coordination/run_ahead/deferred_time.hpp"

#include <stdexcept>

namespace vtime {

void RunAheadLog::leave(BlockNumber block, std::span<const EarlyReceive> receives, Instant end,
                        bool is_in_collective) {
    left_.store(block, std::memory_order_release);
    for (const EarlyReceive& receive : receives) {
        if (!entries_.try_push(
                {block, receive, end, is_in_collective, &receive == &receives.back()})) {
            throw std::logic_error{"internal error: a rank has run too far ahead"};
        }
    }
}

} // namespace vtime
