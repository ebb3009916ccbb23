// Extrapolations of scripted recordings: their sizes, their bursts, and their own check.
#include "platform_models/config/platform_file.hpp"
#include "replay/replay.hpp"
#include "support/seeded.hpp"
#include "tests/unit/refusals.hpp"
#include "tests/unit/scripted_recordings.hpp"
#include "traces/import/open_trace.hpp"
#include "traces/transform/extrapolation/extrapolation.hpp"
#include "traces/transform/extrapolation/scaling_law.hpp"

#include <gtest/gtest.h>

namespace vtime::extrapolation_test {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using namespace scripted;

class Extrapolation : public RecordingTest {
protected:
    // A square of 240 x 240 cells. Each takes 1 us, and a halo has 100 bytes for each cell of an
    // edge and 400 for the corners.
    fs::path record_fixed_problem(std::uint32_t side, int steps = 2) {
        return record(side * side, [=](std::uint32_t rank) {
            const std::uint32_t width = 240 / side;
            Script step = halo(side, rank, ByteCount{100} * width + 400);
            step.push_back(declared(1us * width * width));
            Script script;
            append(script, step, steps);
            return script;
        });
    }

    // 200 steps with a barrier after each.
    fs::path record_steps(const std::function<Event(std::uint32_t rank, int step)>& burst) {
        return record(16, [&](std::uint32_t rank) {
            Script script;
            for (int step = 0; step < 200; ++step) {
                script.push_back(burst(rank, step));
                append(script, barrier());
            }
            return script;
        });
    }

    static Summary replay_of(const Trace& trace) {
        return replay(trace,
                      {load_platform(VTIME_FIXTURES "/example.toml", ""), "", ComputeModel::time});
    }

    // Of the slowest rank in each step, without the barriers.
    static double mean_step(const fs::path& recording, std::size_t ranks) {
        const Summary summary = replay(*extrapolate({{recording}, ranks}),
                                       {load_platform("ideal", ""), "", ComputeModel::time});
        return to_seconds(summary.predicted()) / 200;
    }
};

// A rank has 20 x 20 cells. Each of its 8 messages has 2,400 bytes, and takes 124 us.
TEST_F(Extrapolation, StrongScalingFollowsFacesAndVolumes) {
    const Summary summary = replay_of(*extrapolate(
        {{record_fixed_problem(5), record_fixed_problem(3), record_fixed_problem(4)}, 144}));
    EXPECT_EQ(summary.ranks.at(77).total.bytes, 8 * 2400);
    EXPECT_NEAR(to_seconds(summary.predicted()), 2 * 400e-6 + 8 * 124e-6, 1e-9);
    EXPECT_TRUE(summary.range().is_within(1e-6, summary.predicted()));
}

// From 9 ranks alone, 16 get 80 x 80 cells and not 60 x 60. The way on to 144 is longer by a
// factor.
TEST_F(Extrapolation, TheErrorOfItsOwnCheckWidensTheRange) {
    const Summary summary =
        replay_of(*extrapolate({{record_fixed_problem(3), record_fixed_problem(4)}, 144}));
    const double error = (6400 + 4 * 184.0) / (3600 + 4 * 164.0) - 1;
    const double factor = 1 + error * std::log(144.0 / 16) / std::log(16.0 / 9);
    const double predicted = to_seconds(summary.predicted());
    EXPECT_NEAR(to_seconds(summary.range().high.value()), predicted * factor, 1e-9);
    EXPECT_NEAR(to_seconds(summary.range().low.value()), predicted / factor, 1e-9);
}

// Along a chain, each rank passes on its part of a fixed problem. The first has less than the
// others.
TEST_F(Extrapolation, CopiesOfTheInteriorDoNotAddToAFixedProblem) {
    const auto chain = [this](std::uint32_t ranks) {
        return record(ranks, [ranks](std::uint32_t rank) {
            const ByteCount share = ByteCount{720'000} / ranks * (rank == 0 ? 2 : 3);
            Script script;
            append(script, {receive(rank - 1)}, rank > 0 ? 1 : 0);
            append(script, {send(rank + 1, share)}, rank + 1 < ranks ? 1 : 0);
            return script;
        });
    };
    const auto bytes_of = [](const Trace& trace) {
        double bytes = 0;
        for (const Account& rank : replay_of(trace).ranks) {
            bytes += static_cast<double>(rank.total.bytes);
        }
        return bytes;
    };
    const double recorded = bytes_of(*open_trace(chain(40), {}));
    EXPECT_NEAR(bytes_of(*extrapolate({{chain(4), chain(6), chain(8)}, 40})), recorded,
                0.015 * recorded);
}

TEST_F(Extrapolation, MoreCallsOnMoreRanksAreRefused) {
    EXPECT_TRUE(refused_with(
        "MPI_Send is called 6 times for each neighbour on 9 ranks, and 7 times on 16", [&] {
            extrapolate({{record_fixed_problem(3, 6), record_fixed_problem(4, 7)}, 64});
        }));
}

TEST_F(Extrapolation, AnExchangeAmongAllIsNotTakenForAStencil) {
    const fs::path all = record(9, [](std::uint32_t rank) {
        Script script;
        for (std::uint32_t step = 1; step < 9; ++step) {
            append(script, {send((rank + step) % 9, 8), receive((rank + 9 - step) % 9)});
        }
        return script;
    });
    EXPECT_TRUE(refused_with("from every rank to every other", [&] { extrapolate({{all}, 36}); }));
}

TEST_F(Extrapolation, RanksThatDifferMayOnlyBeRepeatedWhole) {
    const fs::path ring = record(4, [](std::uint32_t rank) {
        Script script;
        append(script, {send((rank + 1) % 4, 8)}, static_cast<int>(1 + rank));
        append(script, {receive((rank + 3) % 4)}, static_cast<int>(1 + (rank + 3) % 4));
        return script;
    });
    EXPECT_EQ(replay_of(*extrapolate({{ring}, 12})).ranks.at(11).total.messages, 4);
    EXPECT_TRUE(refused_with("only in steps of that", [&] { extrapolate({{ring}, 10}); }));
}

// A rank takes 2 ms in one step out of 64, and otherwise 1 ms.
TEST_F(Extrapolation, TheSlowestOfManyIsSlower) {
    const fs::path recording = record_steps([](std::uint32_t rank, int step) {
        return declared(scrambled(200 * rank + step) % 64 == 0 ? 2ms : 1ms);
    });
    for (const int ranks : {16, 64, 256}) {
        EXPECT_NEAR(mean_step(recording, ranks), 2e-3 - 1e-3 * std::pow(63.0 / 64, ranks), 0.1e-3);
    }
}

TEST_F(Extrapolation, LongStepsOutputAndStallsDoNotSpreadToEveryStep) {
    const auto everyone = [](std::uint32_t, int step) { return work(step % 10 == 0 ? 3ms : 2ms); };
    EXPECT_NEAR(mean_step(record_steps(everyone), 256), 2.1e-3, 0.01e-3);
    const auto output = [](std::uint32_t rank, int step) {
        return work(rank == 0 && step % 10 == 0 ? 11ms : 1ms);
    };
    EXPECT_NEAR(mean_step(record_steps(output), 256), 2e-3, 0.01e-3);
    // Among 240 more ranks, 8% of the steps get a burst of 3 ms in its place.
    const auto stall = [](std::uint32_t rank, int step) {
        return work(rank == 5 && step == 50 ? 201ms : 1ms);
    };
    EXPECT_NEAR(mean_step(record_steps(stall), 256), 2.16e-3, 0.1e-3);
}

// Nine ranks on a torus each send 1 kB to four neighbours in turn, which takes 110 us each time.
TEST_F(Extrapolation, ATraceInFormatVersion4Replays) {
    const Summary summary = replay_of(*open_trace(VTIME_FIXTURES "/trace-v4", {}));
    EXPECT_EQ(summary.ranks.size(), 30);
    EXPECT_EQ(summary.predicted(), Instant{440us});
}

TEST(ScalingLaw, ThreeMeasurementsFindTheHaloOfACube) {
    using extrapolating::Measurement;
    const auto halo_of = [](double width) { return std::pow(width + 2, 3) - std::pow(width, 3); };
    const std::array<Measurement, 3> measured{
        {{8, halo_of(8)}, {12, halo_of(12)}, {16, halo_of(16)}}};
    EXPECT_NEAR(growth_by_law(measured, 1, -3, 6), halo_of(1) / halo_of(8), 1e-12);
}

} // namespace vtime::extrapolation_test
