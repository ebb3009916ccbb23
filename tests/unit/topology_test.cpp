// Every topology against theory. Links have 1 GB/s and 1 us unless a case says otherwise.
#include "platform_models/routing/network_metrics.hpp"
#include "support/seeded.hpp"
#include "tests/unit/refusals.hpp"

#include <algorithm>
#include <set>

namespace vtime {
namespace {

using namespace std::chrono_literals;

// Keys of [network], without the section's name; others start with a slash.
Fabric fabric_of(std::initializer_list<std::string> keys, std::size_t ranks = 0) {
    std::string overrides = "network.bandwidth=1GB/s,network.latency=1us";
    for (const std::string& key : keys) {
        overrides += key.starts_with('/') ? ',' + key.substr(1) : ",network." + key;
    }
    const Platform platform = load_platform("default", overrides);
    return {platform, ranks > 0 ? ranks : ranks_that_fill(platform).value()};
}

Route route_of(const Fabric& fabric, std::size_t from, std::size_t to) {
    Route route;
    fabric.find_route(id_at<Rank>(from), id_at<Rank>(to), route);
    return route;
}

Duration latency_of(const Fabric& fabric, std::size_t from, std::size_t to) {
    return fabric.latency(id_at<Rank>(from), id_at<Rank>(to));
}

// With one rank on each node, in order.
testing::AssertionResult is_sound(const Fabric& fabric, std::size_t from, std::size_t to) {
    const Outline& outline = fabric.topology().outline();
    const Route route = route_of(fabric, from, to);
    auto failure = testing::AssertionFailure()
                   << outline.description << ", " << from << " to " << to;
    std::vector<Vertex> stops;
    Duration sum{};
    for (const LinkId link : route) {
        if (cable_of(link) >= outline.cables || std::ranges::count(route, link) > 1) {
            return failure << ": a link that is not there, or comes twice";
        }
        Cable cable = fabric.topology().cable(cable_of(link));
        if (link == link_against(cable_of(link))) {
            std::swap(cable.first, cable.second);
        }
        if (cable.is_removed() || (!stops.empty() && stops.back() != cable.first)) {
            return failure << ": a gap";
        }
        if (!stops.empty() && !outline.is_direct && index_of(cable.first) < outline.ports) {
            return failure << ": a node passes it on";
        }
        stops.insert(stops.end(), {cable.first, cable.second});
        sum += cable.latency;
    }
    if (index_of(stops.at(0)) / outline.ports_per_node != from ||
        index_of(stops.back()) / outline.ports_per_node != to) {
        return failure << ": other ends";
    }
    return sum == latency_of(fabric, from, to) && sum >= fabric.lookahead()
               ? testing::AssertionSuccess()
               : failure << ": another latency";
}

// Returns how many routes from node 0 have each number of links.
std::map<std::size_t, int> check_all_pairs(const Fabric& fabric) {
    std::map<std::size_t, int> lengths;
    for (std::size_t to = 0; to < fabric.nodes_in_use(); ++to) {
        for (std::size_t from = 0; from < fabric.nodes_in_use(); ++from) {
            if (from != to && !is_sound(fabric, from, to)) {
                ADD_FAILURE() << is_sound(fabric, from, to).message();
                return {};
            }
        }
        if (to > 0) {
            ++lengths[route_of(fabric, 0, to).size()];
        }
    }
    return lengths;
}

struct Theory {
    std::map<std::size_t, int> lengths_from_first;
    std::size_t diameter;
    double bisection_links;
};

void expect_theory(std::initializer_list<std::string> keys, const Theory& theory,
                   std::size_t ranks = 0) {
    const Fabric fabric = fabric_of(keys, ranks);
    SCOPED_TRACE(fabric.topology().outline().description);
    EXPECT_EQ(check_all_pairs(fabric), theory.lengths_from_first);
    EXPECT_EQ(extent_of(fabric).diameter, theory.diameter);
    EXPECT_EQ(bisection_of(fabric).bytes_per_second, theory.bisection_links * 1e9);
}

// The most flows on one link, when each node sends to the one `shift` places on.
int worst_load(const Fabric& fabric, std::size_t shift) {
    std::map<LinkId, int> loads;
    int worst = 0;
    for (std::size_t from = 0; from < fabric.nodes_in_use(); ++from) {
        for (const LinkId link : route_of(fabric, from, (from + shift) % fabric.nodes_in_use())) {
            worst = std::max(worst, ++loads[link]);
        }
    }
    return worst;
}

void expect_free_shifts(const Fabric& fabric) {
    for (std::size_t shift = 1; shift < fabric.nodes_in_use(); ++shift) {
        EXPECT_EQ(worst_load(fabric, shift), 1)
            << fabric.topology().outline().description << ", shift " << shift;
    }
}

TEST(Star, WithAndWithoutBackbone) {
    expect_theory({}, {{{2, 6}}, 2, 3}, 7);
    expect_theory({"backbone_bandwidth=2GB/s"}, {{{3, 7}}, 2, 2}, 8);
    EXPECT_EQ(worst_load(fabric_of({"backbone_bandwidth=2GB/s"}, 8), 4), 8);
}

// A route to the lowest common level l has 2l links. Bisection is half the nodes, over the taper.
TEST(FatTree, HopsAndBisection) {
    expect_theory({"topology=fat_tree", "children=4x3x2"}, {{{2, 3}, {4, 8}, {6, 12}}, 6, 12});
    expect_theory({"topology=fat_tree", "children=6x4", "parents=1x2"}, {{{2, 5}, {4, 18}}, 4, 4});
    expect_theory({"topology=fat_tree", "children=4x4", "parents=2x1"}, {{{2, 3}, {4, 12}}, 4, 4});
    // Switches of k ports hold k nodes on one level, k^2/2 on two and k^3/4 on three.
    expect_theory({"topology=fat_tree", "radix=4"}, {{{2, 3}}, 2, 2}, 4);
    expect_theory({"topology=fat_tree", "radix=4"}, {{{2, 1}, {4, 6}}, 4, 4}, 8);
    expect_theory({"topology=fat_tree", "radix=4"}, {{{2, 1}, {4, 2}, {6, 12}}, 6, 8}, 16);
    expect_theory({"topology=fat_tree", "radix=8", "taper=3"}, {{{2, 5}, {4, 18}}, 4, 4}, 24);
}

TEST(FatTree, ShiftsContendOnlyByTheTaper) {
    expect_free_shifts(fabric_of({"topology=fat_tree", "children=3x4x5"}));
    expect_free_shifts(fabric_of({"topology=fat_tree", "radix=6"}, 54));
    expect_free_shifts(fabric_of(
        {"topology=fat_tree", "children=4x2x3", "parents=1x2x2", "parallel_links=1x2x2"}));
    EXPECT_EQ(worst_load(fabric_of({"topology=fat_tree", "radix=8", "taper=3"}, 24), 6), 3);
}

// Across its longest side k, a mesh of n nodes has n/k links and a torus twice that.
TEST(Torus, HopsAndBisection) {
    expect_theory({"topology=torus", "dimensions=4x4"}, {{{1, 4}, {2, 6}, {3, 4}, {4, 1}}, 4, 8});
    expect_theory({"topology=torus", "dimensions=7"}, {{{1, 2}, {2, 2}, {3, 2}}, 3, 2});
    expect_theory({"topology=mesh", "dimensions=4x2"}, {{{1, 2}, {2, 2}, {3, 2}, {4, 1}}, 4, 2});
    // A cube, whose NICs add a link at each end of a route, but no hop.
    expect_theory({"topology=torus", "/node.nics=2"}, {{{3, 3}, {4, 3}, {5, 1}}, 3, 4}, 8);
    // Eight flows of four hops, on 16 links.
    EXPECT_EQ(worst_load(fabric_of({"topology=torus", "dimensions=8"}), 4), 2);
}

// One hop for each coordinate that differs. Halving a side of s cuts s/4 links for each switch.
TEST(HyperX, HopsAndBisection) {
    expect_theory({"topology=hyperx", "dimensions=2x4", "nics_per_switch=3"},
                  {{{2, 2}, {3, 12}, {4, 9}}, 4, 4});
    expect_theory({"topology=hyperx", "dimensions=2x4", "nics_per_switch=3", "widths=3x1"},
                  {{{2, 2}, {3, 12}, {4, 9}}, 4, 8});
}

// Four groups of three switches, with one global link each: halving them cuts 2 x 2 links. Node 0's
// switch has the link to one group, which is one hop nearer; in each, one switch is a hop nearer.
TEST(Dragonfly, HopsAndBisection) {
    expect_theory(
        {"topology=dragonfly", "groups=4", "group=3", "nics_per_switch=2", "global_links=1"},
        {{{2, 1}, {3, 4 + 2}, {4, 4 + 2 * 2}, {5, 2 * 4}}, 5, 4});
    // With two groups, all six global links of each join the two.
    const Fabric pair = fabric_of({"topology=dragonfly", "groups=2", "group=3"});
    EXPECT_EQ(bisection_of(pair).bytes_per_second, 6e9);
}

TEST(Dragonfly, ValiantCrossesTwoGlobalLinksByWayOfAnyOtherGroup) {
    const auto valiant = [](const std::string& seed) {
        return fabric_of({"topology=dragonfly", "groups=5", "group=4", "routing=valiant",
                          "global_latency=1ms", seed});
    };
    const Fabric fabric = valiant("seed=1");
    const Fabric other = valiant("seed=2");
    check_all_pairs(fabric);
    std::set<std::size_t> global_cables;
    int differences = 0;
    for (std::size_t pair = 0; pair < 64; ++pair) {
        const Route route = route_of(fabric, pair / 8, 8 + pair % 8);
        EXPECT_EQ(latency_of(fabric, pair / 8, 8 + pair % 8) / 1ms, 2);
        differences += route == route_of(other, pair / 8, 8 + pair % 8) ? 0 : 1;
        for (const LinkId link : route) {
            if (fabric.topology().cable(cable_of(link)).latency == 1ms) {
                global_cables.insert(cable_of(link));
            }
        }
    }
    EXPECT_EQ(global_cables.size(), 3 * 4); // three other groups, two links in and two out
    EXPECT_GT(differences, 0);
    EXPECT_EQ(latency_of(fabric, 0, 7), 3us);
}

TEST(Graph, TakesShortestPathsAndSpreadsOverThem) {
    const std::string leaves = "links=node[0-2] leaf0; node[3-5] leaf1; node[6-8] leaf2; "
                               "leaf[0-2] spine[0-2]; leaf0 far; far farther; farther leaf1";
    expect_theory({"topology=graph", leaves}, {{{2, 2}, {4, 6}}, 4, 4});
    expect_free_shifts(fabric_of({"topology=graph", leaves}));
    expect_theory({"topology=graph", "links=node[0-3] node[0-3]"}, {{{1, 3}}, 1, 4});
    const Fabric rails =
        fabric_of({"topology=graph", "/node.nics=2",
                   "links=node[0-2] s latency = 3 us; node0_nic1 node2_nic0 bandwidth=5GB/s"});
    check_all_pairs(rails);
    EXPECT_EQ(latency_of(rails, 0, 1), 6us);
    EXPECT_EQ(latency_of(rails, 0, 2), 1us);
}

TEST(AnyTopology, SizesItselfAndJoinsAllPairs) {
    std::uint64_t chance = 1;
    const auto up_to = [&](unsigned most) { return 1 + (chance = scrambled(chance)) % most; };
    const auto some = [&](unsigned most) { return std::to_string(up_to(most)); };
    for (int round = 0; round < 8; ++round) {
        const std::size_t nodes = 1 + up_to(30);
        const std::string nics = "/node.nics=" + some(3);
        const std::string latency = "switch_latency=" + some(2000) + "ns";
        const std::string sides = "dimensions=" + some(4) + " x auto x " + some(3);
        for (const Fabric& fabric :
             {fabric_of(
                  {"topology=fat_tree", "radix=" + std::to_string(3 + up_to(6)), latency, nics},
                  nodes),
              fabric_of({"topology=dragonfly", latency, "global_latency=9us", nics}, nodes),
              fabric_of({"topology=dragonfly", "group=3x" + some(3), "routing=valiant",
                         "global_links=20", nics},
                        nodes),
              fabric_of({"topology=hyperx", sides, latency, nics}, nodes),
              fabric_of({"topology=torus", sides, nics}, nodes),
              fabric_of({"topology=mesh", sides}, nodes)}) {
            check_all_pairs(fabric);
            EXPECT_LE(extent_of(fabric).diameter, fabric.topology().outline().most_hops);
        }
    }
}

TEST(AnyTopology, HoldsAHundredThousandNodes) {
    for (const std::string name : {"fat_tree", "dragonfly", "torus", "mesh", "hyperx"}) {
        const Fabric fabric = fabric_of({"topology=" + name}, 100'000);
        for (std::size_t from = 0; from < 100'000; from += 997) {
            EXPECT_TRUE(is_sound(fabric, from, (from + 1 + scrambled(from) % 99'999) % 100'000));
        }
    }
}

TEST(ChangedLinks, RoutesGoRoundRemovedOnes) {
    // A ring without one link is a line.
    expect_theory(
        {"topology=torus", "dimensions=4", "/link.removed.node3-node0=true", "/node.nics=1"},
        {{{3, 1}, {4, 1}, {5, 1}}, 3, 1});
    const Fabric cut_tree =
        fabric_of({"topology=fat_tree", "children=4x2", "/link.removed.switch1_0-switch2_1=true"});
    EXPECT_EQ(check_all_pairs(cut_tree), (std::map<std::size_t, int>{{2, 3}, {4, 4}}));
    EXPECT_EQ(worst_load(cut_tree, 4), 2);
    check_all_pairs(
        fabric_of({"topology=dragonfly", "/link.removed.switch0_0-switch0_1=true"}, 40));
    check_all_pairs(fabric_of({"topology=hyperx", "/link.removed.switch0-switch1=true"}, 27));
}

TEST(ChangedLinks, SlowedOnesKeepTheirRoutes) {
    const Fabric star =
        fabric_of({"/link.bandwidth.switch-node1=1MB/s", "/link.latency.node1-switch=5us",
                   "/link.latency.node2-switch=1ns"},
                  4);
    check_all_pairs(star);
    EXPECT_EQ(latency_of(star, 0, 1), 6us);
    EXPECT_EQ(star.capacities()[index_of(route_of(star, 0, 1)[0])].bytes_per_second, 1e9);
    EXPECT_EQ(star.capacities()[index_of(route_of(star, 0, 1)[1])].bytes_per_second, 1e6);
    EXPECT_EQ(star.capacities()[index_of(route_of(star, 1, 0)[0])].bytes_per_second, 1e6);
    expect_theory({"topology=graph", "links=node[0-1] a; node[2-3] b; a b; a b",
                   "/link.bandwidth.a-b-1=0.5GB/s"},
                  {{{2, 1}, {3, 2}}, 3, 1.5});
}

TEST(AnyTopology, MistakesAreNamed) {
    const std::vector<std::pair<std::string, std::string>> mistakes{
        {"torus,network.dimensions=1000x1000x1000", "too large"},
        {"fat_tree,network.children=9999x9999x9999x9999x9999", "too large"},
        {"fat_tree,network.children=2x2x2,network.parents=99999999x99999999x99999999", "too large"},
        {"dragonfly,network.groups=99999999", "too large"},
        {"hyperx,network.dimensions=100000", "too large"},
        {"star,node.nics=99999999", "too large"},
        {"graph,network.links=node[0-99999] s[0-99999]", "too large"},
        {"torus,network.dimensions=3", "needs 4 nodes, but"},
        {"torus,network.dimensions=4x0", "is zero"},
        {"torus,network.dimensions=4,4", "lists like 4x4x2"},
        {"torus,network.radix=8", "network.radix would have no effect"},
        {"dragonfly,network.seed=8", "network.seed would have no effect"},
        {"dragonfly,network.group=1,network.global_links=1", "needs 3 global links"},
        {"fat_tree,network.taper=0.5", "network.taper = 0.5"},
        {"fat_tree,network.children=2x2,network.parents=2", "as many numbers as network.children"},
        {"graph", "network.links is missing"},
        {"graph,network.links=node[0-1] a; node[2-3] b", "no route joins node0 and node2"},
        {"graph,network.links=node[1-4] a", "no route joins node0 and node1"},
        {"graph,network.links=node[0-2] a; node[2-3] b", "no route joins node0 and node3"},
        {"graph,network.links=node[0-3] leaf; node0 laef", "laef has only one link"},
        {"graph,network.links=node[0-3] a 1us", "only bandwidth= and latency="},
        {"graph,network.links=node[0-3]_nic1 a", "but node.nics = 1"},
        {"star,link.removed.node2-switch=true", "disconnects the job"},
        {"mesh,network.dimensions=4,link.removed.node1-node2=true", "disconnects the job"},
        {"star,link.removed.node4-switch=true", "has no \"node4\""},
        {"star,link.removed.node1-node2=true", "node1 is joined to switch"},
        {"star,link.latency.node1-switch=2us,link.latency.switch-node1=3us", "the same link"},
    };
    for (const auto& [overrides, text] : mistakes) {
        EXPECT_TRUE(job_refused("network.topology=" + overrides, 4, text)) << overrides;
    }
    // The job does not reach that node.
    check_all_pairs(fabric_of({"nodes=8", "/link.removed.node7-switch=true"}, 4));
}

} // namespace
} // namespace vtime
