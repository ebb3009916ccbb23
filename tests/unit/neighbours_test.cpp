// Jobs that share a machine of two leaves, with two nodes on each and one link between them. 1 MB
// takes 10 ms, and a rendezvous crosses its links of 50 us three times.
#include "analysis/diagnosis/diagnoser.hpp"
#include "platform_models/config/platform_file.hpp"
#include "replay/run.hpp"
#include "tests/unit/refusals.hpp"
#include "tests/unit/scripted_trace.hpp"
#include "traces/import/open_trace.hpp"

#include <fstream>

namespace vtime::neighbours_test {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using namespace scripted;

class SharedTree : public testing::Test {
protected:
    void TearDown() override { fs::remove_all(root); }

    std::shared_ptr<const Trace> record(const std::vector<Script>& ranks) {
        const fs::path folder = root / std::to_string(recordings_++);
        write_trace(folder, ranks);
        return open_trace(folder, {});
    }
    std::shared_ptr<const Trace> transfer(ByteCount bytes) {
        return record({{send(1, bytes)}, {receive(0)}});
    }

    Summary replay_beside(const Trace& trace, Neighbours neighbours, const std::string& more = "") {
        Diagnoser diagnoser;
        const ReplayPlan plan{.platform =
                                  load_platform(VTIME_FIXTURES "/example.toml",
                                                "network.topology=graph,network.links=node[0-1] a; "
                                                "node[2-3] b; a b" +
                                                    more),
                              .compute = ComputeModel::time,
                              .neighbours = std::move(neighbours)};
        Summary summary = replay(trace, plan, &diagnoser);
        diagnosis = diagnoser.diagnosis(summary);
        return summary;
    }

    fs::path root = fs::path{testing::TempDir()} / ("vtime-shared-" + std::to_string(getpid()));
    Diagnosis diagnosis;

private:
    int recordings_ = 0;
};

// Both have half of the middle link until the shorter one is through.
TEST_F(SharedTree, InterleavedJobsShareALinkAndEachGetsItsResult) {
    const Summary summary = replay_beside(*transfer(3'000'000), {{{"other", transfer(1'000'000)}}});
    const NeighbourCosts& costs = summary.neighbours.value();
    EXPECT_EQ(summary.ranks.size(), 2);
    EXPECT_EQ(summary.nodes, 2);
    EXPECT_EQ(costs.alone, Instant{30ms + 450us});
    EXPECT_EQ(summary.predicted(), costs.alone + 10ms);
    EXPECT_EQ(costs.jobs.at(0).alone, Instant{10ms + 450us});
    EXPECT_EQ(costs.jobs.at(0).time, Instant{20ms + 450us});
    EXPECT_EQ(diagnosis.critical_path.part(Cost::contention), 10ms);
}

TEST_F(SharedTree, AJobOnItsOwnLeafCostsNothingAndMayEndLater) {
    const Summary summary =
        replay_beside(*transfer(1'000'000), {{{"other", transfer(3'000'000), NodeOrder::after}}});
    EXPECT_EQ(summary.predicted(), Instant{10ms + 300us});
    EXPECT_EQ(summary.neighbours->jobs.at(0).time, Instant{30ms + 300us});
}

// Its two nodes are one on each leaf here. Each of its writes shares the link with our flow, and
// takes from it as much time as it would need alone.
TEST_F(SharedTree, BackgroundTrafficTakesItsShareAndEndsWithTheJob) {
    const std::string map = root / "map";
    const auto trace = transfer(400'000'000);
    std::ofstream{map} << "0\n2\n";
    const Summary summary =
        replay_beside(*trace, {.background = 0.1}, ",placement.map_file=" + map);
    // In a period of ten writes' length, one now takes two: 1 part in 11 goes to it.
    EXPECT_NEAR(to_seconds(summary.predicted()), 4 * 11 / 10.0, 0.06);
    EXPECT_NEAR(summary.neighbours->background_sent, (1 / 11.0 + 1 / 10.0) / 2, 0.015);
}

TEST_F(SharedTree, ADeadlockIsReportedThoughTheBackgroundGoesOn) {
    const auto stuck = record({{receive(1)}, {receive(0)}});
    EXPECT_TRUE(refused_with("deadlock", [&] { replay_beside(*stuck, {.background = 0.3}); }));
    const ReplayPlan plan{.platform = load_platform("default", ""),
                          .neighbours = {.background = 0.3}};
    EXPECT_TRUE(refused_with("has gone on for 10 ms",
                             [&] { replaying::run_once(*stuck, plan, {.patience = 10ms}); }));
    EXPECT_TRUE(refused_with("need 4 nodes", [&] {
        replay_beside(*stuck, {{{"other", stuck}}}, ",network.nodes=3");
    }));
}

} // namespace vtime::neighbours_test
