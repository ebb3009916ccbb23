#include "coordination/clock/live_clock.hpp"
#include "coordination/progress/driver.hpp"
#include "coordination/progress/engine_link.hpp"
#include "coordination/progress/progress_thread.hpp"
#include "coordination/run_ahead/unexpected_queue.hpp"
#include "coordination/shm/doorbell.hpp"
#include "coordination/shm/eager_buffer.hpp"
#include "coordination/shm/real_tags.hpp"
#include "coordination/shm/ring.hpp"
#include "platform_models/config/platform_file.hpp"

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

TEST(EagerBuffer, ReusesWhatIsGivenBackAlsoForOtherSizes) {
    std::vector<std::byte> memory(EagerBuffer::size);
    EagerBuffer eager_buffer{memory.data()};
    std::vector<PayloadId> blocks;
    do {
        blocks.push_back(eager_buffer.reserve(1'000'000));
    } while (blocks.back() != PayloadId::none);
    blocks.pop_back();
    EXPECT_EQ(blocks.size(), 32);
    EXPECT_EQ(eager_buffer.reserve(8), PayloadId::none);
    for (const PayloadId payload : blocks) {
        EagerBuffer::give_back(memory.data(), payload);
    }
    const PayloadId small = eager_buffer.reserve(1000);
    ASSERT_NE(small, PayloadId::none);
    EagerBuffer::give_back(memory.data(), small);
    EXPECT_EQ(eager_buffer.reserve(1500), small);
    EXPECT_NE(eager_buffer.reserve(1500), small);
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
// the plugin does (mca_component/pml/run_ahead.hpp).
class RingRank final : private LinkListener {
public:
    RingRank(const Segment& segment, Rank rank, ProgressThread* progress_thread)
        : segment_{segment}, rank_{rank}, slot_{segment.slot(rank)}, link_{segment, rank,
                                                                           progress_thread, *this},
          eager_buffer_{segment.eager_buffer(rank)}, unexpected_queue_{segment, rank} {}

    // Passes 1,000 B to the right in each round, and returns when the last has come from the left.
    Instant pass_round_the_ring(int rounds) {
        for (int round = 0; round < rounds; ++round) {
            const Pattern from_left{{}, neighbour(segment_.ranks().size() - 1), {}};
            link_.post({now_, post::Receive{{}, from_left}});
            send(round);
            const Envelope message = wait_for(from_left);
            unexpected_queue_.remove(message);
            std::byte* const eager_buffer = segment_.eager_buffer(message.source);
            EXPECT_EQ(*EagerBuffer::content(eager_buffer, message.payload),
                      static_cast<std::byte>(round));
            EagerBuffer::give_back(eager_buffer, message.payload);
            slot_.clock.publish(now_);
            // So that the helper has to take over from the owner, and the others to sleep.
            std::this_thread::sleep_for((round + index_of(rank_)) % 7 == 0 ? 300us : 0us);
        }
        const Instant end = now_ + deferred();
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
                               .payload = eager_buffer_.reserve(1000)};
        *EagerBuffer::content(eager_buffer_.memory(), message.payload) =
            static_cast<std::byte>(round);
        unexpected_queue_.send(message, neighbour(1));
        link_.post({now_, post::Send{.destination = neighbour(1),
                                     .payload = message.payload,
                                     .bytes = message.bytes,
                                     .sequence = message.sequence}});
    }

    Envelope wait_for(const Pattern& pattern) {
        link_.post({now_, post::Await{}});
        const Envelope* foreseen = nullptr;
        const std::function<bool()> may_leave = [&] {
            return segment_.runs_ahead() && slot_.run_ahead.has_room(1) &&
                   (foreseen = unexpected_queue_.find(pattern, {})) != nullptr;
        };
        const auto release = link_.block({now_, post::Block{post::Until::all_awaited}}, &may_leave);
        if (release) {
            now_ = release->at - deferred();
            return matched_;
        }
        left_ = link_.last_block();
        slot_.run_ahead.leave(left_, std::array{EarlyReceive{{}, foreseen->sequence}}, now_, false);
        return *foreseen;
    }

    Duration deferred() {
        link_.await_deferred(left_);
        return slot_.run_ahead.deferred().total;
    }

    void on_matched(const notice::Matched& matched) override { matched_ = matched.envelope; }
    void on_completed(const notice::Completed& /*completed*/) override {}
    void on_cleared(const notice::ClearToSend& /*cleared*/) override {}
    bool move_bytes() override { return false; }

    const Segment& segment_;
    Rank rank_;
    RankSlot& slot_;
    EngineLink link_;
    EagerBuffer eager_buffer_;
    UnexpectedQueue unexpected_queue_;
    Instant now_; // without the deferred time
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
    ProgressThread progress_thread{driver, segment};
    std::atomic<int> ahead{0};
    std::vector<std::jthread> threads;
    for (std::size_t index = 0; index < ranks; ++index) {
        threads.emplace_back([&, index] {
            RingRank rank{segment, id_at<Rank>(index), index == 0 ? &progress_thread : nullptr};
            EXPECT_EQ(rank.pass_round_the_ring(rounds), Instant{rounds * 110us});
            ahead += rank.has_run_ahead() ? 1 : 0;
        });
    }
    threads.clear();
    return ahead;
}

TEST(ProgressThread, GivesThreadsTheirTimesWithACoreEachAndWithout) {
    EXPECT_EQ(run_ring(2, false), 0);
    EXPECT_EQ(run_ring(CpuSet::allowed().cpus() + 3, false), 0);
}

TEST(ProgressThread, GivesTheSameTimesToThreadsThatRunAhead) {
    EXPECT_GT(run_ring(2, true), 0);
    EXPECT_GT(run_ring(CpuSet::allowed().cpus() + 3, true), 0);
}

} // namespace
} // namespace vtime
