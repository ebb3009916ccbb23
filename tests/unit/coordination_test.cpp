#include "coordination/doorbell.hpp"
#include "coordination/live_clock.hpp"
#include "coordination/outbox.hpp"
#include "coordination/ring.hpp"

#include <gtest/gtest.h>

#include <thread>

namespace vtime {
namespace {

using namespace std::chrono_literals;

TEST(Ring, PassesEveryItemInOrderBetweenThreads) {
    constexpr int items = 20'000;
    Ring<int, 64> ring;
    std::thread producer{[&] {
        for (int item = 0; item < items; ++item) {
            while (!ring.try_push(item)) {
                std::this_thread::yield();
            }
        }
    }};
    int in_order = 0;
    for (int expected = 0; expected < items; ++expected) {
        int item = -1;
        while (!ring.try_pop(item)) {
            std::this_thread::yield();
        }
        in_order += item == expected ? 1 : 0;
    }
    producer.join();
    EXPECT_EQ(in_order, items);
}

TEST(Outbox, ReusesWhatIsGivenBackAlsoForOtherSizes) {
    std::vector<std::byte> memory(Outbox::size);
    Outbox outbox{memory.data()};
    std::vector<Parcel> parcels;
    do {
        parcels.push_back(outbox.reserve(1'000'000));
    } while (parcels.back() != Parcel::none);
    parcels.pop_back();
    EXPECT_EQ(parcels.size(), 32);
    EXPECT_EQ(outbox.reserve(8), Parcel::none);
    for (const Parcel parcel : parcels) {
        Outbox::give_back(memory.data(), parcel);
    }
    const Parcel small = outbox.reserve(8);
    ASSERT_NE(small, Parcel::none);
    Outbox::give_back(memory.data(), small);
    EXPECT_EQ(outbox.reserve(40), small);
    EXPECT_NE(outbox.reserve(40), small);
}

TEST(Doorbell, KeepsARingForTheNextSleep) {
    Doorbell bell;
    bell.ring();
    EXPECT_TRUE(bell.sleep(1h));
    EXPECT_FALSE(bell.sleep(1ms));
}

TEST(LiveClock, ABurstNeverEndsBelowABoundThatWasUsed) {
    LiveClock clock;
    clock.open({Instant{1ms}, 0, {}});
    EXPECT_EQ(clock.raise(clock.read(), Instant{3ms}), Instant{3ms});
    EXPECT_EQ(clock.raise(clock.read(), Instant{2ms}), Instant{3ms});
    EXPECT_GT(clock.close(), Instant{3ms});
    EXPECT_FALSE(clock.read().burst);
}

TEST(LiveClock, AnEstimateForABurstThatHasEndedIsDropped) {
    LiveClock clock;
    clock.open({Instant{1ms}, 0, {}});
    const LiveClock::Reading stale = clock.read();
    clock.open({clock.close(), 0, {}});
    EXPECT_EQ(clock.raise(stale, Instant{9ms}), Instant{1ms});
    EXPECT_LT(clock.close(), Instant{2ms});
}

} // namespace
} // namespace vtime
