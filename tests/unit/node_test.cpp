// What the ranks of one node share, and the latency of protocols. Between nodes, L is 100 us and a
// byte takes 10 ns. Within one, L is 1 us and a byte takes 1 ns.
#include "calibration/published/prediction.hpp"
#include "tests/unit/refusals.hpp"
#include "tests/unit/scripted_job.hpp"

#include <gtest/gtest.h>

namespace vtime::test {
namespace {

// What a benchmark takes, as calibration::Curve::seconds_at() counts it.
Duration benchmark_time(std::string_view name, std::uint32_t nodes, std::uint32_t ranks_per_node,
                        ByteCount bytes, const std::string& overrides) {
    const Platform platform =
        example_platform("node.latency=1us,node.bandwidth=1GB/s," + overrides);
    return from_seconds(calibration::predict_seconds(
        platform, {calibration::benchmark_named(name), nodes, ranks_per_node}, bytes));
}

// Four pairs, each with one copy under way.
Duration four_copies(ByteCount bytes, const std::string& overrides) {
    return benchmark_time("osu_multi_lat", 1, 8, bytes, overrides);
}

TEST(NodeMemory, IsSharedByAllCopiesInTheNode) {
    EXPECT_EQ(four_copies(10'000, ""), 11us);
    EXPECT_EQ(four_copies(10'000, "node.copy_bandwidth=2GB/s"), 21us);
    EXPECT_EQ(four_copies(10'000, "node.copy_bandwidth=8GB/s"), 11us);
}

// The first half of the ranks is in one domain, and sends to the other.
TEST(NodeMemory, IsDividedAmongNumaDomains) {
    EXPECT_EQ(
        four_copies(10'000, "node.copy_bandwidth=2GB/s,node.hwloc=package:2 [numa] core:4 pu:1"),
        41us);
}

TEST(NodeMemory, DoesNotLimitWhatFitsTheCache) {
    const std::string node = "node.copy_bandwidth=1GB/s,mpi.cache_limit=20kB,";
    EXPECT_EQ(four_copies(10'000, node), 11us);
    EXPECT_EQ(four_copies(10'000, node + "node.cached_copy_bandwidth=2GB/s"), 21us);
    EXPECT_EQ(four_copies(10'001, node + "node.cached_copy_bandwidth=2GB/s"), 41'004ns);
}

// Two ranks swap 1,000 B, but each one's buffers hold four times that.
TEST(NodeMemory, CountsAllBuffersOfACollective) {
    const std::string node = "node.copy_bandwidth=100MB/s,mpi.cache_limit=";
    EXPECT_EQ(benchmark_time("osu_alltoall", 1, 2, 1000, node + "4000B"), 2us);
    EXPECT_EQ(benchmark_time("osu_alltoall", 1, 2, 1000, node + "3999B"), 21us);
}

TEST(NodeMemory, LeavesOtherNodesAndTheNetworkAlone) {
    EXPECT_EQ(benchmark_time("osu_latency", 2, 1, 1000, "node.copy_bandwidth=1MB/s"), 110us);
    const Fabric fabric{example_platform("node.ranks=2,node.copy_bandwidth=1GB/s"), 4};
    const std::size_t links = fabric.capacities().size();
    EXPECT_EQ(fabric.memory_name(id_at<LinkId>(links - 1)), "node1 memory");
    EXPECT_EQ(fabric.memory_name(id_at<LinkId>(links - 3)), "node0 memory");
    EXPECT_EQ(fabric.memory_name(id_at<LinkId>(links - 5)), std::nullopt);
}

TEST(LocalOverhead, GrowsWithTheSizeAndWithEachDoublingOfTheRanks) {
    const std::string keys =
        "mpi.local_overhead=2us,mpi.local_overhead_at.2kB=4us,mpi.crowd_overhead=10us";
    EXPECT_EQ(benchmark_time("osu_latency", 1, 2, 1000, keys), 2us + 2 * 3us);
    EXPECT_EQ(benchmark_time("osu_multi_lat", 1, 4, 1000, keys), 2us + 2 * 13us);
    EXPECT_EQ(benchmark_time("osu_multi_lat", 1, 6, 1000, keys), 2us + 2 * 23us);
    EXPECT_EQ(benchmark_time("osu_multi_lat", 2, 4, 0, keys), 100us);
}

// A window is 64 payloads of 10 us, the last one's latency, and an answer of 4 B.
TEST(ProtocolLatency, DelaysEachPayloadButHoldsNoStreamUp) {
    const std::string keys = "mpi.protocol_latency_at.4B=0us,mpi.protocol_latency_at.1kB=50us";
    EXPECT_EQ(benchmark_time("osu_latency", 2, 1, 1000, keys), 160us);
    EXPECT_EQ(benchmark_time("osu_bw", 2, 1, 1000, keys), 640us + 150us + 100'040ns);
    EXPECT_EQ(benchmark_time("osu_latency", 1, 2, 1000, keys), 2us);
}

TEST(ProtocolLatency, DelaysBothEndsOfARendezvous) {
    ScriptedJob job{2, example_platform("mpi.protocol_latency_at.1kB=50us")};
    const auto send = job.send(r0, 0ms, r1, megabyte);
    const auto receive = job.receive(r1, 0ms, r0);
    job.run();
    EXPECT_EQ(job.completed_at(receive), 10'350us);
    EXPECT_EQ(job.completed_at(send), 10'350us);
}

TEST(ProtocolLatency, LetsNoMessageOvertakeInMatching) {
    for (const std::string transport : {"", ",mpi.control_queues=true"}) {
        ScriptedJob job{2, example_platform("mpi.protocol_latency_at.1kB=1ms" + transport)};
        job.send(r0, 0ms, r1, 1000);
        job.send(r0, 0ms, r1, 0);
        const auto first = job.receive(r1, 0ms, r0);
        const auto second = job.receive(r1, 0ms, r0);
        job.run();
        EXPECT_EQ(job.matches.at(first).bytes, 1000);
        EXPECT_EQ(job.completed_at(first), 1110us);
        EXPECT_EQ(job.completed_at(second), 110us);
    }
}

// The latency from rank 0, and the switches' own time.
TEST(Benchmarks, UseTheSwitchesAsARunWould) {
    EXPECT_EQ(
        benchmark_time("osu_barrier", 8, 1, 0, "mpi.offload_limit=8B,mpi.offload_latency=7us"),
        107us);
}

TEST(NodeKeys, ThatWouldHaveNoEffectAreRefused) {
    EXPECT_TRUE(override_refused("node.cached_copy_bandwidth=1GB/s", "without mpi.cache_limit"));
    EXPECT_TRUE(override_refused("mpi.crowd_overhead=1ns", "without mpi.local_overhead"));
}

} // namespace
} // namespace vtime::test
