// Placement, the inside of a node, and the presets.
#include "platform_models/config/platform_keys.hpp"
#include "tests/unit/refusals.hpp"
#include "tests/unit/scripted_job.hpp"

#include <algorithm>
#include <set>

namespace vtime {
namespace {

using namespace std::chrono_literals;
using Numbers = std::vector<std::size_t>;

const std::string machines = VTIME_FIXTURES "/machines/";

Fabric job_on(const std::string& overrides, std::size_t ranks) {
    return {load_platform("default", overrides), ranks};
}

Numbers nodes_of(const std::string& overrides, std::size_t ranks) {
    const Fabric fabric = job_on(overrides, ranks);
    Numbers nodes;
    for (std::size_t rank = 0; rank < ranks; ++rank) {
        nodes.push_back(
            index_of(fabric.ports_in_use()[index_of(fabric.node_of(id_at<Rank>(rank)))]));
    }
    return nodes;
}

// When the last arrives, of messages sent at once between each of the pairs.
Duration time_for_pairs(const Platform& platform, std::size_t ranks,
                        const std::vector<std::pair<int, int>>& pairs,
                        ByteCount bytes = 1'000'000) {
    test::ScriptedJob job{ranks, platform};
    std::vector<test::ScriptedJob::Handle> receives;
    for (const auto& [from, to] : pairs) {
        job.send(Rank(from), {}, Rank(to), bytes);
        receives.push_back(job.receive(Rank(to), {}, Rank(from)));
    }
    for (const auto& receive : receives) {
        job.wait(receive);
    }
    job.run();
    Duration last{};
    for (const auto& receive : receives) {
        last = std::max(last, job.completed_at(receive));
    }
    return last;
}

// Each message is eager, and takes 1 ms alone on a link.
Platform eager_platform(const std::string& overrides) {
    return load_platform("default", "network.bandwidth=1GB/s,network.latency=1us,"
                                    "mpi.eager_limit=1MB," +
                                        overrides);
}

TEST(Placement, BlockCyclicAndMap) {
    EXPECT_EQ(nodes_of("node.ranks=2", 5), (Numbers{0, 0, 1, 1, 2}));
    EXPECT_EQ(nodes_of("node.ranks=2,placement.policy=cyclic", 5), (Numbers{0, 1, 2, 0, 1}));
    const std::string map = "node.ranks=2,placement.map_file=" + machines + "ranks.map";
    EXPECT_EQ(nodes_of(map, 4), (Numbers{5, 0, 5, 2}));
    EXPECT_EQ(job_on(map, 4).nodes_in_use(), 3);
    EXPECT_TRUE(job_refused(map, 5, "has 5 ranks, but the map file"));
    EXPECT_TRUE(job_refused(map + ",node.ranks=1", 4, "more ranks on node 5 than node.ranks = 1"));
    EXPECT_TRUE(job_refused(map + ",network.nodes=5", 4, "node 5 does not exist"));
    EXPECT_TRUE(job_refused(map + ",placement.policy=block", 4, "would have no effect"));
    EXPECT_TRUE(job_refused("placement.policy=map", 4, "placement.map_file is missing"));
}

TEST(Placement, RandomFillsNodesAndFollowsItsSeed) {
    const std::string random = "node.ranks=4,placement.policy=random";
    const Numbers nodes = nodes_of(random, 40);
    EXPECT_TRUE(std::ranges::is_permutation(nodes, nodes_of("node.ranks=4", 40)));
    EXPECT_FALSE(std::ranges::is_sorted(nodes));
    EXPECT_EQ(nodes, nodes_of(random + ",placement.seed=1", 40));
    EXPECT_NE(nodes, nodes_of(random + ",placement.seed=2", 40));
    const Numbers scattered = nodes_of(random + ",network.nodes=1000", 40);
    EXPECT_EQ(std::set(scattered.begin(), scattered.end()).size(), 10);
    EXPECT_GT(std::ranges::max(scattered), 100); // fails for one seed in 10^10
}

TEST(MapFile, AsPeopleWriteIt) {
    for (const char* text : {"4\n0\n4\n", "\xef\xbb\xbf# nodes\r\n4\r\n\r\n 0 # alone\r\nnode4",
                             "2,4\r0,4\r1,0\r,\r", "0\t4\n1 0\n2;  node4\n"}) {
        EXPECT_EQ(parse_map(text, "my.map"), (std::vector<std::uint32_t>{4, 0, 4})) << text;
    }
    const std::vector<std::pair<std::string, std::string>> mistakes{
        {"# nothing", "places no rank"},
        {"rank,node\n0,0", "my.map:1: cannot read"},
        {"0 0\r\n1\r\n", "my.map:2: cannot read"},
        {"0 1 2 3", "cannot read"},
        {"0,\n1,", "my.map:1: cannot read"},
        {"-1", "cannot read"},
        {"1.000", "cannot read"},
        {"99999999999", "cannot read"},
        {"0 0\n1 0\n1 1", "my.map:3: rank 1 is placed twice"},
        {"1 0\n2 0", "rank 0 is missing"},
    };
    for (const auto& mistake : mistakes) {
        EXPECT_TRUE(refused_with(mistake.second, [&] { parse_map(mistake.first, "my.map"); }));
    }
}

TEST(Nics, AreSharedOutAmongRanksOrPeers) {
    const std::vector<std::pair<int, int>> across{{0, 4}, {1, 5}, {2, 6}, {3, 7}};
    EXPECT_EQ(time_for_pairs(eager_platform("node.ranks=4"), 8, across), 4ms + 2us);
    EXPECT_EQ(time_for_pairs(eager_platform("node.ranks=4,node.nics=2"), 8, across), 2ms + 2us);
    EXPECT_EQ(
        time_for_pairs(eager_platform("node.nics=2,node.nic_latency=3us"), 5, {{0, 1}, {0, 4}}),
        1ms + 8us);
    // Four neighbours, each over a link of its own.
    const std::string torus = "network.topology=torus,network.dimensions=3x3";
    const std::vector<std::pair<int, int>> halo{{4, 1}, {4, 3}, {4, 5}, {4, 7}};
    EXPECT_EQ(time_for_pairs(eager_platform(torus), 9, halo), 1ms + 1us);
    EXPECT_EQ(time_for_pairs(eager_platform(torus + ",node.nics=2"), 9, halo), 2ms + 1us);
}

TEST(NodeInterior, TheSmallestSharedPartCounts) {
    // Here an L3 cache spans two NUMA nodes, each of two cores.
    const Platform platform = eager_platform(
        "node.hwloc=package:2 l3:1 group:2 [numa] core:2 pu:2,node.ranks=8,node.latency=900ns,"
        "node.latency_within.l3_cache=300ns,node.latency_within.numa=100ns,"
        "node.latency_within.core=1ns,node.bandwidth=1GB/s,node.bandwidth_within.package=4GB/s");
    const Fabric fabric{platform, 8};
    EXPECT_EQ(fabric.latency(Rank{0}, Rank{1}), 100ns);
    EXPECT_EQ(fabric.latency(Rank{0}, Rank{3}), 300ns);
    EXPECT_EQ(fabric.latency(Rank{3}, Rank{4}), 900ns);
    EXPECT_EQ(fabric.lookahead(), 100ns);
    EXPECT_EQ(time_for_pairs(platform, 8, {{0, 1}}), 250us + 100ns);
    EXPECT_EQ(time_for_pairs(platform, 8, {{0, 4}}), 1ms + 900ns);
    // Rank 0 sends 4 GB/s in all: 1 to the other package, and 1.5 to each rank of its own.
    EXPECT_EQ(time_for_pairs(platform, 8, {{0, 4}, {0, 1}, {0, 2}}), 1ms + 900ns);
    EXPECT_EQ(time_for_pairs(platform, 8, {{0, 1}, {0, 2}}), 500us + 300ns);
}

TEST(NodeInterior, RanksSpreadOverCoresAndThenThreads) {
    const std::string node = "node.hwloc=package:2 [numa] l3:2 l2:2 l1:1 core:1 pu:2,node.ranks=";
    EXPECT_EQ(job_on(node + "2", 2).location(Rank{1}).parts, (NodeParts{1, 1, 2, 4, 4, 4, 8}));
    EXPECT_EQ(job_on(node + "8", 8).location(Rank{3}).parts, (NodeParts{0, 0, 1, 3, 3, 3, 6}));
    EXPECT_EQ(job_on(node + "16", 8).location(Rank{3}).parts, (NodeParts{0, 0, 0, 1, 1, 1, 3}));
    EXPECT_TRUE(job_refused(node + "17", 1, "has 16 hardware threads"));
    EXPECT_TRUE(job_refused("node.hwloc=package:9999 core:9999 pu:9999", 1, "at most 4096"));
    EXPECT_TRUE(job_refused("node.hwloc=node.xml", 1, "goes in node.hwloc_file"));
    EXPECT_TRUE(job_refused("node.hwloc_file=" + machines + "ranks.map", 1, "cannot read this"));
    EXPECT_TRUE(job_refused("node.latency_within.numa=1ns", 1, "has no effect"));
    EXPECT_TRUE(
        job_refused("node.hwloc=core:2 pu:1,node.latency_within.l3_cache=1ns", 1, "has no effect"));
}

TEST(SlowedNodes, AreTheMachinesOwn) {
    const Fabric fabric = job_on("node.ranks=2,node.cpu_speedup=3,node.slowdown.5=2,"
                                 "placement.map_file=" +
                                     machines + "ranks.map",
                                 4);
    EXPECT_EQ(fabric.location(Rank{2}).cpu_speedup, 1.5);
    EXPECT_EQ(fabric.location(Rank{3}).cpu_speedup, 3);
    EXPECT_TRUE(job_refused("node.slowdown.4=2", 4, "has nodes 0 to 3"));
}

// Each file derives its latency from rank 0 to rank 3.
TEST(MachineFiles, AreReadWholeAndWrittenBack) {
    const std::vector<std::pair<std::string, Duration>> latencies{
        {"star", 2'500ns},   {"tree-by-radix", 6us}, {"tree-by-levels", 9us},
        {"dragonfly", 42us}, {"groups", 3us},        {"graph", 9us}};
    for (const auto& [name, latency] : latencies) {
        const Platform platform = load_platform(machines + name + ".toml", "");
        EXPECT_EQ(Fabric(platform, 4).latency(Rank{0}, Rank{3}), latency) << name;
        const Platform again = parse_platform(text_of(platform), "elsewhere/again.toml");
        EXPECT_EQ(Fabric(again, 4).latency(Rank{0}, Rank{3}), latency) << name;
        EXPECT_EQ(Fabric(again, 4).capacities(), Fabric(platform, 4).capacities()) << name;
    }
}

TEST(MachineFiles, AnotherTopologyLeavesTheOldOnesKeysBehind) {
    const Platform star = load_platform(machines + "dragonfly.toml", "network.topology=star");
    EXPECT_EQ(Fabric(star, 4).latency(Rank{0}, Rank{3}), 2us);
    EXPECT_EQ(text_of(star).find("global"), std::string::npos);
    EXPECT_TRUE(file_refused("[network]\nbandwidth = '1GB/s'\nlatency = '1us'\ngroups = 2",
                             "my.toml: network.groups would have no effect"));
}

TEST(Presets, TakeThePacketModelInPlaceOfTheirRouting) {
    EXPECT_EQ(Fabric(load_platform("slingshot-11", "nic.queue=64KiB"), 2).routing(),
              Routing::fixed);
}

TEST(Presets, TakeOneOverheadForAllMessagesWithinANode) {
    const MpiSpec mpi = load_platform("infiniband-hdr", "mpi.local_overhead=7ns").mpi;
    EXPECT_EQ(mpi.local_overhead.value_or(TimeBySize{}).of(8192), 7ns);
    EXPECT_EQ(mpi.crowd_overhead, 0ns);
}

TEST(Presets, ShrinkToWhatSmallerGroupsCanJoin) {
    const Fabric fabric{load_platform("slingshot-11", "network.group=8,network.global_links=2"), 2};
    EXPECT_EQ(fabric.topology().outline().switches, 17 * 8);
}

TEST(Presets, MarkEveryFigureAndServeAnySize) {
    const std::string defaults = text_of(Platform{});
    for (const Preset& preset : presets()) {
        const Platform platform = load_platform(std::string{preset.name}, "");
        for (const auto& [key, value] : settings_of(platform)) {
            const bool is_figure = key != "name" && key != "description" &&
                                   !key.starts_with("source.") && !key.starts_with("range.") &&
                                   !key.starts_with("known_error.");
            const bool is_default =
                defaults.find(toml_line(key, value) + '\n') != std::string::npos;
            EXPECT_TRUE(!is_figure || is_default || source_of(platform, key) != nullptr)
                << preset.name << ": " << key;
        }
        for (const auto& [key, mark] : platform.sources) {
            EXPECT_TRUE(!mark.starts_with("measured") || mark.find("https://") != std::string::npos)
                << preset.name << ": " << key;
        }
        EXPECT_NO_THROW(Fabric(platform, 1)) << preset.name;
        EXPECT_NO_THROW(Fabric(platform, 100'000)) << preset.name;
    }
    EXPECT_TRUE(load_platform("efa", "").sources.contains("network.latency"));
    EXPECT_FALSE(load_platform("efa", "network.latency=1us").sources.contains("network.latency"));
}

// The figures that the presets cite or assume, for neighbours.
TEST(Presets, GiveThePublishedPingPongAndBandwidth) {
    const std::map<std::string_view, std::pair<Duration, double>> published{
        {"default", {1us, 12'500e6}},
        {"ethernet-10g", {20us, 1'174e6}},
        {"ethernet-100g", {12us, 4'350e6}},
        {"roce-100g", {1'660ns, 12'254e6}},
        {"infiniband-edr", {1'020ns, 12'172e6}},
        {"infiniband-hdr", {1'610ns, 24'648e6}},
        {"infiniband-ndr", {1'500ns, 48'000e6}},
        {"infiniband-xdr", {1'500ns, 96'000e6}},
        {"omni-path", {1'310ns, 12'381e6}},
        {"slingshot-11", {1'800ns, 24'044e6}},
        {"tofu-d", {1'050ns, 6'275e6}},
        {"efa", {15'710ns, 12'045e6}},
        {"ultra-ethernet-800g", {2us, 95'000e6}},
        {"ultra-ethernet-1600g", {2us, 190'000e6}}};
    for (const Preset& preset : presets()) {
        const Platform platform = load_platform(std::string{preset.name}, "");
        const Duration large = time_for_pairs(platform, 2, {{0, 1}}, 10'000'000'000);
        if (preset.name == "ideal") {
            EXPECT_LT(large, 1ns);
            continue;
        }
        const auto [ping_pong, bandwidth] = published.at(preset.name);
        EXPECT_EQ(platform.mpi.send_overhead.of(0) + time_for_pairs(platform, 2, {{0, 1}}, 0) +
                      platform.mpi.recv_overhead.of(0),
                  ping_pong)
            << preset.name;
        EXPECT_NEAR(1e10 / to_seconds(large), bandwidth, bandwidth / 200) << preset.name;
    }
    // Its source also measured across a spine: two links more.
    const Fabric roce{load_platform("roce-100g", ""), 64};
    EXPECT_EQ(roce.latency(Rank{0}, Rank{63}) - roce.latency(Rank{0}, Rank{1}), 3'030ns - 1'660ns);
}

} // namespace
} // namespace vtime
