#include "tests/unit/scripted_job.hpp"
#include "timewarp/kernel/deadlock_report.hpp"

#include <gtest/gtest.h>

namespace vtime::test {
namespace {

TEST(TableOfCases, SmallMessageToWaitingReceiver) {
    ScriptedJob job{2};
    job.send(r0, 0ms, r1, 1000);
    const auto receive = job.receive(r1, 0ms, r0);
    job.run();
    EXPECT_EQ(job.completed_at(receive), 110us);
}

TEST(TableOfCases, MegabyteToWaitingReceiver) {
    ScriptedJob job{2};
    const auto send = job.send(r0, 0ms, r1, megabyte);
    const auto receive = job.receive(r1, 0ms, r0);
    job.run();
    EXPECT_EQ(job.completed_at(receive), 10'300us);
    EXPECT_EQ(job.completed_at(send), 10'300us);
}

TEST(TableOfCases, MegabyteToLateReceiver) {
    ScriptedJob job{2};
    job.send(r0, 0ms, r1, megabyte);
    const auto receive = job.receive(r1, 5ms, r0);
    job.run();
    EXPECT_EQ(job.completed_at(receive), 15'200us);
}

TEST(TableOfCases, MegabyteEachWay) {
    ScriptedJob job{2};
    job.send(r0, 0ms, r1, megabyte);
    job.send(r1, 0ms, r0, megabyte);
    const auto first = job.receive(r0, 0ms, r1);
    const auto second = job.receive(r1, 0ms, r0);
    job.run();
    EXPECT_EQ(job.completed_at(first), 10'300us);
    EXPECT_EQ(job.completed_at(second), 10'300us);
}

TEST(TableOfCases, ThreeSendersToOneNode) {
    ScriptedJob job{4};
    std::vector<ScriptedJob::Handle> receives;
    for (const Rank sender : {r1, r2, r3}) {
        job.send(sender, 0ms, r0, megabyte);
        receives.push_back(job.receive(r0, 0ms, sender));
    }
    job.run();
    for (const auto receive : receives) {
        EXPECT_EQ(job.completed_at(receive), 30'300us);
    }
}

TEST(TableOfCases, SecondSenderStartsLater) {
    ScriptedJob job{3};
    job.send(r1, 0ms, r0, megabyte);
    job.send(r2, 5ms, r0, megabyte);
    const auto first = job.receive(r0, 0ms, r1);
    const auto second = job.receive(r0, 0ms, r2);
    job.run();
    EXPECT_EQ(job.completed_at(first), 15'300us);
    EXPECT_EQ(job.completed_at(second), 20'300us);
}

TEST(SendQueues, EagerPayloadsToOnePeerMoveOneAtATime) {
    ScriptedJob job{2};
    std::vector<ScriptedJob::Handle> receives;
    for (const ByteCount bytes : {50'000, 0, 1000}) {
        job.send(r0, 0ms, r1, bytes);
        receives.push_back(job.receive(r1, 0ms, r0));
    }
    job.run();
    EXPECT_EQ(job.completed_at(receives[0]), 600us);
    EXPECT_EQ(job.completed_at(receives[1]), 600us);
    EXPECT_EQ(job.completed_at(receives[2]), 610us);
}

TEST(SendQueues, RendezvousPayloadsGoInTheOrderThatTheyBecameReady) {
    ScriptedJob job{2};
    job.send(r0, 0ms, r1, megabyte, Tag{1});
    job.send(r0, 0ms, r1, megabyte, Tag{2});
    const auto sent_second = job.receive(r1, 0ms, r0, Tag{2});
    const auto sent_first = job.receive(r1, 1ms, r0, Tag{1});
    job.run();
    EXPECT_EQ(job.completed_at(sent_second), 10'300us);
    EXPECT_EQ(job.completed_at(sent_first), 20'300us);
}

// From 1 ms the two share the link, so the 50 kB take 1 ms, and cost the megabyte 0.5 ms.
TEST(SendQueues, AnEagerPayloadSharesTheLinkWithARendezvous) {
    ScriptedJob job{2};
    job.send(r0, 0ms, r1, megabyte);
    job.send(r0, 1ms, r1, 50'000);
    const auto large = job.receive(r1, 0ms, r0);
    const auto small = job.receive(r1, 0ms, r0);
    job.run();
    EXPECT_EQ(job.completed_at(small), 2100us);
    EXPECT_EQ(job.completed_at(large), 10'800us);
}

TEST(Protocols, SynchronousSendCompletesALatencyAfterItsMatch) {
    ScriptedJob job{2};
    const auto early = job.send(r0, 0ms, r1, 50'000, {}, true);
    const auto late = job.send(r0, 0ms, r1, 8, {}, true);
    job.receive(r1, 0ms, r0);
    job.receive(r1, 3ms, r0);
    job.run();
    EXPECT_EQ(job.completed_at(early), 200us);
    EXPECT_EQ(job.completed_at(late), 3100us);
}

TEST(Protocols, RanksOfOneNodeUseItsLatencyAndBandwidth) {
    Platform platform = example_platform();
    platform.node = {.ranks = 2, .latency = 1us, .bandwidth = {1e9}};
    ScriptedJob job{3, platform};
    job.send(r0, 0ms, r1, 1000);
    job.send(r0, 0ms, r2, 1000);
    const auto near = job.receive(r1, 0ms, r0);
    const auto far = job.receive(r2, 0ms, r0);
    job.run();
    EXPECT_EQ(job.completed_at(near), 2us);
    EXPECT_EQ(job.completed_at(far), 110us);
}

TEST(Matching, GoesByTimeThenRank) {
    for (unsigned host = 0; host < 20; ++host) {
        ScriptedJob job{4};
        job.send(r1, 2ms, r0, 0);
        job.send(r2, 2ms, r0, 0);
        job.send(r3, 1ms, r0, 0);
        const std::array receives{job.receive(r0, 0ms, any_source),
                                  job.receive(r0, 0ms, any_source),
                                  job.receive(r0, 9ms, any_source)};
        job.run(host);
        EXPECT_EQ(job.matches.at(receives[0]).source, r3);
        EXPECT_EQ(job.matches.at(receives[1]).source, r1);
        EXPECT_EQ(job.matches.at(receives[2]).source, r2);
    }
}

TEST(Matching, AnyTagSkipsInternalMessages) {
    ScriptedJob job{2};
    job.send(r0, 0ms, r1, 0, Tag{-16});
    job.send(r0, 0ms, r1, 0, Tag{4});
    const auto receive = job.receive(r1, 0ms, r0, any_tag);
    job.run();
    EXPECT_EQ(job.matches.at(receive).tag, Tag{4});
    EXPECT_EQ(job.engine().undelivered_messages(), 1);
}

TEST(Matching, AnArrivalPrecedesACancelAtTheSameInstant) {
    for (const Duration cancel_at : {Duration{100us} - Duration{1}, Duration{100us}}) {
        ScriptedJob job{2};
        job.send(r0, 0ms, r1, 0);
        const auto receive = job.receive(r1, 0ms, r0);
        job.add(r1, cancel_at, post::Cancel{receive.request});
        job.run();
        EXPECT_EQ(job.completions.at(receive).outcome == notice::Outcome::cancelled,
                  cancel_at < 100us);
    }
}

TEST(Matching, AClaimedRendezvousStartsWhenItIsReceived) {
    ScriptedJob job{2};
    const auto send = job.send(r0, 0ms, r1, megabyte);
    const RequestId probe = job.next_request(r1);
    job.add(r1, 0ms, post::Probe{probe, {{}, any_source, any_tag}, true, true});
    job.wait({r1, probe});
    job.add(r1, 5ms, post::ReceiveClaimed{probe});
    job.run();
    EXPECT_EQ(job.completed_at(send), 15'200us);
}

// The envelope arrives at 100 us and the payload at 600 us.
TEST(Matching, AnEnvelopeWakesAProbeBeforeItsPayloadArrives) {
    for (unsigned host = 0; host < 10; ++host) {
        ScriptedJob job{2};
        job.send(r0, 0ms, r1, 50'000);
        const ScriptedJob::Handle probe{r1, job.next_request(r1)};
        job.add(r1, 0ms, post::Probe{probe.request, {{}, r0, any_tag}, true, false});
        job.wait(probe);
        job.send(r1, 0ms, r0, 0);
        const auto answer = job.receive(r0, 0ms, r1);
        job.run(host);
        EXPECT_EQ(job.completed_at(answer), 200us);
    }
}

TEST(Deadlock, SaysWhoWaitsForWhat) {
    ScriptedJob job{3};
    job.wait(job.send(r0, 1ms, r1, megabyte, Tag{3}));
    job.receive(r1, 0ms, r2, Tag{8});
    job.wait(job.receive(r1, 0ms, any_source, Tag{4}));
    job.run();
    ASSERT_TRUE(job.engine().deadlocked());
    EXPECT_EQ(describe_deadlock(job.engine(), [](Rank) { return std::string{}; }),
              "deadlock on the modelled machine (ranks are those of MPI_COMM_WORLD):\n"
              "  rank 0 waits since 1 ms for a send of 1000000 bytes to rank 1 (tag 3, "
              "MPI_COMM_WORLD)\n"
              "  rank 1 waits since 0 s for a receive from any rank (tag 4, MPI_COMM_WORLD)\n"
              "  in MPI_Finalize: rank 2");
}

TEST(Deadlock, LeavesOutWhatHasArrivedAlsoIfCompletionsAreToldLate) {
    for (unsigned host = 0; host < 10; ++host) {
        ScriptedJob job{2};
        job.tell_completions_late();
        job.send(r0, 1ms, r1, 8, Tag{1});
        job.add(r1, 0ms, post::Await{job.receive(r1, 0ms, r0, Tag{1}).request});
        job.wait(job.receive(r1, 0ms, r0, Tag{2}));
        job.run(host);
        ASSERT_EQ(job.engine().endpoint(r1).pending_operations().size(), 1);
        EXPECT_EQ(job.engine().endpoint(r1).pending_operations()[0].peer.tag, Tag{2});
    }
}

class Releases final : public NoticeSink {
public:
    void notify(Rank /*rank*/, const Notice& notice) override {
        if (const auto* release = std::get_if<notice::Released>(&notice)) {
            all.push_back(*release);
        }
    }
    std::vector<notice::Released> all;
};

TEST(Lookahead, APollIsAnsweredOnceEveryOtherRankIsWithinALatency) {
    Releases releases;
    Engine engine{example_platform(), 2, releases};
    engine.post(r0, {Instant{1ms}, post::Block{}});
    engine.promise(r1, Instant{900us});
    engine.advance();
    EXPECT_TRUE(releases.all.empty());
    EXPECT_EQ(engine.held_back_by(), r1);
    engine.promise(r1, Instant{950us});
    engine.advance();
    ASSERT_EQ(releases.all.size(), 1);
    EXPECT_EQ(releases.all[0].at, Instant{1ms});
    EXPECT_EQ(releases.all[0].quiet_until, Instant{1050us});
}

// Rank 0 has sent 100 empty messages and stands at 1 ms. Rank 1 asks for the first at 5 ms.
std::size_t releases_past_the_sender(const std::string& overrides, bool has_other_receive) {
    Releases releases;
    Engine engine{example_platform(overrides), 2, releases};
    for (std::uint64_t sequence = 0; sequence < 100; ++sequence) {
        engine.post(r0, {Instant{}, post::Send{.destination = r1, .sequence = sequence}});
    }
    engine.promise(r0, Instant{1ms});
    if (has_other_receive) {
        engine.post(r1, {Instant{}, post::Receive{RequestId{1}, {{}, r0, Tag{1}}}});
    }
    engine.post(r1, {Instant{5ms}, post::Receive{{}, {{}, any_source, any_tag}}});
    engine.post(r1, {Instant{5ms}, post::Await{}});
    engine.post(r1, {Instant{5ms}, post::Block{post::Until::all_awaited}});
    engine.advance();
    return releases.all.size();
}

TEST(Backlog, AReceiverGoesPastItsSenderOnlyWhereNothingCanChangeThat) {
    EXPECT_EQ(releases_past_the_sender("", false), 1);
    EXPECT_EQ(releases_past_the_sender("", true), 0);
    EXPECT_EQ(releases_past_the_sender("mpi.async_progress=false", false), 0);
}

// Two senders of a message every 10 us, and a receiver that takes one every 30 us.
TEST(Backlog, EveryInterleavingGivesTheDerivedTimesAndMatches) {
    constexpr int messages = 200;
    for (unsigned host = 0; host < 20; ++host) {
        ScriptedJob job{3};
        std::vector<ScriptedJob::Handle> receives;
        for (int message = 0; message < messages; ++message) {
            job.send(message % 2 == 0 ? r0 : r2, message * 5us, r1, 0);
            job.wait(receives.emplace_back(job.receive(r1, 100us + message * 30us, any_source)));
        }
        job.run(host);
        for (int message = 0; message < messages; ++message) {
            EXPECT_EQ(job.completed_at(receives[message]), 100us + message * 30us);
            EXPECT_EQ(job.matches[receives[message]].source, message % 2 == 0 ? r0 : r2);
        }
    }
}

// Rounds of random messages, with wildcards and many ties. Returns each match and completion.
std::vector<std::tuple<ScriptedJob::Handle, Duration, Rank>> random_job(unsigned program,
                                                                        unsigned host) {
    constexpr std::size_t ranks = 6;
    constexpr std::array variations{
        "", "mpi.async_progress=false,nic.message_rate=20kHz,nic.flow_bandwidth=60MB/s",
        "mpi.control_queues=true,mpi.send_buffer=50kB,network.topology=torus",
        "mpi.async_progress=false,mpi.control_queues=true,mpi.send_buffer=50kB,mpi.header=80B,"
        "nic.queue=20kB,nic.packet=8kB,nic.burst=3kB,nic.ack_share=0.02,nic.message_rate=50kHz"};
    Platform platform = example_platform(variations.at(program % variations.size()));
    platform.node.ranks = 1 + program % 3;
    ScriptedJob job{ranks, platform};
    if (host % 2 == 1) {
        job.tell_completions_late();
    }
    std::mt19937 dice{program};
    for (int round = 0; round < 10; ++round) {
        const auto when = [&] { return round * 1ms + dice() % 4 * 50us; };
        std::vector<ScriptedJob::Handle> receives;
        for (int message = 0; message < 12; ++message) {
            const auto from = id_at<Rank>(dice() % ranks);
            const auto to = id_at<Rank>(dice() % ranks);
            const ByteCount bytes = dice() % 4 * 33'333;
            job.send(from, when(), to, bytes, Tag{round}, dice() % 4 == 0);
            receives.push_back(
                job.receive(to, when(), round % 2 == 0 ? any_source : from, Tag{round}));
        }
        for (const auto receive : receives) {
            if (round % 3 == 0) {
                job.wait(receive);
            } else {
                job.add(receive.rank, {}, post::Await{receive.request});
            }
        }
        for (std::size_t rank = 0; rank < ranks; ++rank) {
            job.add(id_at<Rank>(rank), {}, post::Block{post::Until::all_awaited});
        }
    }
    job.run(host);
    EXPECT_TRUE(job.engine().all_finished());
    EXPECT_EQ(job.broken_promises, 0);
    EXPECT_EQ(job.matches.size(), 120);
    std::vector<std::tuple<ScriptedJob::Handle, Duration, Rank>> outcome;
    for (const auto& [handle, completion] : job.completions) {
        outcome.emplace_back(handle, job.completed_at(handle), job.matches[handle].source);
    }
    return outcome;
}

TEST(HostIndependence, EveryInterleavingGivesTheSameTimesAndMatches) {
    for (unsigned program = 0; program < 48; ++program) {
        const auto first = random_job(program, 0);
        for (unsigned host = 1; host < 6; ++host) {
            EXPECT_TRUE(random_job(program, host) == first) << program << " on host " << host;
        }
    }
}

} // namespace
} // namespace vtime::test
