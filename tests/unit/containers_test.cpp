// The engine's containers, against the standard library's.
#include "support/flat_map.hpp"
#include "support/small_vector.hpp"
#include "timewarp/kernel/event_queue.hpp"
#include "timewarp/kernel/queues.hpp"

#include <gtest/gtest.h>

#include <map>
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

TEST(FlatMap, FindsWhatIsLeftAmongCollisions) {
    struct FewBits {
        std::uint64_t operator()(unsigned key) const { return key / 5; }
    };
    std::mt19937 dice{2};
    FlatMap<unsigned, unsigned, FewBits> map;
    std::map<unsigned, unsigned> reference;
    for (unsigned change = 0; change < 10'000; ++change) {
        const unsigned key = dice() % (10 + change / 30);
        const auto known = reference.find(key);
        const auto [value, is_new] = map.find_or_add(key);
        ASSERT_EQ(is_new, known == reference.end());
        if (is_new) {
            *value = reference[key] = change;
        } else {
            ASSERT_EQ(*value, known->second);
            reference.erase(known);
            map.erase(key);
            ASSERT_EQ(map.find(key), nullptr);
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

TEST(SmallVector, KeepsItsItemsWhenItGrowsOrIsMoved) {
    std::vector<SmallVector<int, 2>> vectors;
    for (int length = 0; length < 9; ++length) {
        SmallVector<int, 2>& vector = vectors.emplace_back();
        for (int item = -1; item < length; ++item) {
            vector.push_back(item);
        }
        vector.erase(vector.begin());
    }
    std::vector<int> expected;
    for (const SmallVector<int, 2>& vector : vectors) {
        EXPECT_EQ(std::vector(vector.begin(), vector.end()), expected);
        expected.push_back(static_cast<int>(expected.size()));
    }
}

} // namespace
} // namespace vtime::test
