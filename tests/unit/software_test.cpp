// The keys of [mpi], [nic] and [noise], on the example platform: L is 100 us, and a byte takes 10
// ns.
#include "calibration/fit.hpp"
#include "calibration/simulation.hpp"
#include "platform_models/config/platform_file.hpp"
#include "rank_model/timeline.hpp"
#include "support/input_error.hpp"
#include "tests/unit/scripted_job.hpp"

#include <gtest/gtest.h>

namespace vtime::test {
namespace {

// Packets of 1,000 B take 10 us.
const std::string queues = "nic.queue=100kB,nic.packet=1000B,";

// When a megabyte, sent at zero to a waiting receiver, is received and its send is complete.
std::pair<Duration, Duration> one_megabyte(const std::string& overrides) {
    ScriptedJob job{2, example_platform(overrides)};
    const auto send = job.send(r0, 0ms, r1, megabyte);
    const auto receive = job.receive(r1, 0ms, r0);
    job.run();
    return {job.completed_at(receive), job.completed_at(send)};
}

struct Sending {
    Rank from;
    Duration at;
    Rank to;
    ByteCount bytes;
};

// When each is received, by receivers that wait from the start.
std::vector<Duration> arrivals(const std::string& overrides, const std::vector<Sending>& sendings) {
    ScriptedJob job{4, example_platform(overrides)};
    std::vector<ScriptedJob::Handle> receives;
    receives.reserve(sendings.size());
    for (const Sending& each : sendings) {
        receives.push_back(job.receive(each.to, 0ms, each.from));
    }
    for (const Sending& each : sendings) {
        job.send(each.from, each.at, each.to, each.bytes);
    }
    job.run();
    std::vector<Duration> times(receives.size());
    std::transform(receives.begin(), receives.end(), times.begin(),
                   [&](auto receive) { return job.completed_at(receive); });
    return times;
}

using Times = std::vector<Duration>;

TEST(BySize, OverheadsJoinTheirPointsAndThenStayLevel) {
    const TimeBySize overhead =
        example_platform("mpi.send_overhead=1us,mpi.send_overhead_at.3kB=9us,"
                         "mpi.send_overhead_at.1kB=7us,mpi.send_overhead_at.1000B=3us")
            .mpi.send_overhead;
    EXPECT_EQ((Times{overhead.of(0), overhead.of(500), overhead.of(1000), overhead.of(2000),
                     overhead.of(megabyte)}),
              (Times{1us, 2us, 3us, 6us, 9us}));
}

TEST(BySize, OverridingThePlainKeyMovesTheWholeCurve) {
    const std::string file = "mpi.recv_overhead=2us,mpi.recv_overhead_at.1kB=5us,";
    EXPECT_EQ(example_platform(file + "mpi.recv_overhead=10us").mpi.recv_overhead.of(1000), 13us);
}

TEST(InNetwork, TheDataCrossesTheNarrowestLink) {
    for (const char* narrow : {"link.bandwidth.switch-node1=1MB/s", "nic.flow_bandwidth=1MB/s"}) {
        ScriptedJob job{2, example_platform(std::string{"mpi.offload_limit=1kB,"} + narrow)};
        for (const std::uint32_t place : {0U, 1U}) {
            job.add(Rank{place}, 0ms,
                    post::Barrier{.place = place,
                                  .members = 2,
                                  .kind = post::Barrier::Kind::in_network,
                                  .bytes = 1000});
        }
        job.run();
        EXPECT_EQ(job.completed_at({r0, {}}), 1100us) << narrow;
    }
}

TEST(BySize, EfficiencyAndHeaderStretchOnlyWhatCrossesTheNetwork) {
    const std::string curve =
        "mpi.header=100B,mpi.efficiency_at.1kB=0.5,mpi.efficiency_at.3kB=0.75";
    // On the wire: 100, 1,050, 3,000 and 40,000 B.
    EXPECT_EQ(
        arrivals(
            curve,
            {{r0, 0ms, r1, 0}, {r0, 1ms, r1, 500}, {r0, 2ms, r1, 2000}, {r0, 3ms, r1, 30'000}}),
        (Times{101us, 1'110'500ns, 2130us, 3500us}));
    EXPECT_EQ(arrivals(curve + ",node.ranks=2", {{r0, 0ms, r1, 1000}}), Times{300ns});
}

TEST(Progress, WithoutItARendezvousWaitsForEachRank) {
    for (const auto& [sender_waits_at, receiver_waits_at, expected] :
         {std::tuple{0ms, 0ms, 10'300us},
          {50ms, 0ms, 60'100us},
          {0ms, 30ms, 40'200us},
          {20ms, 30ms, 40'200us}}) {
        ScriptedJob job{2, example_platform("mpi.async_progress=false")};
        job.wait(job.send(r0, 0ms, r1, megabyte), sender_waits_at);
        const auto receive = job.receive(r1, 0ms, r0);
        job.wait(receive, receiver_waits_at);
        job.run();
        EXPECT_EQ(job.completed_at(receive), expected);
    }
}

TEST(Progress, APollNoticesARequestAndALaterReceiveAnswersItAtOnce) {
    ScriptedJob job{2, example_platform("mpi.async_progress=false")};
    job.send(r0, 0ms, r1, megabyte);
    job.add(r1, 1ms, post::Block{post::Until::now});
    const auto receive = job.receive(r1, 5ms, r0);
    job.wait(receive, 30ms);
    job.run();
    EXPECT_EQ(job.completed_at(receive), 15'200us);
}

TEST(Streams, AReplyWaitsBehindPayload) {
    // The first flow lasts from 0.2 to 10.2 ms. The second's reply goes the same way.
    const std::vector<Sending> crossing{{r0, 0ms, r1, megabyte}, {r1, 1ms, r0, megabyte}};
    EXPECT_EQ(arrivals("", crossing), (Times{10'300us, 11'300us}));
    EXPECT_EQ(arrivals("mpi.control_queues=true", crossing), (Times{10'300us, 20'400us}));
    EXPECT_EQ(arrivals(queues + "mpi.control_queues=true", crossing), (Times{10'300us, 20'400us}));
}

TEST(Streams, SoDoesASmallMessageButOnlyToTheSamePeer) {
    EXPECT_EQ(arrivals("mpi.control_queues=true",
                       {{r0, 0ms, r1, megabyte}, {r0, 1ms, r1, 1000}, {r0, 1ms, r2, 0}}),
              (Times{10'300us, 10'310us, 1100us}));
}

TEST(SendBuffer, ASendIsCompleteWithThatMuchLeft) {
    for (const std::string& links : {std::string{}, queues}) {
        EXPECT_EQ(one_megabyte(links + "mpi.send_buffer=400kB"),
                  (std::pair<Duration, Duration>{10'300us, 6300us}));
        EXPECT_EQ(one_megabyte(links + "mpi.send_buffer=2MB").second, 300us);
    }
}

TEST(SendBuffer, WhatIsAheadTakesRoomToo) {
    ScriptedJob job{2, example_platform("mpi.send_buffer=1.5MB")};
    job.send(r0, 0ms, r1, megabyte);
    const auto second = job.send(r0, 0ms, r1, megabyte);
    job.receive(r1, 0ms, r0);
    job.receive(r1, 0ms, r0);
    job.run();
    EXPECT_EQ(job.completed_at(second), 5300us);
}

TEST(Nics, TheMessageRateHoldsOutwardAndInwardForAllRanksOfANode) {
    const Times spaced{100us, 1100us, 2100us};
    EXPECT_EQ(
        arrivals("nic.message_rate=1kHz", {{r0, 0ms, r1, 0}, {r0, 0ms, r2, 0}, {r0, 0ms, r3, 0}}),
        spaced);
    EXPECT_EQ(
        arrivals("nic.message_rate=1kHz", {{r1, 0ms, r0, 0}, {r2, 0ms, r0, 0}, {r3, 0ms, r0, 0}}),
        spaced);
    const std::vector<Sending> pairs{{r0, 0ms, r2, 0}, {r1, 0ms, r3, 0}};
    EXPECT_EQ(arrivals("nic.message_rate=1kHz,node.ranks=2", pairs), (Times{100us, 1100us}));
    EXPECT_EQ(arrivals("nic.message_rate=1kHz,node.ranks=2,node.nics=2", pairs),
              (Times{100us, 100us}));
}

TEST(Nics, AFlowHasACap) {
    EXPECT_EQ(one_megabyte("nic.flow_bandwidth=25MB/s").first, 40'300us);
    EXPECT_EQ(one_megabyte(queues + "nic.flow_bandwidth=25MB/s").first, 40'300us);
    const std::vector<Sending> two{{r0, 0ms, r1, megabyte}, {r0, 0ms, r2, megabyte}};
    EXPECT_EQ(arrivals("nic.flow_bandwidth=40MB/s", two), (Times{25'300us, 25'300us}));
    EXPECT_EQ(arrivals("nic.flow_bandwidth=80MB/s", two), (Times{20'300us, 20'300us}));
}

TEST(Queues, MessagesThatFitLeaveOneAfterAnother) {
    const std::vector<Sending> two{{r0, 0ms, r1, 50'000}, {r0, 0ms, r2, 50'000}};
    EXPECT_EQ(arrivals("", two), (Times{1100us, 1100us}));
    EXPECT_EQ(arrivals(queues, two), (Times{600us, 1100us}));
}

TEST(Queues, AMessageWaitsBehindAnotherPeersQueue) {
    EXPECT_EQ(arrivals(queues, {{r0, 0ms, r1, megabyte}, {r0, 5ms, r2, 1000}}),
              (Times{10'310us, 6110us}));
}

TEST(Queues, GoRoundARemovedLink) {
    const std::string ring =
        "network.topology=torus,network.dimensions=4,link.removed.node0-node1=true";
    EXPECT_EQ(arrivals(queues + ring, {{r0, 0ms, r1, 1000}}), Times{160us});
}

TEST(Queues, AnIncastKeepsItsLinkBusy) {
    EXPECT_EQ(arrivals(queues,
                       {{r1, 0ms, r0, megabyte}, {r2, 0ms, r0, megabyte}, {r3, 0ms, r0, megabyte}}),
              (Times{30'280us, 30'290us, 30'300us}));
}

TEST(Queues, ABurstIsEarnedByRestingUpToItsSize) {
    // The bucket is empty at 0.4 ms, and has earned 5,000 B at 0.45 ms.
    EXPECT_EQ(arrivals(queues + "nic.burst=10kB",
                       {{r0, 0ms, r1, 50'000}, {r0, 450us, r1, 8000}, {r0, 9ms, r1, 12'000}}),
              (Times{500us, 580us, 9120us}));
}

TEST(Queues, AcknowledgementsLoadTheWayBack) {
    EXPECT_EQ(one_megabyte(queues + "nic.ack_share=0.05").first, 10'300us);
    // Each link carries 5% more, but for the acknowledgements of the last queueful.
    for (const Duration time : arrivals(queues + "nic.ack_share=0.05",
                                        {{r0, 0ms, r1, megabyte}, {r1, 0ms, r0, megabyte}})) {
        EXPECT_GE(time, 10'750us);
        EXPECT_LE(time, 10'800us);
    }
}

TEST(Noise, TakesItsShareOfWorkAtTimesThatTheSeedAndTheRankDecide) {
    const auto reading = [](std::uint32_t seed, Rank rank) {
        const MpiSpec mpi;
        Timeline timeline{mpi, {{.seed = seed, .period = 1ms, .length = 200us}, rank}};
        int steps = 0;
        for (; timeline.now() == Instant{steps * 1ns}; ++steps) {
            timeline.add_burst(1ns, {});
        }
        EXPECT_EQ(timeline.now(), Instant{steps * 1ns + 200us});
        timeline.add_burst(800ms - steps * 1ns, {});
        EXPECT_EQ(timeline.usage().compute, 1s);
        return steps;
    };
    EXPECT_EQ(reading(1, r0), reading(1, r0));
    EXPECT_NE(reading(1, r0), reading(2, r0));
    EXPECT_NE(reading(1, r0), reading(1, r1));
}

TEST(Noise, DelaysOnlyTheWaitsThatEndInAnInterruption) {
    const MpiSpec mpi;
    Timeline timeline{mpi, {{.period = 1ms, .length = 200us}, r0}};
    int delayed = 0;
    for (int wait = 1; wait <= 2000; ++wait) {
        const Instant end{wait * 1013us};
        timeline.wait_until(end);
        EXPECT_LE(timeline.now(), end + 400us); // two may be back to back
        delayed += timeline.now() > end ? 1 : 0;
    }
    EXPECT_NEAR(delayed, 400, 60);
}

TEST(Noise, SpreadsTransfersEvenly) {
    std::vector<Sending> sendings;
    sendings.reserve(500);
    for (int each = 0; each < 500; ++each) {
        sendings.push_back({r0, each * 1ms, r1, 10'000});
    }
    Times flows = arrivals("noise.transfer=0.1", sendings);
    for (std::size_t each = 0; each < flows.size(); ++each) {
        flows[each] -= sendings[each].at + 100us;
    }
    std::sort(flows.begin(), flows.end());
    EXPECT_NEAR(to_seconds(flows.front()), 90e-6, 0.3e-6);
    EXPECT_NEAR(to_seconds(flows[250]), 100e-6, 1.5e-6);
    EXPECT_NEAR(to_seconds(flows.back()), 110e-6, 0.3e-6);
}

TEST(SoftwareKeys, TheReleasedFixtureIsRead) {
    const Platform platform = load_platform(VTIME_FIXTURES "/platform-v1-software.toml", "");
    const MpiSpec& mpi = platform.mpi;
    EXPECT_EQ((Times{mpi.send_overhead.of(500), mpi.recv_overhead.of(500),
                     mpi.local_overhead->of(500), mpi.offload_latency, *platform.noise.length}),
              (Times{2us, 2us, 50ns, 2us, 10us}));
    EXPECT_EQ((std::vector{*platform.nic.queue, platform.nic.packet, platform.nic.burst,
                           mpi.send_buffer, *mpi.offload_limit}),
              (std::vector<ByteCount>{131'072, 9000, 3000, 2'000'000, 256}));
    EXPECT_EQ(mpi.wire_bytes(500), 1040);
    EXPECT_TRUE(mpi.control_queues && !mpi.async_progress);
}

TEST(SoftwareKeys, MistakesAreRefused) {
    for (const char* overrides :
         {"mpi.header=1kB,mpi.efficiency_at.64B=1", "nic.burst=3kB", "nic.ack_share=0.02",
          "nic.queue=2kB", "nic.queue=1GB", "noise.period=1ms", "noise.period=1ms,noise.length=1ms",
          "noise.transfer=2", "mpi.efficiency_at.1kB=90", "mpi.efficiency_at.1024=0.5",
          "mpi.offload_latency=1us", "mpi.async_progress=maybe"}) {
        EXPECT_THROW(example_platform(overrides), InputError) << overrides;
    }
}

// A modelled machine stands in for the real one, so the right answer is known.
class ModelledTestbed final : public calibration::Testbed {
public:
    ModelledTestbed(const std::string& overrides, Layout layout)
        : platform_{example_platform(overrides)}, layout_{layout} {}

    [[nodiscard]] Layout layout() const override { return layout_; }
    calibration::Readings run(const calibration::Scripts& scripts) override {
        return calibration::simulate(scripts, platform_);
    }
    void dismiss(calibration::Role /*role*/) override {}
    void show_progress(int /*percent*/, std::string_view /*stage*/) override {}

    Platform calibrate() {
        const calibration::FittedPlatform fit = calibration::fit_platform(*this);
        return parse_platform(fit.file_text(fit.report()), "fit.toml", "");
    }

private:
    Platform platform_;
    Layout layout_;
};

TEST(Calibration, TellsAProtocolsLatencyFromItsOverheads) {
    const Platform fit = ModelledTestbed{
        "network.bandwidth=1GB/s,network.latency=1us,mpi.protocol_latency_at.4KiB=4us,"
        "mpi.send_overhead_at.4KiB=1us,mpi.recv_overhead_at.4KiB=1us",
        {.nodes = 2}}.calibrate();
    EXPECT_NEAR(to_seconds(fit.mpi.protocol_latency.of(4096)), 4e-6, 0.1e-6);
    EXPECT_NEAR(to_seconds(fit.mpi.send_overhead.of(4096)), 1e-6, 0.05e-6);
}

TEST(Calibration, FindsAShapedStream) {
    const Platform fit = ModelledTestbed{
        "network.bandwidth=1MB/s,mpi.eager_limit=9000B,mpi.async_progress=false,"
        "mpi.control_queues=true,mpi.send_buffer=100kB,nic.queue=20kB,"
        "nic.burst=3kB,nic.ack_share=0.03",
        {.nodes = 3}}.calibrate();
    EXPECT_NEAR(fit.network.bandwidth.bytes_per_second, 1e6, 0.03e6);
    EXPECT_EQ(fit.mpi.eager_limit, 9000);
    EXPECT_FALSE(fit.mpi.async_progress);
    EXPECT_TRUE(fit.mpi.control_queues);
    EXPECT_NEAR(fit.mpi.send_buffer, 100e3, 5e3);
    EXPECT_NEAR(fit.nic.queue.value_or(0), 20e3, 2e3);
    EXPECT_NEAR(fit.nic.burst, 3e3, 150);
    EXPECT_FALSE(fit.nic.flow_bandwidth);
}

} // namespace
} // namespace vtime::test
