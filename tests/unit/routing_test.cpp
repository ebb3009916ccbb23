// Each routing against theory. Links have 1 GB/s, and a flow's megabyte takes 1 ms on one. So a
// time in milliseconds is the load of the busiest link, in flows.
#include "analysis/diagnosis/link_totals.hpp"
#include "platform_models/routing/router.hpp"
#include "support/seeded.hpp"
#include "tests/unit/refusals.hpp"
#include "tests/unit/scripted_job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace vtime {
namespace {

using Pairs = std::vector<std::pair<std::size_t, std::size_t>>;

const std::string tree = "network.topology=fat_tree,network.children=8x4,";
const std::string leaves_and_spines =
    "network.topology=graph,network.links=node[0-7] leaf0; node[8-15] leaf1; node[16-23] leaf2; "
    "node[24-31] leaf3; leaf[0-3] spine[0-7],";
// Local links are so wide that only the global ones count.
const std::string dragonfly =
    "network.topology=dragonfly,network.groups=6,network.group=4,network.nics_per_switch=8,"
    "network.links_between_groups=2,network.widths=100,";

Platform platform_with(const std::string& keys) {
    return load_platform("default", "network.bandwidth=1GB/s,network.latency=1ps," + keys);
}

Pairs shift(std::size_t ranks, std::size_t by) {
    Pairs pairs;
    for (std::size_t rank = 0; rank < ranks; ++rank) {
        pairs.emplace_back(rank, (rank + by) % ranks);
    }
    return pairs;
}

struct Trial {
    MessageObserver* observer = nullptr;
    unsigned host_seed = 0;
    int rounds = 1;
};

// Until the last has arrived, of a megabyte sent at once between each of the pairs.
double milliseconds(const std::string& keys, std::size_t ranks, const Pairs& pairs,
                    Trial run = {}) {
    test::ScriptedJob job{ranks, platform_with(keys)};
    if (run.observer != nullptr) {
        job.observe(*run.observer);
    }
    Duration start{};
    std::vector<test::ScriptedJob::Handle> receives;
    for (int round = 0; round < run.rounds; ++round) {
        start = std::chrono::seconds{round};
        receives.clear();
        for (const auto& [from, to] : pairs) {
            job.send(id_at<Rank>(from), start, id_at<Rank>(to), test::megabyte);
            receives.push_back(job.receive(id_at<Rank>(to), start, id_at<Rank>(from)));
        }
        for (const auto& receive : receives) {
            job.wait(receive, start);
        }
    }
    job.run(run.host_seed);
    Duration last{};
    for (const auto& receive : receives) {
        last = std::max(last, job.completed_at(receive));
    }
    return 1e3 * to_seconds(last - start);
}

constexpr double rounding = 1e-4;

TEST(Spray, LeavesOnlyTheTaperOfATree) {
    // All go to the first NIC of a leaf, so their static routes share one uplink.
    const Pairs same_uplink{{0, 8}, {1, 16}, {2, 24}};
    EXPECT_NEAR(milliseconds(tree, 32, same_uplink), 3, rounding);
    for (const std::string routing : {"network.routing=spray", "network.routing=adaptive"}) {
        EXPECT_NEAR(milliseconds(tree + routing, 32, same_uplink), 1, rounding);
        EXPECT_NEAR(milliseconds(leaves_and_spines + routing, 32, same_uplink), 1, rounding);
        EXPECT_NEAR(
            milliseconds(fmt::format("{}network.parents=1x3,{}", tree, routing), 32, shift(32, 8)),
            8.0 / 3, rounding);
        // A pod of 16 NICs has 2 x 3 links upwards.
        EXPECT_NEAR(milliseconds("network.topology=fat_tree,network.children=4x4x2,"
                                 "network.parents=1x2x3," +
                                     routing,
                                 32, shift(32, 16)),
                    16.0 / 6, rounding);
    }
}

// Two flows of a mesh share a link in dimension order. Sprayed, only half of each crosses it.
TEST(Spray, StartsAlongEachDimensionOfAGrid) {
    const std::string mesh = "network.topology=mesh,network.dimensions=4x2,";
    const Pairs crossing{{0, 6}, {1, 7}};
    EXPECT_NEAR(milliseconds(mesh, 8, crossing), 2, rounding);
    EXPECT_NEAR(milliseconds(mesh + "network.routing=spray", 8, crossing), 1, rounding);
    // Four NICs of a HyperX's switch, to the opposite corner by two ways.
    EXPECT_NEAR(milliseconds("network.topology=hyperx,network.dimensions=2x2,"
                             "network.nics_per_switch=4,network.routing=spray",
                             16, {{0, 12}, {1, 13}, {2, 14}, {3, 15}}),
                2, rounding);
}

// Eight flows on eight uplinks use 8 (1 - (7/8)^8) = 5.25 of them on average, with a deviation of
// 0.89. That is 0.063 for the mean of 200 seeds.
TEST(Ecmp, CollidesAsOftenAsChanceDoes) {
    for (const std::string& topology : {tree, leaves_and_spines}) {
        double used = 0;
        for (int seed = 0; seed < 200; ++seed) {
            Platform platform = platform_with(topology + "network.routing=ecmp");
            platform.network.seed = seed;
            const Fabric fabric{platform, 32};
            std::set<LinkId> uplinks;
            Route route;
            for (std::size_t rank = 0; rank < 8; ++rank) {
                fabric.find_route(id_at<Rank>(rank), id_at<Rank>(rank + 8), route);
                uplinks.insert(route.at(1));
            }
            used += static_cast<double>(uplinks.size()) / 200;
        }
        EXPECT_NEAR(used, 5.25, 0.2);
    }
}

// Each group of n = 32 NICs sends to the next, of g = 6, with c = 2 links between two.
TEST(GroupShift, AgreesWithTheory) {
    const auto time_with = [](const std::string& routing) {
        return milliseconds(dragonfly + "network.routing=" + routing, 192, shift(192, 32));
    };
    // Minimal routes have only the direct links: n / c.
    EXPECT_NEAR(time_with("minimal"), 16, rounding);
    EXPECT_NEAR(time_with("spray"), 16, rounding);
    // The best mix fills those, and with detours that cross two each, all others: 2n / c g.
    EXPECT_GE(time_with("adaptive"), 32.0 / 6);
    EXPECT_LE(time_with("adaptive"), 32.0 / 6 * 1.1);
}

// The busiest link's load, in flows.
double highest_load(const std::string& keys, std::size_t ranks, Pairs pairs) {
    const Platform platform = platform_with(keys);
    const Fabric fabric{platform, ranks};
    Router router{platform, fabric};
    const std::vector<Bandwidth> capacities = fabric.capacities();
    std::vector<double> loads(capacities.size());
    std::ranges::sort(pairs, {}, [](const auto& pair) { return scrambled(pair.first); });
    for (const auto& [from, to] : pairs) {
        for (const auto [link, share] : router.open({id_at<Rank>(from), id_at<Rank>(to)}).links) {
            loads[index_of(link)] += share * 1e9 / capacities[index_of(link)].bytes_per_second;
        }
    }
    return std::ranges::max(loads);
}

// Valiant routes cross two of the other links: 2n / c (g - 2) = 8. Each pair of nodes draws once,
// so each node here sends to all 32 of the next group. A link's 256 flows then deviate by 14.
TEST(GroupShift, ValiantAgreesWithTheory) {
    Pairs pairs;
    for (const auto& [from, to] : shift(192, 32)) {
        for (std::size_t node = 0; node < 32; ++node) {
            pairs.emplace_back(from, to - to % 32 + node);
        }
    }
    const double load = highest_load(dragonfly + "network.routing=valiant", 192, pairs);
    EXPECT_GE(load, 256);
    EXPECT_LE(load, 256 + 3 * 14);
}

// The largest balanced dragonfly with p = 3 has n = 18, g = 19 and c = 1, so 2n / c g is 1.9. What
// enters a third group at one switch leaves it at the next. The link between those would carry a
// 17th of each of three groups' detours, which is 3 flows.
TEST(GroupShift, DetoursSpreadInsideTheThirdGroup) {
    EXPECT_LE(highest_load("network.topology=dragonfly,network.nics_per_switch=3,"
                           "network.routing=adaptive",
                           342, shift(342, 18)),
              2.5);
}

TEST(Adaptive, TakesDetoursOnlyUnderLoad) {
    const Platform platform = platform_with(dragonfly + "network.routing=adaptive");
    const Fabric fabric{platform, 192};
    Router router{platform, fabric};
    const auto global_links_of = [&](std::size_t from, std::size_t to) {
        const std::size_t first_global = fabric.topology().outline().cables - std::size_t{15} * 2;
        double crossed = 0;
        for (const auto [link, share] : router.open({id_at<Rank>(from), id_at<Rank>(to)}).links) {
            crossed += cable_of(link) >= first_global ? share : 0;
        }
        return crossed;
    };
    EXPECT_EQ(global_links_of(0, 32), 1);
    EXPECT_EQ(global_links_of(1, 34), 1); // its static route is taken, but there is a second link
    EXPECT_EQ(global_links_of(2, 36), 2);
}

// Two switches have one link between them, and six ways by a third switch.
TEST(Adaptive, TakesDetoursBetweenTwoSwitches) {
    const Pairs pairs{{0, 4}, {1, 5}, {2, 6}, {3, 7}};
    for (const std::string topology : {"network.topology=dragonfly,network.group=8,",
                                       "network.topology=hyperx,network.dimensions=8,"}) {
        const std::string keys = topology + "network.nics_per_switch=4,network.routing=";
        EXPECT_NEAR(milliseconds(keys + "spray", 32, pairs), 4, rounding);
        EXPECT_NEAR(milliseconds(keys + "adaptive", 32, pairs), 1, rounding);
    }
}

TEST(Adaptive, DependsOnNeitherTheHostNorFlowsThatHaveEnded) {
    const std::string keys = dragonfly + "network.routing=adaptive,node.nics=3,mpi.rails=3";
    const double first = milliseconds(keys, 64, shift(64, 11));
    EXPECT_EQ(milliseconds(keys, 64, shift(64, 11), {.host_seed = 1}), first);
    EXPECT_EQ(milliseconds(keys, 64, shift(64, 11), {.host_seed = 2, .rounds = 2}), first);
}

TEST(AnyRouting, SteersRoundSlowedAndRemovedLinks) {
    const std::string slowed = tree + "link.bandwidth.switch1_0-switch2_0=1MB/s,network.routing=";
    EXPECT_NEAR(milliseconds(slowed + "static", 32, {{0, 8}}), 1000, rounding);
    for (const std::string routing : {"spray", "adaptive"}) {
        EXPECT_NEAR(milliseconds(slowed + routing, 32, {{0, 8}}), 1, rounding);
    }
    // The leaf's eight flows have 7.001 uplinks.
    EXPECT_NEAR(milliseconds(slowed + "spray", 32, shift(32, 8)), 8 / 7.001, rounding);
    // Plain hashing would miss the link with all 16 flows for one seed in eight.
    for (const std::string seed : {"1", "2", "3", "4"}) {
        EXPECT_LT(
            milliseconds(fmt::format("{}ecmp,network.seed={}", slowed, seed), 32, shift(32, 8)),
            8.1);
    }
    const std::string ring = "network.topology=torus,network.dimensions=4,network.routing=";
    for (const std::string routing : {"ecmp", "spray", "adaptive"}) {
        EXPECT_NEAR(milliseconds(ring + routing + ",link.bandwidth.node0-node1=1kB/s", 4, {{0, 2}}),
                    1, 0.01)
            << routing;
        EXPECT_NEAR(milliseconds(ring + routing + ",link.removed.node0-node1=true", 4, {{0, 1}}), 1,
                    rounding);
    }
    EXPECT_NEAR(milliseconds(dragonfly + "network.routing=adaptive,"
                                         "link.bandwidth.switch0_0-switch0_1=1MB/s",
                             192, {{0, 8}}),
                1, rounding);
}

// All of a flow leaves its source, and whatever enters another vertex leaves it again.
void expect_conserved(const Fabric& fabric, Router& router, FlowEnds flow) {
    const Topology& topology = fabric.topology();
    const Outline& outline = topology.outline();
    const auto place_of = [&](Vertex vertex) {
        return index_of(vertex) / (index_of(vertex) < outline.ports ? outline.ports_per_node : 1);
    };
    std::map<std::size_t, double> gains{{index_of(flow.from), 1}, {index_of(flow.to), -1}};
    std::set<LinkId> seen;
    for (const auto [link, share] : router.open(flow).links) {
        EXPECT_TRUE(seen.insert(link).second && share > 0);
        for (std::size_t like = 0; like < fabric.links_like(link); ++like) {
            const Cable cable = topology.cable(cable_of(link) + like);
            const double along = link == link_along(cable_of(link)) ? share : -share;
            EXPECT_FALSE(cable.is_removed());
            gains[place_of(cable.first)] -= along;
            gains[place_of(cable.second)] += along;
        }
    }
    for (const auto& [place, gain] : gains) {
        EXPECT_NEAR(gain, 0, 1e-5) << outline.description << ", at " << place;
    }
    EXPECT_GE(fabric.latency(flow.from, flow.to), fabric.lookahead());
}

TEST(AnyRouting, CarriesEachFlowWhole) {
    const std::string deep = "fat_tree,network.children=4x3x4,network.parents=1x3x2,"
                             "network.parallel_links=1x2x1";
    std::uint64_t chance = 0;
    for (const std::string& topology : std::initializer_list<std::string>{
             "star", deep, deep + ",link.removed.switch2_0-switch3_0=true",
             "dragonfly,network.group=2x2,network.global_links=3",
             "dragonfly,network.min_groups=7,link.removed.switch0_0-switch0_1=true",
             "hyperx,network.dimensions=2x3x2,link.removed.switch0-switch1=true",
             "torus,network.dimensions=4x3x2,link.removed.node0-node1=true",
             ("graph,network.links=node[0-11] a; node[12-23] z; a b[0-2]; b[0-1] c[0-1]; b2 c1; "
              "c[0-1] z")}) {
        for (const std::string routing : {"static", "ecmp", "spray", "adaptive"}) {
            SCOPED_TRACE(routing);
            const Platform platform = platform_with(
                fmt::format("node.nics=2,mpi.rails=2,network.topology={},network.routing={}",
                            topology, routing));
            const Fabric fabric{platform, 24};
            Router router{platform, fabric};
            for (std::size_t flow = 0; flow < 72; ++flow) {
                const std::size_t to = (flow + 1 + (chance = scrambled(chance)) % 23) % 24;
                expect_conserved(fabric, router,
                                 {id_at<Rank>(flow % 24), id_at<Rank>(to), flow % 5 < 2});
            }
        }
    }
}

TEST(Rails, StripeARendezvousOverTheNics) {
    EXPECT_NEAR(milliseconds("node.nics=4", 2, {{0, 1}}), 1, rounding);
    EXPECT_NEAR(milliseconds("node.nics=4,mpi.rails=2", 2, {{0, 1}}), 0.5, rounding);
    EXPECT_NEAR(milliseconds("node.nics=3,mpi.rails=8", 2, {{0, 1}}), 1.0 / 3, rounding);
    EXPECT_NEAR(milliseconds("node.nics=2,mpi.rails=2,mpi.eager_limit=1MB", 2, {{0, 1}}), 1,
                rounding);
    EXPECT_NEAR(milliseconds("node.nics=2,mpi.rails=2,nic.flow_bandwidth=250MB/s", 2, {{0, 1}}), 2,
                rounding);
    // Four ranks load four NICs evenly, and so gain nothing.
    EXPECT_NEAR(milliseconds("node.nics=4,mpi.rails=2,node.ranks=4", 8, shift(8, 4)), 1, rounding);
    // On a torus, the rails need a path each.
    const std::string torus = "network.topology=torus,network.dimensions=3x3,";
    EXPECT_NEAR(milliseconds(torus + "mpi.rails=2", 9, {{0, 4}}), 1, rounding);
    EXPECT_NEAR(milliseconds(torus + "network.routing=spray", 9, {{0, 4}}), 1, rounding);
    for (const std::string routing : {"network.routing=spray", "network.routing=adaptive"}) {
        EXPECT_NEAR(milliseconds(fmt::format("{}mpi.rails=2,{}", torus, routing), 9, {{0, 4}}), 0.5,
                    rounding);
    }
}

TEST(LinkTotals, GiveEachCableOfABundleItsPart) {
    struct Observer : MessageObserver, LinkTotals {
        using LinkTotals::LinkTotals;
        void transferred(const Message& /*message*/, MessagePhase /*phase*/,
                         const FlowInterval& interval) override {
            add(interval);
        }
    };
    const std::string keys = tree + "network.routing=spray";
    const Fabric fabric{platform_with(keys), 32};
    Observer totals{fabric, 32};
    milliseconds(keys, 32, {{0, 8}}, {.observer = &totals});
    const LinkUse use = totals.use_until(Instant{std::chrono::milliseconds{1}});
    EXPECT_EQ(std::ranges::count(use.by_link, 1.0F), 2);
    EXPECT_EQ(std::ranges::count(use.by_link, 0.125F), 16);
    EXPECT_EQ(use.busiest.at(2).name, "switch1_0 to switch2_0 and 7 like it");
}

TEST(AnyRouting, MistakesAreNamed) {
    EXPECT_TRUE(override_refused("network.routing=random", "it has static, ecmp, spray, adaptive"));
    EXPECT_TRUE(override_refused(tree + "network.routing=valiant", "it is for a dragonfly"));
    EXPECT_TRUE(override_refused(dragonfly + "network.min_groups=3", "would have no effect"));
    EXPECT_TRUE(job_refused(tree + "network.routing=spray,nic.queue=64KiB", 4, "static or ecmp"));
    EXPECT_TRUE(job_refused("node.nics=2,mpi.rails=2,mpi.control_queues=true", 4, "be striped"));
}

} // namespace
} // namespace vtime
