#include "platform_models/config/platform_file.hpp"
#include "platform_models/config/platform_keys.hpp"
#include "platform_models/counter_model.hpp"
#include "platform_models/routing/fabric.hpp"
#include "tests/unit/refusals.hpp"

#include <gtest/gtest.h>

namespace vtime {
namespace {

using namespace std::chrono_literals;

const std::string minimal = "[network]\nbandwidth = \"80MB/s\"\nlatency = \"35us\"\n";

TEST(Quantities, OrdinarySpellings) {
    for (const char* text : {"640Mbps", "0.64 Gbit/s", "80MB/s", " 640 Mb/s ", "8e7 B/s", "+80MBps",
                             "80\u00a0MB/s", "640000kbps", "640mbps", "0.64 gbit/s"}) {
        EXPECT_EQ(parse_bandwidth(text).bytes_per_second, 80e6) << text;
    }
    for (const char* text : {"35us", "35 \u00b5s", "35\u03bcs", "3.5e-5s", "0.035ms", "35000 ns",
                             "35 usec", "35E6ps", ".035 ms"}) {
        EXPECT_EQ(parse_duration(text, Zero::refused), 35us) << text;
    }
    EXPECT_EQ(parse_size("64KiB", Zero::refused), 65536);
    EXPECT_EQ(parse_size("64 kB", Zero::refused), 64000);
    EXPECT_EQ(parse_size("1.5MiB", Zero::refused), 1572864);
}

TEST(Quantities, MistakesAreNamed) {
    const std::vector<std::pair<std::string, std::string>> mistakes{
        {"network.bandwidth=100", "has no unit"},
        {"network.bandwidth=100GB", "unknown unit \"GB\""},
        {"network.bandwidth=100gb/s", "unknown unit"},
        {"network.bandwidth=100GBPS", "unknown unit"},
        {"network.bandwidth=0Gbps", "is zero"},
        {"network.bandwidth=infGbps", "finite number"},
        {"network.bandwidth=1e30GB/s", "out of range"},
        {"network.bandwidth=0,64Gbps", "write decimals with a point"},
        {"network.latency=-1us", "is negative"},
        {"network.latency=0ns", "is zero"},
        {"network.latency=0.1ps", "out of range"},
        {"network.latency=5MB/s", "unknown unit"},
        {"network.latency=", "finite number"},
        {"network.latency", "is not KEY=VALUE"},
        {"network.topology=ring", "is not a topology"},
        {"mpi.poll_overhead=0ns", "is zero"},
        {"mpi.send_overhead=0", "has no unit"},
        {"node.ranks=1.5", "whole number"},
        {"node.ranks=1e12", "whole number"},
        {"node.cpu_speedup=2x", "plain number"},
        {"node.cpu_speedup=nan", "finite number"},
    };
    for (const auto& [overrides, text] : mistakes) {
        EXPECT_TRUE(override_refused(overrides, text)) << overrides;
    }
}

TEST(Overrides, ApplyInOrder) {
    const Platform platform =
        load_platform("default", "node.ranks=2, network.bandwidth = 400Gbps,node.ranks=8,");
    EXPECT_EQ(platform.node.ranks, 8);
    EXPECT_EQ(platform.network.bandwidth.bytes_per_second, 50e9);
}

TEST(PlatformFile, VersionOneIsReadWhole) {
    const Platform platform = load_platform(VTIME_FIXTURES "/platform-v1.toml", "");
    EXPECT_EQ(platform.name, "every key");
    EXPECT_EQ(platform.node.ranks, 4);
    EXPECT_EQ(platform.node.cpu_speedup, 2.5);
    EXPECT_EQ(platform.node.latency, 300ns);
    EXPECT_EQ(platform.node.bandwidth.bytes_per_second, 20e9);
    EXPECT_EQ(platform.network.bandwidth.bytes_per_second, 80e6);
    EXPECT_EQ(platform.network.latency, 35us);
    EXPECT_EQ(platform.network.nodes, 16);
    EXPECT_EQ(platform.mpi.eager_limit, 8192);
    EXPECT_EQ(platform.mpi.send_overhead.empty, 1us);
    EXPECT_EQ(platform.mpi.recv_overhead.empty, 2us);
    EXPECT_EQ(platform.mpi.poll_overhead, 50ns);
}

// An instruction takes 0.2 ns, a miss 128 B / 64 GB/s = 2 ns, and a page fault 3 us more.
TEST(CounterModel, TakesTheLargerOfInstructionsAndTrafficAndAddsTheRest) {
    const CounterModel model{load_platform(VTIME_FIXTURES "/platform-v1.toml", "").counters};
    EXPECT_EQ(model.events(),
              (std::vector<std::string>{"INSTRUCTIONS", "PAPI_L2_TCM", "perf::PAGE-FAULTS"}));
    EXPECT_EQ(model.time_for(std::array{10'000LL, 500LL, 0LL}), 2us);
    EXPECT_EQ(model.time_for(std::array{10'000LL, 2000LL, 1LL}), 7us);
}

// At 1 GB/s, a byte takes a nanosecond.
TEST(CounterModel, ChoosesAMemoryEventThatTheProcessorHas) {
    CounterSpec spec;
    spec.memory_bandwidth = Bandwidth{1e9};
    const auto on_power = [](const std::string& event) {
        return event.starts_with("PM_") || event.starts_with("perf::");
    };
    const CounterModel chosen{spec, on_power};
    EXPECT_EQ(chosen.events(), std::vector<std::string>{"PM_DATA_FROM_MEMORY"});
    EXPECT_EQ(chosen.time_for(std::array{1LL}), 128ns);
    EXPECT_TRUE(chosen.caveat());

    const CounterModel without_pmu{spec, [](const std::string&) { return false; }};
    EXPECT_EQ(without_pmu.events(), std::vector<std::string>{"PAPI_L3_TCM"});

    spec.memory_bytes = 32;
    EXPECT_EQ((CounterModel{spec, on_power}.time_for(std::array{1LL})), 32ns);

    spec.memory_bytes.reset();
    spec.memory_event = "MINE";
    const CounterModel named{spec, on_power};
    EXPECT_EQ(named.events(), std::vector<std::string>{"MINE"});
    EXPECT_EQ(named.time_for(std::array{1LL}), 64ns);
    EXPECT_FALSE(named.caveat());
}

TEST(PlatformFile, AsWindowsSavesIt) {
    const Platform platform =
        parse_platform("\xef\xbb\xbf[network]\r\ntopology = 'Star'\r\nbandwidth = "
                       "'80MB/s'\r\nlatency = \"35 \u00b5s\" # one way",
                       "folder/mine.toml");
    EXPECT_EQ(platform.network.latency, 35us);
    EXPECT_EQ(platform.name, "mine");
}

TEST(PlatformFile, UnknownKeysGetTheNearest) {
    EXPECT_TRUE(file_refused(
        minimal + "bandwith = 1",
        R"(my.toml:4: unknown key "network.bandwith"; did you mean "network.bandwidth"?)"));
    EXPECT_TRUE(file_refused(minimal + "eager_limit = '1kB'", "mean \"mpi.eager_limit\""));
    EXPECT_TRUE(file_refused(minimal + "[nodes]\nlatency = '1us'", "mean \"node.latency\""));
    EXPECT_TRUE(file_refused(minimal + "[disk]", "unknown key \"disk\""));
}

TEST(PlatformFile, OtherMistakesAreNamed) {
    EXPECT_TRUE(file_refused("", "network.bandwidth is missing"));
    EXPECT_TRUE(file_refused("network.bandwidth = '1GB/s'", "network.latency is missing"));
    EXPECT_TRUE(file_refused("network.latency = 5e-6", "has no unit"));
    EXPECT_TRUE(file_refused("network.latency = '3,5 us'", "has a comma"));
    EXPECT_TRUE(file_refused("\nnetwork.latency = 50us", "my.toml:2: "));
    EXPECT_TRUE(file_refused("network.latency = ['1us']", "one string or number"));
    EXPECT_TRUE(file_refused("[[network]]", "must be a section"));
    EXPECT_TRUE(file_refused("name = \"\\u001b[2J\"", "control character"));
    EXPECT_TRUE(file_refused("colour = 1\nversion = 2", "newer than this vtime"));
    EXPECT_TRUE(refused_with("Is a directory", [] { load_platform("/", ""); }));
}

TEST(PlatformFile, SizeAndNestingAreBounded) {
    EXPECT_TRUE(refused_with("the limit for a platform", [] { load_platform("/dev/zero", ""); }));
    EXPECT_TRUE(file_refused("a = " + std::string(30'000, '['), "nested"));
    std::string deep = "a";
    while (deep.size() < 30'000) {
        deep += ".a";
    }
    EXPECT_TRUE(file_refused(deep + " = 1", "dots"));
    // The deepest that a large file can be: 16 dots on each line, and brackets to their limit.
    std::string deepest;
    for (int depth = 0; depth < 127; ++depth) {
        deepest.insert(0, "{" + deep.substr(0, 33) + " = [\n").append("]}");
    }
    EXPECT_TRUE(file_refused("a = " + deepest, "unknown key"));
}

TEST(Fabric, HoldsNodesTimesRanks) {
    const Platform platform = load_platform("default", "network.nodes=3,node.ranks=4");
    EXPECT_NO_THROW(Fabric(platform, 12));
    EXPECT_TRUE(refused_with("has 13 ranks, but platform \"default\" holds 12",
                             [&] { Fabric(platform, 13); }));
}

} // namespace
} // namespace vtime
