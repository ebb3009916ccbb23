// vtime's own traces: the file format, the recorder's choices, and replays with times on paper.
#include "platform_models/config/platform_file.hpp"
#include "replay/replay.hpp"
#include "support/input_error.hpp"
#include "traces/format/folder.hpp"
#include "traces/import/open_trace.hpp"
#include "traces/record/recorder.hpp"

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <fstream>
#include <random>

namespace vtime::trace_test {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using event::Style;

constexpr Rank sender{0};
constexpr Rank receiver{1};
constexpr std::array first_slot{Slot{0}};
constexpr PollKey the_receive{1};
constexpr PollKey something_else{2};

std::string bytes_of(const fs::path& path) {
    std::ifstream file{path};
    return {std::istreambuf_iterator<char>{file}, {}};
}

// On the example, with L = 100 us: 1 MB takes 10.3 ms.
Summary replayed(const fs::path& folder, const std::string& overrides = "",
                 ComputeModel compute = ComputeModel::time) {
    return replay(*open_trace(folder, {}),
                  {load_platform(VTIME_FIXTURES "/example.toml", overrides), "", compute});
}

class OwnTrace : public testing::Test {
protected:
    using Script = std::function<void(Rank, Recorder&, format::RankWriter&)>;

    void TearDown() override { fs::remove_all(folder); }

    void record(std::size_t ranks, const Script& script) const {
        format::begin_trace(folder, {7, {"real", ranks}, true}, nullptr);
        for (std::size_t index = 0; index < ranks; ++index) {
            const Rank rank = id_at<Rank>(index);
            format::RankWriter writer{format::rank_file_in(folder, rank),
                                      {7, rank},
                                      [](const auto& error) { throw error; }};
            Recorder recorder{writer, {}, false};
            script(rank, recorder, writer);
            recorder.add(event::Finish{});
            writer.flush();
        }
    }

    // The receiver posts a receive for the sender's 1 MB, and then does this.
    void record_transfer(const std::function<void(Recorder&)>& rest) const {
        record(2, [&](Rank rank, Recorder& recorder, format::RankWriter& /*writer*/) {
            if (rank == sender) {
                return recorder.add(event::Send{.peer = receiver, .bytes = 1'000'000});
            }
            recorder.add(event::Receive{.style = Style::nonblocking, .pattern = {{}, sender, {}}});
            rest(recorder);
        });
    }

    static void fail_polls(Recorder& recorder, int count, BurstTally between,
                           PollKey key = the_receive) {
        for (int poll = 0; poll < count; ++poll) {
            recorder.add_failed_poll(key, false);
            recorder.add_bursts(between);
        }
    }

    static void succeed(Recorder& recorder) {
        recorder.add(event::Wait{.kind = event::Wait::Kind::test,
                                 .slots = first_slot,
                                 .loop = recorder.end_loop(the_receive)});
    }

    [[nodiscard]] Duration receiver_finish(const std::string& overrides = "") const {
        return replayed(folder, overrides).ranks.at(1).finish.time_since_epoch();
    }

    [[nodiscard]] std::string refusal() const {
        try {
            replayed(folder);
        } catch (const InputError& error) {
            return error.what();
        }
        return "";
    }

    fs::path folder = fs::path{testing::TempDir()} / ("vtime-trace-" + std::to_string(getpid()));
};

TEST_F(OwnTrace, APollLoopKeepsItsIntervalAndNotItsLength) {
    record_transfer([](Recorder& recorder) {
        fail_polls(recorder, 20'000, {.cpu = 600ns});
        succeed(recorder);
    });
    // A poll every 700 ns: the first at or after 1.3 ms, and after 100.3 ms.
    EXPECT_EQ(receiver_finish("network.bandwidth=1GB/s"), 1858 * 700ns);
    EXPECT_EQ(receiver_finish("network.bandwidth=10MB/s"), 143'286 * 700ns);
}

TEST_F(OwnTrace, AnInterruptInALoopIsWorkOnlyInTheLongestReading) {
    record_transfer([](Recorder& recorder) {
        fail_polls(recorder, 10'000, {.cpu = 400ns});
        fail_polls(recorder, 1, {.cpu = 200us});
        fail_polls(recorder, 10'000, {.cpu = 400ns});
        succeed(recorder);
    });
    const Summary summary = replayed(folder, "network.bandwidth=1GB/s");
    EXPECT_EQ(summary.predicted(), Instant{1300us});
    EXPECT_EQ(summary.range().low, Instant{1300us});
    EXPECT_EQ(summary.range().high, Instant{1300us + 200us + 100ns});
}

TEST_F(OwnTrace, ALongStallInALoopIsKeptButNotThePollsBeforeIt) {
    record_transfer([](Recorder& recorder) {
        fail_polls(recorder, 10'000, {.cpu = 400ns});
        fail_polls(recorder, 1, {.cpu = 7ms});
        fail_polls(recorder, 100, {.cpu = 400ns});
        fail_polls(recorder, 1, {.cpu = 6ms});
        succeed(recorder);
    });
    // A poll every 500 ns, which the stalls do not slow. Each has its own poll of 100 ns.
    EXPECT_EQ(receiver_finish("network.bandwidth=1GB/s"), 1300us + 13ms + 200ns);
    EXPECT_EQ(receiver_finish("network.bandwidth=10MB/s"), 100'300us + 200ns);
}

TEST_F(OwnTrace, NoWorkIsDroppedAfterASpinHoweverItIsDivided) {
    for (const int pieces : {100, 1000, 10'000}) {
        record_transfer([pieces](Recorder& recorder) {
            fail_polls(recorder, 30'000, {.cpu = 100ns});
            fail_polls(recorder, pieces, {.cpu = Duration{20ms} / pieces});
            fail_polls(recorder, 30'000, {.cpu = 100ns});
            succeed(recorder);
        });
        const Summary summary = replayed(folder, "network.bandwidth=1GB/s");
        EXPECT_EQ(summary.predicted(), Instant{1300us + 20ms + pieces * 100ns}) << pieces;
        EXPECT_EQ(summary.range().low, Instant{1300us});
        ASSERT_EQ(summary.doubts.size(), 1);
        EXPECT_EQ(summary.doubts[0].rank, receiver);
        EXPECT_EQ(summary.doubts[0].call, "MPI_Test");
    }
}

TEST_F(OwnTrace, WorkBetweenPollsIsKept) {
    record_transfer([](Recorder& recorder) {
        fail_polls(recorder, 11, {.cpu = 1ms});
        succeed(recorder);
    });
    EXPECT_EQ(receiver_finish("network.bandwidth=1GB/s"), 11 * (1ms + 100ns));
}

TEST_F(OwnTrace, OneSleepBetweenPollsIsKeptAndManyAreALoop) {
    const auto finish_after_sleeps = [this](int count, Duration each) {
        record_transfer([&](Recorder& recorder) {
            fail_polls(recorder, count, {.sleep = each, .own_sleep = each});
            succeed(recorder);
        });
        return receiver_finish("network.bandwidth=1GB/s");
    };
    EXPECT_EQ(finish_after_sleeps(1, 11ms), 11ms + 100ns);
    EXPECT_EQ(finish_after_sleeps(11, 1ms), 2 * (1ms + 100ns));
}

TEST_F(OwnTrace, PollsOfOtherThingsAreNotAWaitForThisOne) {
    record_transfer([](Recorder& recorder) {
        fail_polls(recorder, 20'000, {.cpu = 900ns}, something_else);
        succeed(recorder);
    });
    EXPECT_EQ(receiver_finish(), 20ms);
}

TEST_F(OwnTrace, ATestThatTheProgramDidNotDependOnDoesNotHoldUpItsWork) {
    const auto finish = [this](bool waits_again) {
        record_transfer([waits_again](Recorder& recorder) {
            recorder.add_successful_test({.slots = first_slot}, &first_slot);
            recorder.add_bursts({.cpu = 4ms});
            if (std::vector<Slot> slots; waits_again) {
                std::vector<BackgroundId> background_ops;
                recorder.wait_for_tested(slots, background_ops);
                recorder.add(event::Wait{.slots = slots});
            }
        });
        return receiver_finish();
    };
    EXPECT_EQ(finish(true), 10'300us);
    EXPECT_EQ(finish(false), 14'300us);
}

// Rank 2's message is the first to come, and the wildcard had matched rank 0's.
TEST_F(OwnTrace, AWildcardKeepsAMatchThatIsNotedManyBlocksLater) {
    record(3, [](Rank rank, Recorder& recorder, format::RankWriter& writer) {
        if (rank != receiver) {
            recorder.add_bursts({.cpu = rank == sender ? 5ms : 0ms});
            return recorder.add(event::Send{.peer = receiver, .bytes = 1000});
        }
        recorder.add(
            event::Receive{.style = Style::nonblocking, .pattern = {{}, any_source, any_tag}});
        const format::RankWriter::Block posted_in = writer.block();
        for (int event = 0; event < 50'000; ++event) {
            recorder.add(event::Accounting{});
        }
        ASSERT_GT(index_of(writer.block()), index_of(posted_in) + 1);
        writer.note(posted_in, {.receive = 0, .source = sender});
        recorder.add(event::Wait{.slots = first_slot});
    });
    EXPECT_EQ(receiver_finish(), 5110us);
}

TEST_F(OwnTrace, ADeadlockNamesTheRankAndThePlace) {
    record(2, [](Rank rank, Recorder& recorder, format::RankWriter& /*writer*/) {
        recorder.add(event::Send{.peer = rank == sender ? receiver : sender, .bytes = 100'000});
    });
    EXPECT_NE(refusal().find("rank 1 waits in " + (folder / "rank-1.vtime, event 1").string()),
              std::string::npos)
        << refusal();
}

TEST_F(OwnTrace, ManyRanksNeedFewOpenFiles) {
    constexpr std::size_t ranks = 1024;
    record(ranks, [](Rank rank, Recorder& recorder, format::RankWriter& /*writer*/) {
        recorder.add(event::Send{.peer = id_at<Rank>((index_of(rank) + 1) % ranks), .bytes = 1000});
        recorder.add(
            event::Receive{.pattern = {{}, id_at<Rank>((index_of(rank) + ranks - 1) % ranks), {}}});
    });
    rlimit usual{};
    getrlimit(RLIMIT_NOFILE, &usual);
    const rlimit few{64, usual.rlim_max};
    setrlimit(RLIMIT_NOFILE, &few);
    EXPECT_EQ(replayed(folder).predicted(), Instant{110us});
    setrlimit(RLIMIT_NOFILE, &usual);
}

TEST_F(OwnTrace, EveryDamagedByteAndEveryTruncationIsReportedOrHarmless) {
    record_transfer([](Recorder& recorder) { recorder.add(event::Wait{.slots = first_slot}); });
    const fs::path path = format::rank_file_in(folder, receiver);
    const std::string whole = bytes_of(path);
    for (std::size_t place = 0; place < whole.size(); ++place) {
        std::ofstream{path} << whole.substr(0, place);
        EXPECT_NE(refusal().find("rank-1.vtime (rank 1): it is truncated"), std::string::npos)
            << place;
        std::string damaged = whole;
        damaged[place] ^= 0x10;
        std::ofstream{path} << damaged;
        if (const std::string message = refusal(); message.empty()) {
            EXPECT_EQ(receiver_finish(), 10'300us) << place; // zstd has a bit that means nothing
        } else {
            EXPECT_NE(message.find("rank-1.vtime (rank 1)"), std::string::npos) << message;
        }
    }
}

TEST_F(OwnTrace, AManifestThatIsNewerOrWrongIsRefusedByItsCause) {
    record(1, [](auto&&...) {});
    const std::string manifest = bytes_of(format::manifest_in(folder));
    for (const auto& [right, wrong, message] :
         {std::array<std::string_view, 3>{R"("version": 5)", R"("version": 9)", "it has version 9"},
          {R"("version": 5)", R"("version": 1)", "rank-0.vtime"},
          {R"("real")", R"("simulated")", R"(its origin "simulated" is not)"},
          {R"("ranks": 1)", R"("ranks": 1.5)", R"(its "ranks" is not a whole number)"}}) {
        std::ofstream{format::manifest_in(folder)}
            << std::string{manifest}.replace(manifest.find(right), right.size(), wrong);
        EXPECT_NE(refusal().find(message), std::string::npos) << refusal();
    }
}

// Checksums stop damage, so these changes are made beneath them.
TEST_F(OwnTrace, ChangedEventsGiveATimeOrAMessage) {
    const fs::path fixture = VTIME_FIXTURES "/trace-v1";
    const char* const wanted = std::getenv("VTIME_FUZZ_ROUNDS");
    std::mt19937 dice{1};
    int refused = 0;
    for (int round = 0; round < (wanted != nullptr ? std::stoi(wanted) : 60); ++round) {
        fs::remove_all(folder);
        fs::create_directory(folder);
        fs::copy(fixture, folder);
        const Rank rank = id_at<Rank>(dice() % 4);
        fs::remove(format::rank_file_in(folder, rank));
        const format::BlockFile original{format::rank_file_in(fixture, rank)};
        format::BlockWriter changed{format::rank_file_in(folder, rank)};
        std::string content;
        for (auto block = original.block_at(0); block; block = original.block_at(block->end())) {
            original.read(*block, content);
            for (auto left = dice() % 3 + 1; left > 0 && block->kind == format::BlockKind::events;
                 --left) {
                content[dice() % content.size()] =
                    static_cast<char>(dice() % (left == 2 ? 256 : 8));
            }
            changed.write(block->kind, content);
        }
        refused += refusal().empty() ? 0 : 1;
    }
    EXPECT_GT(refused, 0);
}

// tests/programs/traced.cpp's "mixed" on four ranks. The time is that of the live run.
TEST(ReleasedTrace, Version1Replays) {
    const auto trace = open_trace(VTIME_FIXTURES "/trace-v1", {});
    const Summary summary =
        replay(*trace, {.platform = load_platform(*trace->info().platform_file, ""),
                        .is_on_recorded_platform = true});
    EXPECT_EQ(summary.predicted().time_since_epoch().count(), 199109536203);
    EXPECT_TRUE(summary.is_whole);
}

// tests/programs/steered.cpp's "all" on four ranks. The time is that of the live run.
TEST(ReleasedTrace, Version2Replays) {
    const auto trace = open_trace(VTIME_FIXTURES "/trace-v2", {});
    const Summary summary =
        replay(*trace, {.platform = load_platform(*trace->info().platform_file, ""),
                        .compute = ComputeModel::off,
                        .is_on_recorded_platform = true});
    EXPECT_EQ(summary.predicted().time_since_epoch().count(), 389728491600);
    EXPECT_TRUE(summary.is_whole);
}

// tests/programs/multiple.cpp's "one_blocks": a message leaves after 50 ms, and takes 100 us.
// Then the clock is read.
TEST(ReleasedTrace, Version5ReplaysWithItsThreadsAndSites) {
    const auto trace = open_trace(VTIME_FIXTURES "/trace-v5", {});
    const Summary summary =
        replay(*trace, {.platform = load_platform(*trace->info().platform_file, ""),
                        .compute = ComputeModel::off});
    EXPECT_EQ(summary.predicted(), Instant{50ms + 100us + 10ns});
    EXPECT_EQ(std::ranges::count_if(
                  *trace->info().sites,
                  [](const auto& entry) { return entry.second.is_named("multiple.cpp:43"); }),
              1);
}

// Each of two ranks has recorded 7 ms of arithmetic in an allreduce. 1,000 bytes take 110 us.
TEST_F(OwnTrace, PricedArithmeticReplacesTheRecordedOneInAnyComputeModel) {
    record(2, [](Rank /*rank*/, Recorder& recorder, format::RankWriter& /*writer*/) {
        recorder.add(
            event::Collective{.call = {Operation::allreduce, 0, 8, 125}, .has_messages = false});
        recorder.add_bursts({.cpu = 7ms});
        recorder.add(event::EndCollective{});
    });
    EXPECT_EQ(replayed(folder).predicted(), Instant{7ms + 110us});
    for (const ComputeModel compute : {ComputeModel::time, ComputeModel::off}) {
        EXPECT_EQ(replayed(folder, "mpi.reduce_bandwidth=1MB/s", compute).predicted(),
                  Instant{1ms + 110us});
    }
}

} // namespace vtime::trace_test
