#include "coordination/doorbell.hpp"
#include "coordination/driver.hpp"
#include "coordination/engine_link.hpp"
#include "coordination/host_agent.hpp"
#include "coordination/live_clock.hpp"
#include "coordination/mailbox.hpp"
#include "coordination/outbox.hpp"
#include "coordination/real_tags.hpp"
#include "coordination/ring.hpp"
#include "platform_models/platform_file.hpp"

#include <gtest/gtest.h>

#include <set>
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

TEST(RealTags, OnlyTheTagOfACompleteSynchronousSendIsUsedAgain) {
    RealTags tags{8};
    std::set<RealTag> unreceived;
    for (int send = 0; send < 6; ++send) {
        const RealTag tag = tags.take().value();
        EXPECT_FALSE(tags.needs_synchronous_send(tag));
        tags.note_send_complete(tag);
        unreceived.insert(tag);
    }
    unreceived.insert(tags.take().value());
    ASSERT_EQ(unreceived.size(), 7);
    for (int send = 0; send < 20; ++send) {
        const RealTag tag = tags.take().value();
        EXPECT_TRUE(tags.needs_synchronous_send(tag) && !unreceived.contains(tag) &&
                    index_of(tag) < 8);
        EXPECT_FALSE(tags.take());
        tags.note_send_complete(tag);
    }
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

// A rank as a thread, so that ThreadSanitizer sees both ends of all that ranks share. It waits as
// the plugin does (mca_component/early_wait.hpp).
class RingRank final : private LinkListener {
public:
    RingRank(const Segment& segment, Rank rank, HostAgent* agent)
        : segment_{segment}, rank_{rank}, slot_{segment.slot(rank)},
          link_{segment, rank, agent, *this}, outbox_{segment.outbox(rank)}, mailbox_{segment,
                                                                                      rank} {}

    // Passes 1,000 B to the right in each round, and returns when the last has come from the left.
    Instant pass_round_the_ring(int rounds) {
        for (int round = 0; round < rounds; ++round) {
            const Pattern from_left{{}, neighbour(segment_.ranks().size() - 1), {}};
            link_.post({now_, post::Receive{{}, from_left}});
            send(round);
            const Envelope message = wait_for(from_left);
            mailbox_.remove(message);
            std::byte* const outbox = segment_.outbox(message.source);
            EXPECT_EQ(*Outbox::content(outbox, message.parcel), static_cast<std::byte>(round));
            Outbox::give_back(outbox, message.parcel);
            slot_.clock.publish(now_);
            // So that the helper has to take over from the owner, and the others to sleep.
            std::this_thread::sleep_for((round + index_of(rank_)) % 7 == 0 ? 300us : 0us);
        }
        const Instant end = now_ + lag();
        link_.block({now_, post::Finish{}});
        return end;
    }

    [[nodiscard]] bool has_run_ahead() const { return left_ != BlockNumber::none; }

private:
    [[nodiscard]] Rank neighbour(std::size_t steps) const {
        return id_at<Rank>((index_of(rank_) + steps) % segment_.ranks().size());
    }

    void send(int round) {
        const Envelope message{.source = rank_,
                               .bytes = 1000,
                               .sequence = static_cast<std::uint64_t>(round),
                               .parcel = outbox_.reserve(1000)};
        *Outbox::content(outbox_.memory(), message.parcel) = static_cast<std::byte>(round);
        mailbox_.send(message, neighbour(1));
        link_.post({now_, post::Send{.destination = neighbour(1),
                                     .parcel = message.parcel,
                                     .bytes = message.bytes,
                                     .sequence = message.sequence}});
    }

    Envelope wait_for(const Pattern& pattern) {
        link_.post({now_, post::Await{}});
        const Envelope* foreseen = nullptr;
        const auto release = link_.block({now_, post::Block{post::Until::all_awaited}}, [&] {
            return segment_.runs_ahead() && slot_.lag.has_room(1) &&
                   (foreseen = mailbox_.find(pattern, {})) != nullptr;
        });
        if (release) {
            now_ = release->at - lag();
            return matched_;
        }
        left_ = link_.last_block();
        slot_.lag.leave(left_, std::array{EarlyReceive{{}, foreseen->sequence}}, now_, false);
        return *foreseen;
    }

    Duration lag() {
        link_.await_lag(left_);
        return slot_.lag.lag().total;
    }

    void on_matched(const notice::Matched& matched) override { matched_ = matched.envelope; }
    void on_completed(const notice::Completed& /*completed*/) override {}
    void on_cleared(const notice::ClearToSend& /*cleared*/) override {}
    bool move_bytes() override { return false; }

    const Segment& segment_;
    Rank rank_;
    RankSlot& slot_;
    EngineLink link_;
    Outbox outbox_;
    Mailbox mailbox_;
    Instant now_; // without the lag
    BlockNumber left_{};
    Envelope matched_;
};

// Returns how many have run ahead.
int run_ring(std::size_t ranks, bool runs_ahead) {
    constexpr int rounds = 300;
    const Platform platform = load_platform(VTIME_FIXTURES "/example.toml", "");
    std::vector<RankEntry> entries(ranks);
    for (std::uint32_t place = 0; place < ranks; ++place) {
        entries[place].place = place;
    }
    RankSettings settings{platform.mpi, platform.noise, ComputeModel::off};
    settings.runs_ahead = runs_ahead;
    const Segment segment{entries, {}, settings};
    for (RankSlot& slot : segment.slots()) {
        slot.cpus = CpuSet::allowed();
    }
    Driver driver{platform, segment, nullptr};
    HostAgent agent{driver, segment};
    std::atomic<int> ahead{0};
    std::vector<std::jthread> threads;
    for (std::size_t index = 0; index < ranks; ++index) {
        threads.emplace_back([&, index] {
            RingRank rank{segment, id_at<Rank>(index), index == 0 ? &agent : nullptr};
            EXPECT_EQ(rank.pass_round_the_ring(rounds), Instant{rounds * 110us});
            ahead += rank.has_run_ahead() ? 1 : 0;
        });
    }
    threads.clear();
    return ahead;
}

TEST(HostAgent, GivesThreadsTheirTimesWithACoreEachAndWithout) {
    EXPECT_EQ(run_ring(2, false), 0);
    EXPECT_EQ(run_ring(CpuSet::allowed().cpus() + 3, false), 0);
}

TEST(HostAgent, GivesTheSameTimesToThreadsThatRunAhead) {
    EXPECT_GT(run_ring(2, true), 0);
    EXPECT_GT(run_ring(CpuSet::allowed().cpus() + 3, true), 0);
}

} // namespace
} // namespace vtime
