// Stalls of the host in one run, and the spread of a merged trace, in the range and the verdict.
#include "analysis/diagnosis/diagnoser.hpp"
#include "analysis/diagnosis/wording.hpp"
#include "platform_models/config/platform_file.hpp"
#include "tests/unit/scripted_trace.hpp"
#include "traces/import/open_trace.hpp"
#include "traces/transform/merge.hpp"

#include <gtest/gtest.h>

namespace vtime::stall_test {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using namespace scripted;

// The bursts that do not take 3 ms, by rank and step.
using Exceptions = std::map<std::pair<int, int>, Duration>;
constexpr int steps = 40;
// A barrier of four ranks goes to rank 0 and back, in 100 us each way on the example platform.
constexpr Duration barriers = steps * 200us;
constexpr Instant undisturbed{steps * 3ms + barriers};

class HostNoise : public testing::Test {
protected:
    void TearDown() override { fs::remove_all(root); }

    // Each step is a burst and a barrier.
    fs::path record(const Exceptions& exceptions, Duration usual = 3ms,
                    Duration event::Burst::*part = &event::Burst::cpu) {
        std::vector<Script> ranks(4);
        for (int rank = 0; rank < 4; ++rank) {
            for (int step = 0; step < steps; ++step) {
                event::Burst burst;
                const auto exception = exceptions.find({rank, step});
                burst.*part = exception != exceptions.end() ? exception->second : usual;
                ranks.at(rank).emplace_back(burst);
                append(ranks.at(rank), barrier());
            }
        }
        fs::path folder = root / std::to_string(recordings_++);
        write_trace(folder, ranks);
        return folder;
    }

    void replay_trace(const fs::path& folder, const std::string& overrides = "",
                      ComputeModel compute = ComputeModel::time) {
        Diagnoser diagnoser;
        summary = replay(*open_trace(folder, {}),
                         {load_platform(VTIME_FIXTURES "/example.toml", overrides), "", compute},
                         &diagnoser);
        diagnosis = diagnoser.diagnosis(summary);
    }

    fs::path merged(const std::vector<fs::path>& runs) {
        merge_traces(runs, root / "merged", {.overwrite = true});
        return root / "merged";
    }

    [[nodiscard]] bool says(std::string_view text) const {
        return (summary_text(summary) + diagnosis_text(diagnosis)).find(text) != std::string::npos;
    }

    [[nodiscard]] bool finds_nothing() const {
        return summary.stalls.list.empty() && summary.range().is_point() && !says("stall");
    }

    fs::path root = fs::path{testing::TempDir()} / ("vtime-noise-" + std::to_string(getpid()));
    Summary summary;
    Diagnosis diagnosis;

private:
    int recordings_ = 0;
};

TEST_F(HostNoise, StallsStayInThePredictionAndAreNotBlamedOnTheProgram) {
    replay_trace(record({{{2, 10}, 63ms}, {{2, 20}, 43ms}, {{1, 30}, 23ms}}));
    EXPECT_EQ(summary.predicted(), undisturbed + 120ms);
    EXPECT_EQ(summary.range().low, undisturbed);
    EXPECT_EQ(summary.range().high, summary.predicted());
    ASSERT_EQ(summary.stalls.list.size(), 3);
    EXPECT_EQ(summary.stalls.list.front().rank, Rank{2});
    EXPECT_TRUE(says("63 ms on rank 2, where other visits to that place take 3 ms"));
    EXPECT_TRUE(says("That is 120 ms (48%) of the prediction"));
    EXPECT_EQ(diagnosis.bottleneck_of_figures(), Bottleneck::imbalance);
    EXPECT_EQ(diagnosis.bottleneck(), Bottleneck::unknown);
    EXPECT_TRUE(says("Without them the run takes 128 ms, and is bound by compute"));
}

// The second hides behind the first, so the sum of the two would be too much.
TEST_F(HostNoise, AReplayTellsTheirCostExactlyAndALiveRunBoundsIt) {
    replay_trace(record({{{1, 10}, 63ms}, {{3, 10}, 8ms + 3ms}}), "node.cpu_speedup=2");
    EXPECT_EQ(summary.stalls.cost, 30ms);
    EXPECT_TRUE(summary.stalls.is_cost_exact);
    Summary live{
        .platform = {}, .overrides = {}, .compute = {}, .meter = {}, .ranks = summary.ranks};
    add_live_stalls(live);
    EXPECT_EQ(live.range().low, live.predicted() - 34ms);
    EXPECT_NE(live.caveats.at(0).find("up to 34 ms"), std::string::npos);
}

TEST_F(HostNoise, AVerdictThatHoldsWithoutThemStands) {
    replay_trace(record({{{2, 10}, 15ms}}));
    EXPECT_EQ(summary.range().low, summary.predicted() - 12ms);
    EXPECT_EQ(diagnosis.bottleneck(), Bottleneck::compute);
}

TEST_F(HostNoise, TheProgramsOwnLongBurstsAreNoStalls) {
    const std::map<std::string, Exceptions> programs{
        {"set-up", {{{0, 0}, 90ms}}},
        {"output", {{{0, 9}, 60ms}, {{0, 19}, 50ms}, {{0, 29}, 70ms}}},
        {"one rebuild", {{{0, 20}, 60ms}, {{1, 20}, 50ms}, {{3, 20}, 70ms}}},
        {"jitter", {{{0, 20}, 8ms}}}};
    for (const auto& [name, exceptions] : programs) {
        replay_trace(record(exceptions));
        EXPECT_TRUE(finds_nothing()) << name;
    }
}

TEST_F(HostNoise, ImbalanceThatMovesIsTheProgramsButOneRunCannotBeSure) {
    Exceptions moving;
    for (int step = 0; step < steps; ++step) {
        moving[{step % 4, step}] = 30ms;
    }
    replay_trace(record(moving));
    EXPECT_TRUE(finds_nothing());
    EXPECT_EQ(diagnosis.bottleneck(), Bottleneck::serialisation);
    EXPECT_TRUE(says("The host's noise can look the same"));
    replay_trace(merged({record(moving), record(moving)}));
    // When rank 0 is the late one, the way to it is hidden. So is the way back in the step before.
    EXPECT_EQ(summary.predicted(), Instant{steps * 30ms + barriers - (10 + 9) * 100us});
    EXPECT_EQ(diagnosis.bottleneck(), Bottleneck::serialisation);
    EXPECT_FALSE(says("The host's noise"));
}

TEST_F(HostNoise, DeclaredTimeAndSleepAndComputeOffGivePoints) {
    const Exceptions one{{{2, 10}, 63ms}};
    for (const auto part : {&event::Burst::added, &event::Burst::sleep}) {
        replay_trace(record(one, 3ms, part));
        EXPECT_TRUE(finds_nothing());
    }
    replay_trace(
        merged({record(one, 3ms, &event::Burst::added), record(one, 3ms, &event::Burst::added)}));
    EXPECT_TRUE(finds_nothing());
    for (const fs::path& trace : {record(one), merged({record(one), record({}, 4ms)})}) {
        replay_trace(trace, "", ComputeModel::off);
        EXPECT_TRUE(finds_nothing());
    }
}

TEST_F(HostNoise, RepeatsDropAStallAndConfirmRareWork) {
    const Exceptions::value_type rare{{1, 5}, 53ms};
    replay_trace(merged({record({rare, {{2, 10}, 63ms}}), record({rare}), record({rare})}));
    EXPECT_EQ(summary.predicted(), undisturbed + 50ms);
    EXPECT_TRUE(finds_nothing());
}

// The second least times are 3.3 ms, but for one burst, where two runs stalled.
TEST_F(HostNoise, TheSpreadGivesARangeAndLeavesTheVerdict) {
    const Exceptions::value_type stall{{1, 7}, 90ms};
    const fs::path trace = merged({record({stall}, 4ms), record({}), record({stall}, 3300us)});
    const double jitter = (159 * 0.3 + 3) / (160 * 3);
    for (const int speedup : {1, 2}) {
        replay_trace(trace, "node.cpu_speedup=" + std::to_string(speedup));
        const auto with_barriers = [speedup](double compute) {
            return compute / speedup + to_seconds(barriers);
        };
        EXPECT_NEAR(to_seconds(summary.predicted()), with_barriers(120e-3), 1e-9);
        EXPECT_NEAR(to_seconds(*summary.range().low), with_barriers(120e-3 / (1 + jitter)), 1e-9);
        EXPECT_NEAR(to_seconds(*summary.range().high), with_barriers(39 * 3.3e-3 + 6e-3), 1e-9);
        EXPECT_EQ(summary.reading_ranges.at(1).low, summary.range().low);
        EXPECT_EQ(summary.reading_ranges.at(2).high, summary.range().high);
        EXPECT_EQ(diagnosis.bottleneck(), Bottleneck::compute);
        EXPECT_TRUE(says("with the spread of 3 runs"));
    }
}

// Two runs. Rank 0 computes for 10 or 11 ms, and sends 1 MB, which takes 10.3 ms. Rank 1 polls,
// receives it, and computes for 4.4 or 4 ms.
TEST_F(HostNoise, ATraceInFormatVersion3Replays) {
    replay_trace(VTIME_FIXTURES "/trace-v3");
    EXPECT_EQ(summary.predicted(), Instant{24'300us});
    EXPECT_NEAR(to_seconds(*summary.range().low), 10.3e-3 + 14e-3 / 1.1, 1e-9);
    EXPECT_NEAR(to_seconds(*summary.range().high), 25.7e-3, 1e-9);
}

TEST(StallWatch, TellsPlacesApartAndForgetsThoseThatNeverComeBack) {
    StallWatch watch;
    for (std::uint64_t call = 0; call < 100'000; ++call) {
        watch.note_call(call);
        watch.note_burst(2ms, 0);
    }
    for (int step = 0; step < steps; ++step) {
        watch.note_call(1);
        watch.note_burst(50ms, 0);
        watch.note_call(2);
        watch.note_burst(step == 20 ? 5ms : 10us, 0);
    }
    const std::vector<SuspectBurst> suspects = watch.suspects();
    ASSERT_EQ(suspects.size(), 1);
    EXPECT_EQ(suspects[0].number, 100'000 + 41);
    EXPECT_EQ(suspects[0].usual, 10us);
}

} // namespace vtime::stall_test
