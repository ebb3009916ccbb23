// The order of replays whose readings are given, and the ranges of assumed figures.
#include "analysis/assumptions/moves.hpp"
#include "analysis/sweep/what_if.hpp"
#include "platform_models/config/platform_file.hpp"
#include "support/input_error.hpp"

#include <gtest/gtest.h>

namespace vtime::standings_tests {
namespace {

using Texts = std::vector<std::string>;

Instant at(double milliseconds) {
    return Instant{from_seconds(milliseconds / 1000)};
}

Contender read_as(double likeliest, double shortest, double longest) {
    return {{at(likeliest),
             {at(shortest), at(longest)},
             {PredictedRange::point(at(likeliest)), PredictedRange::point(at(shortest)),
              PredictedRange::point(at(longest))}}};
}

Contender exactly(double milliseconds) {
    return {{at(milliseconds)}};
}

Texts places_of(const std::vector<Contender>& contenders) {
    Texts places;
    std::ranges::transform(standings_of(contenders), std::back_inserter(places), place_text);
    return places;
}

TEST(Standings, ADoubtThatMovesBothAlikeHidesNoGap) {
    const std::vector contenders{read_as(102, 82, 202), read_as(100, 80, 200)};
    EXPECT_EQ(places_of(contenders), (Texts{"2", "1"}));
    EXPECT_EQ(ratio_text(standings_of(contenders)[0]), "1.020x (1.010 to 1.025)");
}

TEST(Standings, AGapWhoseSignChangesIsNone) {
    EXPECT_EQ(places_of({read_as(100, 80, 200), read_as(102, 79, 202), exactly(300)}),
              (Texts{"1 (tie)", "1 (tie)", "3"}));
    const std::vector wide{read_as(100, 80, 200), read_as(120, 79, 202)};
    EXPECT_EQ(places_of(wide), (Texts{"1 (open)", "1 (open)"}));
    EXPECT_EQ(ratio_text(standings_of(wide)[1]), "unknown");
}

TEST(Standings, TiesAreFoundInEveryPlace) {
    EXPECT_EQ(places_of({exactly(200.1), exactly(100), exactly(200), exactly(201)}),
              (Texts{"2 (tie)", "1", "2 (tie)", "4"}));
    EXPECT_EQ(places_of({exactly(0), exactly(0), exactly(1)}), (Texts{"1 (tie)", "1 (tie)", "3"}));
}

TEST(Standings, BoundsBelongToOnePlatformAndDoNotCancel) {
    const Contender bounded{{at(100), {at(90), at(110)}}};
    const Contender slower{{at(102), {at(92), at(112)}}};
    EXPECT_EQ(places_of({bounded, slower}), (Texts{"1 (open)", "1 (open)"}));
    const Contender endless{{at(200), {at(150), std::nullopt}}};
    EXPECT_EQ(ratio_text(standings_of(std::vector{exactly(100), endless})[1]),
              "2.000x (at least 1.500)");
}

TEST(Standings, AToleranceNeedsOnlyTheSameSlowdownInEachReading) {
    Curve curve{.points = {{1, read_as(100, 80, 200)},
                           {2, read_as(104.9, 84, 209)},
                           {3, read_as(110, 88, 220)}}};
    EXPECT_TRUE(curve.limit(5).is_supported);
    EXPECT_EQ(curve.limit(5).factor, 2);
    curve.points[2] = read_as(104.9, 96, 209);
    EXPECT_FALSE(curve.limit(5).is_supported);
}

// "behind mpi.send_overhead=180ns", for the first key of each move, at the end of its range.
Texts moves_of(const Platform& ahead, const Platform& behind, UsedLinks links) {
    const ReplayPlan of_ahead{ahead};
    const ReplayPlan of_behind{behind};
    Texts texts;
    for (const Move& move :
         moves_between({{}, "", &of_ahead, links}, {{}, "", &of_behind, links})) {
        const Setting first = move.figure.settings_at(move.end).front();
        texts.push_back(std::array{"ahead ", "behind ", "both "}.at(index_of(move.on)) + first.key +
                        '=' + first.value);
    }
    return texts;
}

Platform with(const std::string& lines, const std::string& overrides = {}) {
    return parse_platform("network.bandwidth = '1GB/s'\nnetwork.latency = '1us'\n" + lines,
                          "a.toml", overrides);
}

constexpr UsedLinks all_links{true, true, true};
const char* const assumes_overhead = "mpi.send_overhead = '500ns'\n"
                                     "source.mpi.send_overhead = 'assumed'\n";
const char* const assumes_node = "node.latency = '100ns'\nsource.node.latency = 'assumed'\n";

TEST(AssumedFigures, OfTwoNetworksAreVariedApartEvenIfEqual) {
    EXPECT_EQ(moves_of(with(assumes_overhead, "description=one"),
                       with(assumes_overhead, "description=other"), all_links),
              (Texts{"behind mpi.send_overhead=200ns", "ahead mpi.send_overhead=1.25us"}));
    EXPECT_EQ(
        moves_of(with(assumes_overhead), with(assumes_overhead, "network.latency=2us"), all_links),
        (Texts{"both mpi.send_overhead=200ns", "both mpi.send_overhead=1.25us"}));
}

TEST(AssumedFigures, OfTheSameNodeAreNeverVariedApart) {
    const Platform one = with(assumes_node, "description=one");
    EXPECT_EQ(moves_of(one, with(assumes_node), all_links),
              (Texts{"both node.latency=50ns", "both node.latency=200ns"}));
    EXPECT_EQ(moves_of(one, with("node.latency = '100ns'"), all_links), Texts{});
    EXPECT_EQ(moves_of(one, with("node.latency = '300ns'"), all_links),
              Texts{"ahead node.latency=200ns"});
    EXPECT_EQ(moves_of(one, with("node.latency = '300ns'"), {.between_nodes = true}), Texts{});
}

TEST(AssumedFigures, TakeTheirStatedRangeUntilTheyAreSet) {
    const std::string stated = "range.network.bandwidth = '0.8GB/s to 3GB/s'\n";
    EXPECT_EQ(moves_of(with(stated), with(""), all_links),
              Texts{"ahead network.bandwidth=6.4Gbps"});
    EXPECT_EQ(moves_of(with(""), parse_platform(text_of(with(stated)), "b.toml"), all_links),
              Texts{"behind network.bandwidth=24Gbps"});
    EXPECT_EQ(moves_of(with(stated, "network.bandwidth=9GB/s"),
                       with(assumes_overhead, "mpi.send_overhead=500ns"), all_links),
              Texts{});
    EXPECT_EQ(moves_of(with(""), with("mpi.efficiency_at.1MiB = 0.9\nrange.mpi.efficiency_at = 2"),
                       all_links),
              Texts{"behind mpi.efficiency_at.1MiB=1"});
}

TEST(AssumedFigures, RefuseARangeThatMeansNothing) {
    for (const char* const range :
         {"network.latency=2us to 3us", "network.latency=2us to 0.5us", "network.latency=1 to 2",
          "network.latency=0.5", "network.latency=nan", "network.latncy=2", "mpi.eager_limit=2",
          "nic.message_rate=2"}) {
        EXPECT_THROW(with("", std::string{"range."} + range), InputError) << range;
    }
}

TEST(KnownErrors, AreStatedByEveryPresetOfARealNetwork) {
    for (const Preset& preset : presets()) {
        const KnownError error = load_platform(std::string{preset.name}, "").known_error;
        EXPECT_EQ(error.against.has_value(), preset.name != "ideal") << preset.name;
        EXPECT_EQ(error.pairs || error.collectives, error.against.value_or("nothing") != "nothing")
            << preset.name;
    }
}

} // namespace
} // namespace vtime::standings_tests
