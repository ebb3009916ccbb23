#include "platform_models/import/imported_platform.hpp"
#include "platform_models/routing/router.hpp"
#include "support/text_file.hpp"
#include "tests/unit/refusals.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace vtime {
namespace {

using namespace std::chrono_literals;

std::string machine_file(const std::string& name) {
    return read_text_file(VTIME_FIXTURES "/machines/" + name, "fixture");
}

std::string with_replaced(std::string text, const std::string& old, const std::string& fresh) {
    return text.replace(text.find(old), old.size(), fresh);
}

std::string in_zone(const std::string& routing, const std::string& members) {
    return fmt::format(R"(<platform><zone id="z" routing="{}">{}</zone></platform>)", routing,
                       members);
}

// Hosts a, b and c, and links of 1, 2 and 4 us.
std::string three_hosts(const std::string& routing, const std::string& more) {
    return in_zone(routing,
                   R"(<host id="a" speed="1"/><host id="b" speed="1"/><host id="c" speed="1"/>
        <link id="1" bandwidth="1MBps" latency="1us"/><link id="2" bandwidth="2MBps" latency="2us"/>
        <link id="4" bandwidth="4MBps" latency="4us" sharing_policy="FATPIPE"/>)" +
                       more);
}

std::string xml_route(char from, char to, std::string_view links, std::string_view more = "",
                      std::string_view tag = "route") {
    std::string text = fmt::format(R"(<{} src="{}" dst="{}" {}>)", tag, from, to, more);
    for (const char link : links) {
        text += fmt::format(R"(<link_ctn id="{}"/>)", link);
    }
    return fmt::format("{}</{}>", text, tag);
}

// A job that fills an imported platform.
struct ImportedJob {
    explicit ImportedJob(const std::string& text, const ImportOptions& options = {})
        : imported{import_platform(text, "file", options)}, platform{parse_platform(keys(),
                                                                                    "file")},
          fabric{platform, *ranks_that_fill(platform)}, router{platform, fabric} {}

    [[nodiscard]] std::string keys() const {
        std::string text;
        for (const auto& [key, value] : imported.settings) {
            text.append(toml_line(key, value)).push_back('\n');
        }
        return text;
    }
    [[nodiscard]] bool notes(std::string_view text) const {
        return std::ranges::any_of(imported.notes, [&](const std::string& note) {
            return note.find(text) != std::string::npos;
        });
    }
    [[nodiscard]] Duration latency(std::uint32_t from, std::uint32_t to) const {
        return fabric.latency(Rank{from}, Rank{to});
    }
    // In MB/s, for each of these flows at once, if the tightest link holds them all alike.
    double rate(const std::vector<std::pair<std::uint32_t, std::uint32_t>>& flows) {
        std::map<LinkId, double> loads;
        double least = 1e30;
        for (const auto& [from, to] : flows) {
            const auto [links, cap] = router.open({Rank{from}, Rank{to}});
            least = std::min(least, cap.bytes_per_second);
            for (const auto [link, share] : links) {
                loads[link] += share;
            }
        }
        for (const auto& [link, load] : loads) {
            least = std::min(least, fabric.capacities()[index_of(link)].bytes_per_second / load);
        }
        return least / 1e6;
    }

    ImportedPlatform imported;
    Platform platform;
    Fabric fabric;
    Router router;
};

testing::AssertionResult import_refused(const std::string& text, const std::string& message) {
    return refused_with(message, [&] { ImportedJob{text}; });
}

TEST(SimgridPlatform, RoutesGoThroughGatewaysAndLinksKeepTheirSharing) {
    ImportedJob job{machine_file("zones.xml")};
    EXPECT_EQ(job.latency(0, 1), 10us + 5us + 10us);
    EXPECT_EQ(job.latency(5, 3), 40us + 20us + 100us + 5us + 10us);
    EXPECT_LE(job.fabric.lookahead(), 25us);
    EXPECT_EQ(job.rate({{0, 1}, {2, 3}}), 80);      // the fat pipe caps each
    EXPECT_EQ(job.rate({{0, 1}, {1, 0}}), 120 / 2); // a limiter counts both ways
    EXPECT_EQ(job.rate({{0, 4}, {4, 1}}), 50 / 2);  // and so does a SHARED link
    EXPECT_EQ(job.rate({{4, 5}, {5, 4}}), 200);
    EXPECT_EQ(job.fabric.location(Rank{5}).cpu_speedup, 0.5);
    EXPECT_TRUE(job.notes("smpi/host-speed"));
    EXPECT_EQ(text_of(parse_platform(text_of(job.platform), "file")), text_of(job.platform));
}

TEST(SimgridPlatform, OnlyStatedRoutesExistInAFullZone) {
    ImportedJob job{three_hosts("Full", xml_route('a', 'b', "121") + xml_route('b', 'a', "121") +
                                            xml_route('b', 'c', "4", R"(symmetrical="NO")"))};
    EXPECT_EQ(job.latency(1, 0), 4us);
    EXPECT_EQ(job.rate({{0, 1}}), 0.5); // it crosses link 1 twice
    EXPECT_EQ(job.rate({{1, 2}, {1, 2}}), 4);
    EXPECT_TRUE(refused_with("no route from node2 to node1", [&] { job.rate({{2, 1}}); }));
    EXPECT_TRUE(refused_with("no route from node0 to node2", [&] { job.rate({{0, 2}}); }));
}

TEST(SimgridPlatform, TheFewestLinksWinUnlessABypassSaysOtherwise) {
    const ImportedJob job{three_hosts(
        "Dijkstra", xml_route('a', 'b', "4") + xml_route('b', 'c', "2") +
                        xml_route('a', 'c', "111") + xml_route('c', 'a', "12", "", "bypassRoute"))};
    EXPECT_EQ(job.latency(0, 2), 6us);
    EXPECT_EQ(job.latency(2, 0), 3us);
}

TEST(SimgridPlatform, StarsCountTheirBackboneOnceAndVivaldiMeasuresDistance) {
    ImportedJob star{in_zone("Cluster", R"(<backbone id="bb" bandwidth="3MBps" latency="5us"/>
        <cabinet id="c" prefix="n" suffix="" radical="1-4" speed="1" bw="2MBps" lat="1us"/>)")};
    EXPECT_EQ(star.latency(0, 3), 7us);
    EXPECT_EQ(star.rate({{0, 1}, {3, 2}}), 1.5);
    ImportedJob peers{in_zone("Vivaldi", R"(
        <peer id="a" coordinates="0 0 1" speed="1" bw_in="1MBps" bw_out="2MBps"/>
        <peer id="b" coordinates="3 -4 2" speed="1" bw_in="3MBps" bw_out="4MBps"/>)")};
    EXPECT_EQ(peers.latency(0, 1), 5ms + 1ms + 2ms);
    EXPECT_EQ(peers.rate({{0, 1}}), 2);
    EXPECT_EQ(peers.rate({{1, 0}}), 1);
}

TEST(SimgridPlatform, ARouteOfNoLatencyTakesANanosecond) {
    const std::string cluster = with_replaced(machine_file("cluster.xml"), "50us", "0");
    const ImportedJob job{with_replaced(cluster, "0-9", "0\u22129")};
    EXPECT_EQ(job.latency(0, 11), 1ns);
    EXPECT_EQ(job.fabric.lookahead(), 1ns);
    EXPECT_TRUE(job.notes("dash"));
}

TEST(SimgridPlatform, MistakesAreNamedWithTheirLine) {
    const std::string good = machine_file("zones.xml");
    const auto refused = [&](const char* old, const char* fresh, const char* message) {
        return import_refused(with_replaced(good, old, fresh), message);
    };
    EXPECT_TRUE(refused("\"near\"/>", "\"neat\"/>", "file:14: id=\"neat\" is the name of no link"));
    EXPECT_TRUE(refused(" direction=\"UP\"", "", "needs direction="));
    EXPECT_TRUE(
        refused("latency=\"20us\"", "latancy=\"20us\"", "file:12: the attribute \"latancy\""));
    EXPECT_TRUE(refused("SPLITDUPLEX", "WIFI", "\"WIFI\" cannot be carried over"));
    EXPECT_TRUE(refused("id=\"b1\"", "id=\"b0\"", "an earlier host"));
    EXPECT_TRUE(refused("0-3", "0-4000000000", "too large"));
    EXPECT_TRUE(
        import_refused(three_hosts("Full", xml_route('a', 'b', "1") + xml_route('b', 'a', "2")),
                       "has another route"));
    std::string nested;
    for (int depth = 0; depth < 40; ++depth) {
        nested = fmt::format(R"(<zone id="z{}" routing="Full">{}</zone>)", depth, nested);
    }
    EXPECT_TRUE(import_refused(in_zone("Full", nested), "more than 31 deep"));
}

TEST(ZonesKey, MistakesAndKeysThatItCannotHonourAreRefused) {
    const std::string zones = "network.topology=graph,network.zones=link l\nnodes 0-1\n";
    EXPECT_TRUE(override_refused(zones + "route node0 node1 m", "no link \"m\""));
    EXPECT_TRUE(override_refused(zones + "route node0 * l", "a route joins"));
    EXPECT_TRUE(override_refused(zones + "nodes 3", "the next nodes are 2"));
    EXPECT_TRUE(override_refused(zones + "zone z torus 3 link=l\nnodes 2\nend", "call for 3"));
    EXPECT_TRUE(override_refused(zones + "zone z full", "without its end"));
    EXPECT_TRUE(override_refused(zones + ",network.links=node0 node1", "links or network.zones"));
    EXPECT_TRUE(job_refused(zones + ",network.routing=ecmp", 2, "does not go with"));
    EXPECT_TRUE(job_refused(zones + ",node.nics=2", 2, "node.nics must be 1"));
}

TEST(SlurmTopology, UplinksCarryAllTheirNodes) {
    ImportedJob job{machine_file("topology.conf"), {.bandwidth = Bandwidth{1e6}, .latency = 1us}};
    EXPECT_EQ(job.fabric.nodes_in_use(), 8);
    EXPECT_EQ(job.latency(0, 3), 2us);
    EXPECT_EQ(job.latency(3, 4), 4us);
    EXPECT_EQ(job.rate({{0, 4}, {1, 5}, {2, 6}, {3, 7}}), 1);
    EXPECT_NE(job.keys().find("node1 leaf1 # n09\n"), std::string::npos);
    EXPECT_NE(job.keys().find("node6 leaf2 # r2n1\n"), std::string::npos);
    EXPECT_TRUE(job.platform.sources.empty());
    EXPECT_EQ(ImportedJob{machine_file("topology.conf")}.platform.sources.size(), 2);
}

TEST(SlurmTopology, AsPeopleTypeIt) {
    const ImportedJob typed{
        "\xef\xbb\xbfswitchname = leaf1 \\\r\n\tNODES=n[08-10],\\\r\n gpu1 # one\r\n"
        "SwitchName=leaf2 Nodes=\"r1n[1,\\\n3],r2n1,r2n3\" LinkSpeed=900\r\n\r\n"
        "SwitchName=spine1 Switches=leaf1,leaf2\nSwitchName=spine2 Switches=leaf[1-2]\n"
        "SwitchName=top Switches=spine1\nSwitchName=lone Nodes=login"};
    EXPECT_EQ(typed.keys(), ImportedJob{machine_file("topology.conf")}.keys());
    EXPECT_TRUE(typed.notes("\"lone\""));
}

TEST(SlurmTopology, MistakesAreNamedWithTheirLine) {
    for (const char* list : {"n[3-1]", "n[1-", "n1]", "n[]", "n[a-c]"}) {
        EXPECT_TRUE(import_refused(fmt::format("SwitchName=s Nodes={}", list), "is not a list"))
            << list;
    }
    const std::string leaf = "SwitchName=s Nodes=n[1-2]\n";
    EXPECT_TRUE(import_refused(leaf + "SwitchName=t Node=m", "file:2: cannot read \"Node=m\""));
    EXPECT_TRUE(import_refused(leaf + "SwitchName=t Switches=r", "file:2: no line defines"));
    EXPECT_TRUE(import_refused(leaf + "SwitchName=t Switches=s,t", "form a loop"));
    EXPECT_TRUE(import_refused(leaf + leaf, "defined twice"));
    EXPECT_TRUE(import_refused("SwitchName=s Nodes=n[0-4000000000]", "the limit"));
}

TEST(Ibnetdiscover, WidthsAndSpeedsGiveTheRates) {
    // The nodes are n1, n9 and n10.
    ImportedJob job{machine_file("ibnetdiscover.txt")};
    EXPECT_EQ(job.latency(1, 2), 1us);
    EXPECT_EQ(job.latency(0, 1), 1500ns);
    EXPECT_EQ(job.platform.network.bandwidth.bytes_per_second, 4 * 25e9 / 8);
    EXPECT_EQ(job.rate({{1, 2}}), 10e3 / 8);
    EXPECT_EQ(job.rate({{0, 1}}), 2 * 4 * 8e3 / 8);
}

TEST(Ibnetdiscover, AdaptersOfOneHostAreItsNics) {
    const ImportedJob job{with_replaced(machine_file("ibnetdiscover.txt"), "\t\t# \"n9 mlx5_0\"\n",
                                        " # \"n1 mlx5_1\"\n")};
    EXPECT_EQ(job.platform.node.nics, 2);
    EXPECT_TRUE(job.notes("are left out: \"n10\""));
}

TEST(Ibnetdiscover, ACutFileOrAnUnknownSpeedIsRefused) {
    const std::string whole = machine_file("ibnetdiscover.txt");
    EXPECT_TRUE(import_refused(whole.substr(0, whole.rfind("caguid")), "cut short"));
    EXPECT_TRUE(
        import_refused(with_replaced(whole, "4xEDR", "4x???"), "file:8: this port has no width"));
}

TEST(PlatformImport, AnotherKindOfFileIsToldTheKinds) {
    for (const std::string& text :
         {std::string{}, machine_file("node.xml"), machine_file("graph.toml"),
          std::string{"BlockName=b Nodes=n[1-4]"}}) {
        EXPECT_TRUE(import_refused(text, "SimGrid's platform XML, Slurm's topology.conf"));
    }
}

} // namespace
} // namespace vtime
