// The rank model beside a real engine, on the star of example.toml: 100 MB/s, and L = 100 us.
#include "platform_models/config/platform_file.hpp"
#include "rank_model/simulated_job.hpp"
#include "rank_model/window.hpp"

#include <gtest/gtest.h>

#include <functional>

namespace vtime {
namespace {

using namespace std::chrono_literals;

using Program = std::function<Task(RankModel&)>;

// Returns when each rank ends.
std::vector<Duration> ends_of(const std::string& overrides, const std::vector<Program>& programs) {
    const Platform platform = load_platform(VTIME_FIXTURES "/example.toml", overrides);
    SimulatedJob job{platform, programs.size()};
    std::vector<const Timeline*> timelines;
    job.run([&](RankModel& model) {
        timelines.push_back(&model.timeline());
        return programs[index_of(model.rank())](model);
    });
    std::vector<Duration> ends(timelines.size());
    std::ranges::transform(timelines, ends.begin(), [](const Timeline* timeline) {
        return timeline->now().time_since_epoch();
    });
    return ends;
}

RequestId start_send_to(RankModel& model, std::uint32_t peer, ByteCount bytes) {
    const RequestId id = model.requests().add();
    model.send(post::Send{.request = id, .destination = Rank{peer}, .bytes = bytes});
    return id;
}

RequestId start_receive_from(RankModel& model, std::uint32_t peer) {
    const RequestId id = model.requests().add();
    model.receive({id, {{}, Rank{peer}, {}}});
    return id;
}

Program sends_at(Duration when, std::uint32_t peer, ByteCount bytes) {
    return [=](RankModel& model) {
        model.timeline().add_burst(when, {});
        return model.wait_and_free(start_send_to(model, peer, bytes));
    };
}

// They arrive at 110 and 610 us. In the order of the list, the wait would end at 810 us.
TEST(RankModel, AWaitForAllPaysForItsReceivesInTheOrderOfTheirArrival) {
    const auto waits = [](RankModel& model) {
        return model.wait_and_free_all(
            {start_receive_from(model, 1), start_receive_from(model, 2)});
    };
    EXPECT_EQ(ends_of("mpi.recv_overhead=100us",
                      {waits, sends_at(500us, 0, 1000), sends_at(0us, 0, 1000)})[0],
              710us);
}

Task wait_for_either(RankModel& model) {
    const std::array requests{start_receive_from(model, 1), start_receive_from(model, 2)};
    const Awaited awaited{.requests = requests};
    co_await model.wait_until_due(awaited, WaitsFor::any);
    EXPECT_FALSE(model.requests()[requests[0]].is_committed());
}

TEST(RankModel, AWaitForAnyEndsAtTheFirstArrival) {
    EXPECT_EQ(ends_of("", {wait_for_either, sends_at(500us, 0, 1000), sends_at(0us, 0, 1000)})[0],
              110us);
}

Task test_until_received(RankModel& model) {
    const RequestId id = start_receive_from(model, 1);
    const Awaited awaited{.requests = {&id, 1}};
    do {
        co_await model.poll(awaited);
    } while (!model.test(awaited));
}

Task probe_until_there(RankModel& model) {
    const post::Probe probe{.pattern = {{}, Rank{1}, {}}};
    RequestId found = no_request;
    co_await model.probe(probe, found);
    while (found == no_request) {
        model.fail_poll();
        co_await model.probe(probe, found);
    }
}

// The envelope arrives at 100 us and the payload at 110 us. Polls are at multiples of 7 us.
TEST(RankModel, ALoopOfPollsEndsAtItsFirstPollAfterTheArrival) {
    const std::string dear_polls = "mpi.poll_overhead=7us";
    EXPECT_EQ(ends_of(dear_polls, {test_until_received, sends_at(0us, 0, 1000)})[0], 112us);
    EXPECT_EQ(ends_of(dear_polls, {probe_until_there, sends_at(0us, 0, 1000)})[0], 105us);
}

Task send_buffered_and_detach(RankModel& model) {
    const RequestId id = model.requests().add();
    model.send_buffered(
        id,
        post::Send{.request = model.requests().add(), .destination = Rank{1}, .bytes = 1'000'000});
    co_await model.wait_and_free(id);
    EXPECT_EQ(model.timeline().now(), Instant{});
    co_await model.wait_for_buffered_sends();
}

// A request, a reply, 10 ms of flow, and L until the send completes.
TEST(RankModel, ABufferedSendIsCompleteAtOnceButHoldsItsBuffer) {
    const auto receives = [](RankModel& model) {
        return model.wait_and_free(start_receive_from(model, 0));
    };
    EXPECT_EQ(ends_of("", {send_buffered_and_detach, receives})[0], 10'300us);
}

Task put_under_a_lock(RankModel& model) {
    Window window{model,
                  ContextId{2},
                  {ContextId{2}, Rank{0}, 0, 2},
                  std::make_shared<std::vector<Rank>>(std::vector{Rank{0}, Rank{1}})};
    const Window::Lock lock{.target = 1, .exclusive = true};
    const Window::Access put{.kind = AccessKind::write, .target = 1, .written = 100'000};
    co_await window.lock(lock);
    co_await window.wait_to_access(put);
    co_await window.access(put, no_request);
    co_await window.unlock(1);
}

// 2L for the lock, 1 ms of flow, and 2L for the unlock.
TEST(RankModel, AnUnlockWaitsForTheEpochsWrites) {
    EXPECT_EQ(ends_of("", {put_under_a_lock, [](RankModel&) { return Task{}; }})[0], 1400us);
}

} // namespace
} // namespace vtime
