// What the engine tells its observer. L is 100 us, and a byte takes 10 ns. On the star, link 2n is
// from node n to the switch, and link 2n + 1 is back.
#include "tests/unit/scripted_job.hpp"

#include <gtest/gtest.h>

namespace vtime::test::observed {
namespace {

using enum MessagePhase;
using Links = std::vector<std::size_t>;

std::int64_t microseconds_of(Instant at) {
    return std::chrono::round<std::chrono::microseconds>(at.time_since_epoch()).count();
}

// What is told of one rank's messages.
class Log final : public MessageObserver {
public:
    // Each with its start and its end.
    using Steps = std::vector<std::tuple<MessagePhase, StepCause, std::int64_t, std::int64_t>>;
    using Flows = std::vector<std::tuple<MessagePhase, Links, std::int64_t, std::int64_t, long>>;

    Log(ScriptedJob& job, Rank source) : source_{source} {
        job.observe(*this);
        job.run();
    }

    std::vector<Protocol> protocols;
    Steps steps;
    Flows flows; // and its bytes

private:
    void sent(const Message& message) override {
        if (message.envelope.source == source_) {
            protocols.push_back(message.protocol);
        }
    }
    void transferred(const Message& message, MessagePhase phase,
                     const FlowInterval& interval) override {
        EXPECT_EQ(interval.uncontended.bytes_per_second, 100e6);
        Links links;
        for (const LinkShare crossed : interval.links) {
            links.push_back(index_of(crossed.link));
        }
        if (message.envelope.source == source_) {
            flows.emplace_back(phase, links, microseconds_of(interval.start),
                               microseconds_of(interval.end), std::lround(interval.bytes));
        }
    }
    void departed(const Message& message, MessagePhase phase, Instant departure,
                  Instant arrival) override {
        if (message.envelope.source == source_) {
            steps.emplace_back(phase, message.cause, microseconds_of(departure),
                               microseconds_of(arrival));
        }
    }

    Rank source_;
};

TEST(MessageObserver, ARendezvousGoesOnFromItsMatchAsFlowOrAsPackets) {
    for (const std::string overrides : {"", "nic.queue=20kB,nic.packet=10kB"}) {
        ScriptedJob job{2, example_platform(overrides)};
        job.send(r0, 0ms, r1, megabyte);
        job.receive(r1, 5ms, r0);
        const Log log{job, r0};
        EXPECT_EQ(log.protocols, std::vector{Protocol::rendezvous});
        EXPECT_EQ(log.steps, (Log::Steps{{envelope, StepCause::post, 0, 100},
                                         {clear_to_send, StepCause::match, 5000, 5100},
                                         {payload, StepCause::arrival, 15'100, 15'200},
                                         {complete, StepCause::arrival, 15'100, 15'200}}));
        EXPECT_EQ(log.flows, (Log::Flows{{payload, {0, 3}, 5100, 15'100, megabyte}}));
    }
}

TEST(MessageObserver, AStalledRendezvousGoesOnFromItsReceiversWait) {
    ScriptedJob job{2, example_platform("mpi.async_progress=false")};
    job.send(r0, 0ms, r1, megabyte);
    job.wait(job.receive(r1, 0ms, r0), 3ms);
    EXPECT_EQ(Log(job, r0).steps.at(1), std::tuple(clear_to_send, StepCause::progress, 3000, 3100));
}

TEST(MessageObserver, AFlowIsToldAtEachChangeOfItsRate) {
    // The two share the link to node 0, until the shorter has ended.
    ScriptedJob job{3};
    job.send(r1, 0ms, r0, 1000);
    job.send(r2, 0ms, r0, 4000);
    const Log log{job, r2};
    EXPECT_EQ(log.protocols, std::vector{Protocol::eager});
    EXPECT_EQ(log.steps, (Log::Steps{{envelope, StepCause::post, 0, 100},
                                     {payload, StepCause::post, 50, 150}}));
    EXPECT_EQ(log.flows,
              (Log::Flows{{payload, {4, 1}, 0, 20, 1000}, {payload, {4, 1}, 20, 50, 3000}}));
}

TEST(MessageObserver, AnAcknowledgementInAStreamUsesTheLinksBack) {
    ScriptedJob job{2, example_platform("mpi.control_queues=true,mpi.header=100B")};
    job.send(r0, 0ms, r1, 1000, {}, /*synchronous=*/true);
    job.receive(r1, 0ms, r0);
    const Log log{job, r0};
    EXPECT_EQ(log.protocols, std::vector{Protocol::synchronous});
    EXPECT_EQ(log.steps.back(), std::tuple(acknowledgement, StepCause::match, 112, 212));
    EXPECT_EQ(log.flows, (Log::Flows{{payload, {0, 3}, 0, 11, 1100},
                                     {acknowledgement, {2, 1}, 111, 112, 100}}));
    EXPECT_EQ(job.engine().undelivered_messages(), 0U);
}

TEST(MessageObserver, AGrantLeavesWhenTheHoldersUnlockArrives) {
    ScriptedJob job{3};
    for (const Rank rank : {r1, r2}) {
        job.add(rank, 0ms, post::Lock{.request = job.next_request(rank), .exclusive = true});
    }
    job.add(r1, 1ms,
            post::Flush{.request = job.next_request(r1),
                        .unlock = post::Flush::Unlock::on_request,
                        .sequence = 1});
    const Log log{job, r2};
    EXPECT_EQ(log.protocols, std::vector{Protocol::exclusive_lock});
    EXPECT_EQ(log.steps, (Log::Steps{{request, StepCause::post, 0, 100},
                                     {grant, StepCause::lock_free, 1100, 1200}}));
}

} // namespace
} // namespace vtime::test::observed
