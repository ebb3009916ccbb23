#include "tests/unit/scripted_job.hpp"
#include "timewarp/network/bandwidth_sharing.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

namespace vtime::test {
namespace {

using Routes = std::map<FlowId, std::vector<LinkShare>>;

// The definition, with no cleverness: raise all rates together, and stop those on a full link.
std::map<FlowId, double> reference_rates(const std::vector<Bandwidth>& capacities, Routes rising) {
    std::map<FlowId, double> rates;
    std::vector<double> spare;
    std::transform(capacities.begin(), capacities.end(), std::back_inserter(spare),
                   [](Bandwidth capacity) { return capacity.bytes_per_second; });
    while (!rising.empty()) {
        std::map<std::size_t, double> users;
        for (const auto& [flow, route] : rising) {
            for (const auto [link, share] : route) {
                users[index_of(link)] += share;
            }
        }
        double rise = std::numeric_limits<double>::max();
        for (const auto& [link, count] : users) {
            rise = std::min(rise, spare[link] / count);
        }
        for (const auto& [link, count] : users) {
            spare[link] -= rise * count;
        }
        std::erase_if(rising, [&](const auto& entry) {
            rates[entry.first] += rise;
            return std::any_of(entry.second.begin(), entry.second.end(), [&](LinkShare crossed) {
                const LinkId link = crossed.link;
                return spare[index_of(link)] < 1e-12 * capacities[index_of(link)].bytes_per_second;
            });
        });
    }
    return rates;
}

// A long flow crosses both links. The narrow one gives it 1, which leaves 9 of the wide one.
TEST(BandwidthSharing, WhatABottleneckedFlowCannotUseGoesToTheOthers) {
    const std::vector<Bandwidth> capacities{{2}, {10}};
    BandwidthSharing sharing{capacities};
    sharing.add(FlowId{0}, std::array{LinkShare{LinkId{0}}, LinkShare{LinkId{1}}});
    sharing.add(FlowId{1}, std::array{LinkShare{LinkId{0}}});
    sharing.add(FlowId{2}, std::array{LinkShare{LinkId{1}}});
    EXPECT_EQ(sharing.reshare().size(), 3);
    EXPECT_EQ(sharing.rate(FlowId{0}).bytes_per_second, 1);
    EXPECT_EQ(sharing.rate(FlowId{2}).bytes_per_second, 9);
    sharing.remove(FlowId{2});
    EXPECT_TRUE(sharing.reshare().empty());
}

void toggle_random_flow(std::mt19937& dice, std::size_t links, Routes& routes,
                        BandwidthSharing& sharing) {
    const auto flow = id_at<FlowId>(dice() % 40);
    if (routes.erase(flow) != 0) {
        sharing.remove(flow);
        return;
    }
    const std::size_t first = dice() % links;
    const std::size_t stride = 1 + dice() % 3;
    for (std::size_t hop = dice() % 4 + 1; hop > 0; --hop) {
        routes[flow].push_back({id_at<LinkId>((first + hop * stride) % links),
                                dice() % 2 == 0 ? 1 : static_cast<float>(1 + dice() % 20) / 10});
    }
    sharing.add(flow, routes[flow]);
}

TEST(BandwidthSharing, AgreesWithTheReferenceAsFlowsComeAndGo) {
    for (unsigned seed = 0; seed < 20; ++seed) {
        std::mt19937 dice{seed};
        std::vector<Bandwidth> capacities(13 + 3 * seed);
        for (Bandwidth& capacity : capacities) {
            capacity = {1e9 * static_cast<double>(1 + dice() % 5)};
        }
        BandwidthSharing sharing{capacities};
        Routes routes;
        std::map<FlowId, double> told;
        for (int change = 0; change < 150; ++change) {
            for (auto batch = dice() % 3; batch < 3; ++batch) {
                toggle_random_flow(dice, capacities.size(), routes, sharing);
            }
            for (const FlowId flow : sharing.reshare()) {
                told[flow] = sharing.rate(flow).bytes_per_second;
            }
            for (const auto& [flow, rate] : reference_rates(capacities, routes)) {
                ASSERT_NEAR(told[flow], rate, rate * 1e-9) << seed << ", change " << change;
            }
        }
    }
}

// Each link is shared by two of the flows, and the first by a third, which is capped at 1. Without
// that one all get 6. With it, the two on the first link get 5.5, and the rest do not gain.
TEST(BandwidthSharing, AChangeGoesOnlyAsFarAsRatesChange) {
    constexpr std::size_t links = 50;
    BandwidthSharing sharing{std::vector(links, Bandwidth{12})};
    for (std::size_t link = 0; link < links; ++link) {
        sharing.add(id_at<FlowId>(link), std::array{LinkShare{id_at<LinkId>(link)},
                                                    LinkShare{id_at<LinkId>((link + 1) % links)}});
    }
    EXPECT_EQ(sharing.reshare().size(), links);
    sharing.add(FlowId{links}, std::array{LinkShare{LinkId{0}}}, Bandwidth{1});
    EXPECT_EQ(sharing.reshare().size(), 3);
    EXPECT_EQ(sharing.rate(FlowId{links}).bytes_per_second, 1);
    EXPECT_EQ(sharing.rate(FlowId{0}).bytes_per_second, 5.5);
    EXPECT_EQ(sharing.rate(FlowId{1}).bytes_per_second, 6);
}

// Equal links make many ties, which rounding breaks; very unequal ones test the loads.
TEST(BandwidthSharing, AgreesWithTheReferenceAmongTiesAndExtremes) {
    for (const double widest : {80e6, 1e21}) {
        std::mt19937 dice{7};
        std::vector<Bandwidth> capacities(13, {80e6});
        capacities[3] = capacities[4] = capacities[8] = {widest};
        BandwidthSharing sharing{capacities};
        Routes routes;
        for (int change = 0; change < 400; ++change) {
            toggle_random_flow(dice, capacities.size(), routes, sharing);
            sharing.reshare();
            for (const auto& [flow, rate] : reference_rates(capacities, routes)) {
                ASSERT_NEAR(sharing.rate(flow).bytes_per_second, rate, rate * 1e-9) << change;
            }
        }
    }
}

struct FluidFlow {
    double start;
    double bytes;
    std::vector<LinkShare> route;
    double end = -1;
};

// Solves from scratch at every start and end, in seconds.
void run_fluid_model(const std::vector<Bandwidth>& capacities, std::vector<FluidFlow>& flows) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    for (double now = 0; now != infinity;) {
        Routes active;
        double next = infinity;
        for (std::size_t i = 0; i < flows.size(); ++i) {
            if (flows[i].start > now) {
                next = std::min(next, flows[i].start);
            } else if (flows[i].end < 0) {
                active[id_at<FlowId>(i)] = flows[i].route;
            }
        }
        const auto rates = reference_rates(capacities, active);
        for (const auto& [flow, rate] : rates) {
            next = std::min(next, now + flows[index_of(flow)].bytes / rate);
        }
        for (const auto& [id, rate] : rates) {
            FluidFlow& flow = flows[index_of(id)];
            flow.bytes -= rate * (next - now);
            flow.end = flow.bytes < 1e-6 ? next : -1;
        }
        now = next;
    }
}

TEST(Network, RandomFlowsEndWhenAFluidModelSays) {
    constexpr std::size_t ranks = 7;
    for (unsigned seed = 0; seed < 20; ++seed) {
        std::mt19937 dice{seed};
        ScriptedJob job{ranks};
        std::vector<FluidFlow> flows;
        std::vector<ScriptedJob::Handle> receives;
        for (std::size_t pair = 0; pair < ranks * ranks; ++pair) {
            if (pair / ranks != pair % ranks) {
                receives.push_back(
                    job.receive(id_at<Rank>(pair % ranks), 0s, id_at<Rank>(pair / ranks)));
            }
        }
        for (std::size_t from = 0; from < ranks; ++from) {
            Duration start{};
            for (std::size_t to = 0; to < ranks; ++to) {
                if (to != from) {
                    start += dice() % 300 * 1us;
                    const ByteCount bytes = 1 + dice() % 60'000;
                    job.send(id_at<Rank>(from), start, id_at<Rank>(to), bytes);
                    flows.push_back({to_seconds(start),
                                     static_cast<double>(bytes),
                                     {{id_at<LinkId>(from)}, {id_at<LinkId>(ranks + to)}}});
                }
            }
        }
        job.run(seed);
        run_fluid_model(std::vector(2 * ranks, Bandwidth{100e6}), flows);
        for (std::size_t i = 0; i < flows.size(); ++i) {
            EXPECT_NEAR(to_seconds(job.completed_at(receives[i])), flows[i].end + 100e-6, 1e-9);
        }
    }
}

} // namespace
} // namespace vtime::test
