// The engine's containers, against the standard library's.
#include "timewarp/kernel/event_queue.hpp"
#include "timewarp/kernel/queues.hpp"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace vtime::test {
namespace {

TEST(EventQueue, GivesTheEarliestAndThenTheLowestIdAsItGrows) {
    std::mt19937 dice{1};
    EventQueue<FlowId> queue;
    std::vector<Instant> reference;
    for (std::size_t change = 0; change < 3000; ++change) {
        reference.resize(1 + change / 40, never);
        const auto id = id_at<FlowId>(dice() % reference.size());
        const Instant at = dice() % 3 == 0 ? never : Instant{Duration{dice() % 30}};
        queue.make_room_for(id);
        queue.set(id, at);
        reference[index_of(id)] = at;
        const auto first = std::min_element(reference.begin(), reference.end());
        ASSERT_EQ(queue.earliest(), *first);
        if (*first != never) {
            ASSERT_EQ(index_of(queue.first()), first - reference.begin());
        }
    }
}

TEST(SortedQueue, GivesTheLeastHoweverFarOutOfOrderItCame) {
    for (const unsigned disorder : {1, 10, 10'000}) {
        std::mt19937 dice{disorder};
        SortedQueue<unsigned> queue;
        std::multiset<unsigned> reference;
        for (unsigned change = 0; change < 4000; ++change) {
            const bool fills = change / 500 % 2 == 0;
            if (reference.empty() || dice() % 4 < (fills ? 3 : 1)) {
                queue.push_made([&] { return *reference.insert(change + dice() % disorder); });
            } else {
                ASSERT_EQ(queue.top(), reference.extract(reference.begin()).value());
                queue.pop();
            }
            ASSERT_EQ(queue.empty(), reference.empty());
        }
    }
}

} // namespace
} // namespace vtime::test
