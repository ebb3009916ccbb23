// A modelled machine stands in for a published one, so the right keys are known.
#include "calibration/published/comparison.hpp"
#include "calibration/published/fit_to_curves.hpp"
#include "calibration/published/prediction.hpp"
#include "tests/unit/refusals.hpp"

#include <gtest/gtest.h>

namespace vtime::calibration {
namespace {

using namespace std::chrono_literals;

Curve curve_on(const Platform& machine, std::string_view benchmark, std::uint32_t nodes,
               std::uint32_t ranks_per_node, std::initializer_list<ByteCount> sizes) {
    Curve curve{benchmark_named(benchmark), nodes, ranks_per_node, 16};
    for (const ByteCount bytes : sizes) {
        const double seconds = predict_seconds(machine, curve, bytes);
        curve.values[bytes] =
            curve.benchmark->gives_rate() ? curve.streamed_bytes(bytes) / seconds : seconds;
    }
    return curve;
}

// As a user gets it: through its file.
Platform fitted_to(const std::vector<Curve>& curves, std::string_view known = {}) {
    return parse_platform(text_of(fit_to_curves(curves, "default", known).platform), "fit.toml");
}

testing::AssertionResult is_within(double share, double found, double right) {
    return std::abs(found / right - 1) <= share
               ? testing::AssertionSuccess()
               : testing::AssertionFailure() << found << " in place of " << right;
}

std::vector<Curve> pairs_of_a_fabric() {
    const Platform machine = load_platform(
        "default", "network.bandwidth=20GB/s,node.nic_latency=300ns,mpi.send_overhead=200ns,"
                   "mpi.recv_overhead=200ns,nic.message_rate=10MHz,"
                   "mpi.protocol_latency_at.4B=0ns,mpi.protocol_latency_at.8KiB=3us");
    const std::initializer_list<ByteCount> sizes{4, 8192, 1U << 20U};
    return {curve_on(machine, "osu_latency", 2, 1, sizes), curve_on(machine, "osu_bw", 2, 1, sizes),
            curve_on(machine, "osu_mbw_mr", 2, 4, {4})};
}

TEST(CurveFit, TellsLatencyFromOverheadAndBandwidth) {
    const Platform fit = fitted_to(pairs_of_a_fabric());
    EXPECT_TRUE(is_within(0.01, fit.network.bandwidth.bytes_per_second, 20e9));
    EXPECT_TRUE(is_within(0.02, to_seconds(fit.node.nic_latency), 300e-9));
    EXPECT_TRUE(is_within(0.02, to_seconds(fit.mpi.send_overhead.of(0)), 200e-9));
    EXPECT_TRUE(is_within(0.02, fit.nic.message_rate.value_or(Frequency{}).hertz, 10e6));
    EXPECT_TRUE(is_within(0.05, to_seconds(fit.mpi.protocol_latency.of(8192)), 3e-6));
}

TEST(CurveFit, LeavesKnownKeysAlone) {
    const Platform fit =
        fitted_to(pairs_of_a_fabric(), "network.bandwidth=25GB/s,node.nic_latency=0ns");
    EXPECT_EQ(fit.network.bandwidth.bytes_per_second, 25e9);
    EXPECT_EQ(fit.node.nic_latency, 0ns);
    EXPECT_TRUE(is_within(0.01, fit.mpi.wire_bytes(1U << 20U), (1U << 20U) * 25.0 / 20));
    EXPECT_TRUE(is_within(0.02, to_seconds(fit.network.latency), 800e-9));
}

TEST(CurveFit, FindsANodesMemoryCachesAndArithmetic) {
    const Platform machine = load_platform(
        "default",
        "node.ranks=8,node.latency=50ns,mpi.local_overhead=100ns,mpi.crowd_overhead=60ns,"
        "node.copy_bandwidth=15GB/s,node.cached_copy_bandwidth=60GB/s,"
        "mpi.cache_limit=1MiB,mpi.reduce_bandwidth=3GB/s");
    const Platform fit = fitted_to(
        {curve_on(machine, "imb_pingpong", 1, 2, {0, 16384, 1U << 20U}),
         curve_on(machine, "imb_alltoall", 1, 8, {8, 32768, 65536, 131072, 262144, 4U << 20U}),
         curve_on(machine, "imb_allreduce", 1, 8, {65536})});
    EXPECT_EQ(fit.node.ranks, 8);
    EXPECT_EQ(fit.mpi.cache_limit, 1U << 20U);
    EXPECT_TRUE(is_within(0.03, fit.node.bandwidth.bytes_per_second, 10e9));
    EXPECT_TRUE(is_within(0.05, to_seconds(fit.mpi.crowd_overhead), 60e-9));
    const auto rate = [](std::optional<Bandwidth> bandwidth) {
        return bandwidth.value_or(Bandwidth{}).bytes_per_second;
    };
    EXPECT_TRUE(is_within(0.03, rate(fit.node.copy_bandwidth), 15e9));
    EXPECT_TRUE(is_within(0.03, rate(fit.node.cached_copy_bandwidth), 60e9));
    EXPECT_TRUE(is_within(0.05, rate(fit.mpi.reduce_bandwidth), 3e9));
}

// The machine's library differs from the base's, which one node must tell for four.
TEST(CurveFit, CarriesANodesCollectivesOverToMoreNodes) {
    const std::string node = "node.ranks=16,mpi.collectives=hierarchical,node.latency=50ns,"
                             "mpi.local_overhead=100ns";
    const Platform machine =
        load_platform("default", node + ",mpi.pack_overhead=80ns,mpi.shared_ranks=16,"
                                        "mpi.shared_allgather_at.128B=3us,"
                                        "mpi.shared_allgather_at.16KiB=90us,"
                                        "mpi.shared_allreduce_at.8B=1us");
    std::vector<Curve> curves{curve_on(machine, "imb_sendrecv", 1, 16, {8})};
    const auto benchmarks = {"imb_allgather", "imb_allreduce", "imb_alltoall"};
    for (const std::string_view benchmark : benchmarks) {
        curves.push_back(curve_on(machine, benchmark, 1, 16, {8, 1024}));
    }
    const Platform fit = fitted_to(curves, node);
    EXPECT_TRUE(is_within(0.01, to_seconds(fit.mpi.pack_overhead.empty), 80e-9));
    EXPECT_TRUE(
        is_within(0.01, to_seconds(fit.mpi.shared.time_for(Operation::allgather, 16384)), 90e-6));
    for (const std::string_view benchmark : benchmarks) {
        const Curve across = curve_on(machine, benchmark, 4, 16, {64});
        EXPECT_TRUE(is_within(0.01, predict_seconds(fit, across, 64), across.seconds_at(64)))
            << benchmark;
    }
}

// The figures of a data sheet say nothing of middle sizes or of caches.
TEST(CurveFit, KeepsWhatTheBaseKnowsBetter) {
    const std::vector<Curve> curves{
        {benchmark_named("osu_latency"), 2, 1, 64, {{8, 1.4e-6}}},
        {benchmark_named("osu_bw"), 2, 1, 64, {{1U << 20U, 23.5e9}}},
        {benchmark_named("osu_alltoall"), 1, 4, 64, {{4U << 20U, 5e-3}}}};
    const Platform base = load_platform("infiniband-hdr", "");
    const Platform fit = fit_to_curves(curves, "infiniband-hdr", "").platform;
    EXPECT_EQ(fit.mpi.protocol_latency.of(8192), base.mpi.protocol_latency.of(8192));
    EXPECT_EQ(fit.mpi.cache_limit, base.mpi.cache_limit);
}

TEST(CurveFit, TakesAShortPingPongsBandwidthIfThatIsHigher) {
    const Platform machine = load_platform("default", "network.bandwidth=50GB/s");
    const Platform fit = fitted_to({curve_on(machine, "osu_latency", 2, 1, {0, 4096, 131072})});
    EXPECT_TRUE(is_within(0.01, fit.network.bandwidth.bytes_per_second, 50e9));
    EXPECT_EQ(fit.mpi.eager_limit, machine.mpi.eager_limit);
}

TEST(CurveFit, NeverLooksAtCollectivesAcrossNodes) {
    const Curve across{benchmark_named("osu_alltoall"), 2, 4, 64, {{8, 1.0}}};
    std::vector<Curve> curves = pairs_of_a_fabric();
    const std::string without = text_of(fitted_to(curves));
    curves.push_back(across);
    EXPECT_EQ(text_of(fitted_to(curves)), without);
    EXPECT_TRUE(refused_with("a fit needs", [&] { fitted_to({across}); }));
}

// On the default platform an empty message takes 1 us.
TEST(Comparison, GivesTheErrorOfTheTimeAndCountsWhatItLeavesOut) {
    const std::vector<Curve> curves{{benchmark_named("osu_latency"), 2, 1, 64, {{0, 4e-6}}},
                                    {benchmark_named("osu_alltoall"), 4, 1, 64, {{8, 1e-6}}}};
    std::vector<ComparedPoint> points = points_to_compare(curves);
    for (ComparedPoint& point : points) {
        predict(point, load_platform("default", ""), 11);
    }
    EXPECT_EQ(csv_of(points),
              "kind,benchmark,nodes,ranks_per_node,bytes,measured,predicted,unit,error\n"
              "pairs across nodes,osu_latency,2,1,0,4,1,us,-0.7500\n"
              "collectives across nodes,osu_alltoall,4,1,8,1,,us,\n");
    EXPECT_TRUE(summary_of(points).ends_with("--most-messages: 1.\n"));
}

} // namespace
} // namespace vtime::calibration
