// Replays that time only a sample of the steps. On the example platform, a halo of four messages of
// 1 kB takes 440 us, and a barrier of 16 ranks 400 us.
#include "analysis/diagnosis/diagnoser.hpp"
#include "platform_models/config/platform_file.hpp"
#include "support/seeded.hpp"
#include "tests/unit/scripted_recordings.hpp"
#include "traces/transform/extrapolation/extrapolation.hpp"

namespace vtime::sampling_test {

using namespace std::chrono_literals;
using namespace scripted;

class Sampling : public RecordingTest {
protected:
    static constexpr int steps = 60;

    // From 9 ranks to 16.
    std::unique_ptr<Trace> extended(const std::function<Script(std::uint32_t, int)>& step_of) {
        return extrapolate({{record(9,
                                    [&](std::uint32_t rank) {
                                        Script script;
                                        for (int step = 0; step < steps; ++step) {
                                            append(script, step_of(rank, step));
                                        }
                                        return script;
                                    })},
                            16});
    }

    static Script plain_step(std::uint32_t rank, Duration compute, bool ends_in_barrier = true,
                             ByteCount bytes = 1000) {
        Script script{declared(compute)};
        append(script, halo(3, rank, bytes));
        append(script, barrier(), ends_in_barrier ? 1 : 0);
        return script;
    }

    static Summary replay_within(std::optional<double> budget, const Trace& trace,
                                 ReplayObserver* observer = nullptr,
                                 const std::string& overrides = {}) {
        return replay(trace,
                      {.platform = load_platform(VTIME_FIXTURES "/example.toml", overrides),
                       .compute = ComputeModel::time,
                       .message_budget = budget},
                      observer);
    }

    static void expect_sampled(const Summary& summary, Duration time) {
        EXPECT_LT(summary.sample.value().timed_steps, summary.sample.value().steps / 2);
        EXPECT_NEAR(to_seconds(summary.predicted()), to_seconds(time), 1e-8);
    }
};

TEST_F(Sampling, StepsThatAreNotTimedCountInEveryFigure) {
    const auto trace = extended([](std::uint32_t rank, int /*step*/) {
        Script script{event::Category{"solve"}};
        append(script, plain_step(rank, 1ms));
        return script;
    });
    Diagnoser diagnoser;
    const Summary summary = replay_within(600, *trace, &diagnoser);
    expect_sampled(summary, steps * 1840us);
    const Account& rank = summary.ranks.at(13);
    EXPECT_EQ(rank.total.messages, steps * 8);
    EXPECT_EQ(rank.total.bytes, steps * 4000);
    EXPECT_EQ(rank.total.collective_calls, steps);
    EXPECT_NEAR(to_seconds(rank.total.collectives), steps * 400e-6, 1e-8);
    EXPECT_NEAR(to_seconds(rank.categories.at(0).usage.compute), steps * 1e-3, 1e-8);

    const Diagnosis diagnosis = diagnoser.diagnosis(summary);
    EXPECT_NEAR(to_seconds(diagnosis.critical_path.part(Cost::latency)), steps * 800e-6, 1e-8);
    EXPECT_NEAR(diagnosis.mean.seconds(Activity::transfer), steps * 840e-6, 1e-8);
    EXPECT_NEAR(diagnosis.categories.at("solve").seconds(Activity::compute), steps * 1e-3, 1e-8);
    EXPECT_NEAR(diagnosis.links.busiest.at(0).use, 40.0 / 1840, 1e-6);
}

// The steps take 1 ms, 1.01 ms and so on, and in one of them a rank takes 0.5 ms more.
TEST_F(Sampling, ATrendAndASlowStepAreKept) {
    const auto trace = extended([](std::uint32_t rank, int step) {
        return plain_step(rank, 1ms + step * 10us + (rank == 0 && step == 40 ? 500us : 0us));
    });
    const double expected = steps * 1840e-6 + 10e-6 * steps * (steps - 1) / 2 + 500e-6;
    const Summary summary = replay_within(600, *trace);
    EXPECT_TRUE(summary.sample);
    EXPECT_NEAR(to_seconds(summary.predicted()), expected, 100e-6);
}

TEST_F(Sampling, EachKindOfStepIsTimed) {
    const auto trace = extended([](std::uint32_t rank, int step) {
        return plain_step(rank, 1ms, true, step % 10 == 5 ? 11'000 : 1000);
    });
    expect_sampled(replay_within(600, *trace), steps * 1840us + steps / 10 * 400us);
}

TEST_F(Sampling, ALoopWithoutCollectivesIsCutIntoWholeTurns) {
    const auto trace =
        extended([](std::uint32_t rank, int /*step*/) { return plain_step(rank, 1ms, false); });
    expect_sampled(replay_within(600, *trace), steps * 1440us);
}

// The pilot knows nothing of the network, or of a node that is half as fast.
TEST_F(Sampling, ASlowNodeSetsThePaceOfTheStepsThatAreNotTimed) {
    const auto measured = extended([](std::uint32_t rank, int /*step*/) {
        Script script = plain_step(rank, 1ms);
        script.front() = work(1ms);
        return script;
    });
    const std::string slow = "node.slowdown.node5=2";
    const Summary summary = replay_within(600, *measured, nullptr, slow);
    EXPECT_TRUE(summary.sample);
    EXPECT_NEAR(to_seconds(summary.ranks.at(5).total.compute), steps * 2e-3, 1e-8);
    EXPECT_NEAR(to_seconds(summary.ranks.at(6).total.compute), steps * 1e-3, 1e-8);
    EXPECT_GT(summary.predicted(), Instant{steps * 2440us});
}

TEST_F(Sampling, TheRangeHoldsTheTimeOfNoisyStepsThatAreAllTimed) {
    const auto trace = extended([](std::uint32_t rank, int step) {
        return plain_step(rank, 1ms + scrambled(100 * rank + step) % 200 * 1us);
    });
    const Summary sampled = replay_within(1500, *trace);
    const Summary exact = replay_within({}, *trace);
    EXPECT_FALSE(exact.sample);
    EXPECT_LT(sampled.sample.value().error, 0.05);
    EXPECT_LT(sampled.range().low, exact.predicted());
    EXPECT_GT(sampled.range().high, exact.predicted());
}

TEST_F(Sampling, NothingIsLeftOutWhileARequestIsOpenOrTheBudgetSuffices) {
    const auto open = extended([](std::uint32_t rank, int step) {
        static constexpr Slot last{1};
        Script script;
        append(script, {started(receive((rank + 3) % 9, Tag{7}), 1)}, step == 0 ? 1 : 0);
        append(script, plain_step(rank, 1ms));
        append(script, {send((rank + 6) % 9, 0, Tag{7}), event::Wait{.slots = {&last, 1}}},
               step == steps - 1 ? 1 : 0);
        return script;
    });
    const Summary summary = replay_within(600, *open);
    EXPECT_FALSE(summary.sample);
    EXPECT_EQ(summary.predicted(), Instant{steps * 1840us + 100us});
    const auto plain =
        extended([](std::uint32_t rank, int /*step*/) { return plain_step(rank, 1ms); });
    EXPECT_FALSE(replay_within(steps * 16 * 8, *plain).sample);
}

} // namespace vtime::sampling_test
