#include "coordination/clock/threads/resource_schedule.hpp"
#include "coordination/clock/threads/work_pool.hpp"

#include <gtest/gtest.h>

#include <memory>
#include <random>

namespace vtime {
namespace {

using namespace std::chrono_literals;

TEST(ResourceSchedule, AUseTakesTheTimeThatOthersHaveLeft) {
    const auto lock = std::make_unique<ResourceSchedule>();
    EXPECT_EQ(lock->book(Instant{10us}, 5us, 1), Instant{15us});
    EXPECT_EQ(lock->book(Instant{2us}, 3us, 1), Instant{5us});
    // From 5 to 10, and from 15 to 16.
    EXPECT_EQ(lock->book(Instant{4us}, 6us, 1), Instant{16us});
    EXPECT_EQ(lock->first_idle(Instant{1us}), Instant{1us});
    EXPECT_EQ(lock->first_idle(Instant{2us}), Instant{16us});
    EXPECT_EQ(lock->first_idle(Instant{17us}), Instant{17us});
}

// Against an array with a count for each picosecond.
TEST(ResourceSchedule, AgreesWithCounting) {
    std::mt19937 dice{1};
    for (const std::uint32_t capacity : {1U, 2U, 3U}) {
        const auto cores = std::make_unique<ResourceSchedule>();
        std::vector<std::uint32_t> users(20'000);
        for (int use = 0; use < 400; ++use) {
            const std::size_t start = dice() % 3000;
            const std::size_t length = 1 + dice() % 30;
            std::size_t end = start;
            for (std::size_t left = length; left > 0; ++end) {
                if (users.at(end) < capacity) {
                    ++users[end];
                    --left;
                }
            }
            ASSERT_EQ(cores->book(Instant{Duration{start}}, Duration{length}, capacity),
                      Instant{Duration{end}});
        }
    }
}

TEST(ResourceSchedule, SaysWhatItHasForgotten) {
    const auto lock = std::make_unique<ResourceSchedule>();
    for (int use = 0; use < 5000; ++use) {
        lock->book(Instant{use * 2us}, 1us, 1);
    }
    EXPECT_FALSE(lock->remembers(Instant{0us}));
    EXPECT_TRUE(lock->remembers(Instant{9000us}));
    EXPECT_EQ(lock->book(Instant{9000us}, 2us, 1), Instant{9004us});
}

TEST(WorkPool, EachPieceGoesToTheFirstFreeThread) {
    WorkPool pool;
    pool.add({2, {}, 5us});
    pool.add({0, {}, 2us});
    pool.add({1, Instant{3us}, 2us});
    std::array free_at{Instant{0us}, Instant{4us}};
    EXPECT_EQ(pool.deal(free_at), Instant{9us});
    EXPECT_EQ(free_at, (std::array{Instant{5us}, Instant{9us}}));
    EXPECT_EQ(pool.deal(free_at), Instant{});
}

TEST(WorkPool, ManyShortPiecesAreSpreadEvenly) {
    WorkPool pool;
    for (std::uint64_t piece = 0; piece < 100'000; ++piece) {
        pool.add({piece, {}, 10us});
    }
    std::array<Instant, 4> free_at{};
    EXPECT_NEAR(to_seconds(pool.deal(free_at)), 0.25, 1e-6);
}

} // namespace
} // namespace vtime
