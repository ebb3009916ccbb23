#include "coordination/doorbell.hpp"
#include "coordination/driver.hpp"
#include "coordination/engine_link.hpp"
#include "coordination/host_agent.hpp"
#include "coordination/live_clock.hpp"
#include "coordination/outbox.hpp"
#include "coordination/ring.hpp"
#include "platform_models/platform_file.hpp"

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
    const Parcel small = outbox.reserve(1000);
    ASSERT_NE(small, Parcel::none);
    Outbox::give_back(memory.data(), small);
    EXPECT_EQ(outbox.reserve(1500), small);
    EXPECT_NE(outbox.reserve(1500), small);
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

class DeafListener final : public LinkListener {
    void on_matched(const notice::Matched& /*matched*/) override {}
    void on_completed(const notice::Completed& /*completed*/) override {}
    void on_cleared(const notice::ClearToSend& /*cleared*/) override {}
    bool move_bytes() override { return false; }
};

// Passes 1,000 B to the right in each round, and returns when the last has come from the left.
Instant pass_round_the_ring(const Segment& segment, Rank rank, HostAgent* agent, int rounds) {
    const std::size_t ranks = segment.ranks().size();
    DeafListener listener;
    EngineLink link{segment, rank, agent, listener};
    Instant now;
    for (int round = 0; round < rounds; ++round) {
        link.post(
            {now, post::Receive{{}, {{}, id_at<Rank>((index_of(rank) + ranks - 1) % ranks), {}}}});
        link.post({now, post::Send{.destination = id_at<Rank>((index_of(rank) + 1) % ranks),
                                   .bytes = 1000,
                                   .sequence = static_cast<std::uint64_t>(round)}});
        link.post({now, post::Await{}});
        now = link.block({now, post::Block{post::Until::all_awaited}}).at;
        segment.slot(rank).clock.publish(now);
        // So that the helper has to take over from the owner, and the others to sleep.
        std::this_thread::sleep_for((round + index_of(rank)) % 7 == 0 ? 300us : 0us);
    }
    link.block({now, post::Finish{}});
    return now;
}

TEST(HostAgent, GivesThreadsTheirTimesWithACoreEachAndWithout) {
    constexpr int rounds = 300;
    const Platform platform = load_platform(VTIME_FIXTURES "/example.toml", "");
    for (const std::size_t ranks : {std::size_t{2}, CpuSet::allowed().cpus() + 3}) {
        std::vector<RankEntry> entries(ranks);
        for (std::uint32_t place = 0; place < ranks; ++place) {
            entries[place].place = place;
        }
        const Segment segment{
            entries, {}, RankSettings{platform.mpi, platform.noise, ComputeModel::off}};
        for (RankSlot& slot : segment.slots()) {
            slot.cpus = CpuSet::allowed();
        }
        Driver driver{platform, segment, nullptr};
        HostAgent agent{driver, segment};
        std::vector<std::jthread> threads;
        for (std::size_t rank = 0; rank < ranks; ++rank) {
            threads.emplace_back([&, rank] {
                EXPECT_EQ(pass_round_the_ring(segment, id_at<Rank>(rank),
                                              rank == 0 ? &agent : nullptr, rounds),
                          Instant{rounds * 110us});
            });
        }
    }
}

} // namespace
} // namespace vtime
