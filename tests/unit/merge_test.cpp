// Merging recordings: hand-made runs, with the result derived on paper. Times are in microseconds.
#include "replay/replay.hpp"
#include "tests/unit/refusals.hpp"
#include "tests/unit/scripted_trace.hpp"
#include "traces/import/open_trace.hpp"
#include "traces/transform/alignment.hpp"
#include "traces/transform/merge.hpp"

namespace vtime::merge_test {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using namespace scripted;

using Numbers = std::vector<std::int64_t>;
constexpr std::int64_t once = -1; // in place of a spread
constexpr std::array slots{Slot{0}, Slot{1}};

// Each burst is followed by a send with that tag.
Script steps(const Numbers& bursts, int tag = 0, ByteCount bytes = 100) {
    Script script;
    for (const std::int64_t length : bursts) {
        append(script, {work(length * 1us), send(0, bytes, Tag{tag})});
    }
    return script;
}

Script joined(const std::vector<Script>& parts) {
    Script script;
    for (const Script& part : parts) {
        append(script, part);
    }
    return script;
}

event::Receive from_any(std::uint32_t matched) {
    event::Receive any = receive(matched);
    any.wildcards.source = true;
    return any;
}

class Merge : public testing::Test {
protected:
    void TearDown() override { fs::remove_all(root); }

    fs::path record(const std::vector<Script>& ranks, double cpu_speedup = 1) {
        fs::path folder = root / std::to_string(recordings_++);
        write_trace(folder, ranks, cpu_speedup);
        return folder;
    }

    // Of runs with one rank.
    void merge_scripts(const std::vector<Script>& runs) {
        std::vector<fs::path> folders;
        folders.reserve(runs.size());
        for (const Script& run : runs) {
            folders.push_back(record({run}));
        }
        merge(folders);
    }

    void merge(const std::vector<fs::path>& folders) {
        report = merge_traces(folders, output, {.overwrite = true});
    }

    [[nodiscard]] Numbers lengths(std::uint32_t rank = 0) const {
        return of_bursts(rank, [](const event::Burst& burst) { return burst.cpu + burst.sleep; });
    }
    [[nodiscard]] Numbers spreads(std::uint32_t rank = 0) const {
        return of_bursts(
            rank, [](const event::Burst& burst) { return burst.spread.value_or(once * 1us); });
    }

    // Both on the terminal and in the trace.
    [[nodiscard]] bool says(std::string_view text) const {
        const std::vector<std::string> kept = open_trace(output, {})->info().caveats;
        return merge_text(report).find(text) != std::string::npos &&
               std::ranges::any_of(kept, [text](const std::string& caveat) {
                   return caveat.find(text) != std::string::npos;
               });
    }

    testing::AssertionResult refuses(const std::vector<fs::path>& folders, const char* text) {
        return refused_with(text, [&] { merge(folders); });
    }

    fs::path root = fs::path{testing::TempDir()} / ("vtime-merge-" + std::to_string(getpid()));
    fs::path output = root / "merged";
    MergeReport report;

private:
    [[nodiscard]] Numbers of_bursts(std::uint32_t rank, auto time_of) const {
        const auto trace = open_trace(output, {});
        const auto reader = trace->read(Rank{rank});
        Numbers found;
        for (const Event* event = reader->next(); !is_one_of<event::Finish>(*event);
             event = reader->next()) {
            if (const auto* const burst = std::get_if<event::Burst>(event)) {
                found.push_back(std::chrono::round<std::chrono::microseconds>(time_of(*burst)) /
                                1us);
            }
        }
        return found;
    }

    int recordings_ = 0;
};

TEST_F(Merge, EachBurstGetsItsLeastTimeAndTheGapToTheNext) {
    merge_scripts({steps({100, 260, 300}), steps({110, 200, 300}), steps({900, 205, 320})});
    EXPECT_EQ(lengths(), (Numbers{100, 200, 300}));
    EXPECT_EQ(spreads(), (Numbers{10, 5, 0}));
    EXPECT_EQ(report.runs, 3);
    EXPECT_DOUBLE_EQ(report.compute, 600e-6);
    EXPECT_DOUBLE_EQ(report.input_compute.at(2), 1425e-6);
    EXPECT_TRUE(report.caveats.empty());
}

TEST_F(Merge, ImbalanceThatMovesFromRankToRankIsKept) {
    merge({record({steps({900, 150}), steps({100, 900})}),
           record({steps({950, 100}), steps({700, 910})})});
    EXPECT_EQ(lengths(0), (Numbers{900, 100}));
    EXPECT_EQ(lengths(1), (Numbers{100, 900}));
}

TEST_F(Merge, TimesAreThoseOfTheFirstRunsProcessor) {
    merge({record({steps({100, 100})}, 2), record({steps({160, 240})})});
    EXPECT_EQ(lengths(), (Numbers{80, 100}));
    EXPECT_EQ(spreads(), (Numbers{20, 20}));
}

TEST_F(Merge, MergingMergedTracesIsMergingAllTheirRuns) {
    const std::array runs{record({steps({100, 260, 330})}), record({steps({110, 200, 340})}),
                          record({steps({900, 205, 300})}), record({steps({104, 290, 301})})};
    merge_traces(std::span{runs}.first(2), root / "left");
    merge_traces(std::span{runs}.last(2), root / "right");
    merge({root / "left", root / "right"});
    EXPECT_EQ(lengths(), (Numbers{100, 200, 300}));
    EXPECT_EQ(spreads(), (Numbers{4, 5, 1}));
    EXPECT_EQ(report.runs, 4);
    EXPECT_TRUE(refuses({root / "left", runs[1]}, "each may count only once"));
    EXPECT_TRUE(refuses({runs[0], runs[0]}, "each may count only once"));
}

// The nearest agreement would pair the two extra iterations with those of the next time step.
TEST_F(Merge, ExtraIterationsAreLeftOutAndReported) {
    const Script output_step = steps({500}, 1);
    const Script fewer = joined({steps({20, 20}), output_step, steps({90, 91, 92, 93, 94, 95})});
    const Script more =
        joined({steps({10, 10, 1, 1, 1}), output_step, steps({80, 81, 82, 83, 84, 85})});
    merge_scripts({fewer, more});
    EXPECT_EQ(lengths(), (Numbers{10, 10, 500, 80, 81, 82, 83, 84, 85}));
    EXPECT_EQ(spreads(), (Numbers{10, 10, once, 10, 10, 10, 10, 10, 10}));
    EXPECT_TRUE(says("Of their 12 and 9 sends and collectives, 9 agree"));
    EXPECT_TRUE(says("The first difference is at event 6 of rank 0"));
    EXPECT_TRUE(says("Only one run has measured 49%"));
    merge_scripts({more, fewer});
    EXPECT_EQ(spreads(), (Numbers{10, 10, once, once, once, once, 10, 10, 10, 10, 10, 10}));
}

TEST_F(Merge, RunsThatPartForLongerThanItLooksAheadStillEnd) {
    const Numbers many(merging::most_segments_ahead + 100, 7);
    merge_scripts({joined({steps(many), steps(many), steps(many, 1)}),
                   joined({steps(many), steps(many), steps(many, 2)})});
    const Numbers found = spreads();
    EXPECT_EQ(std::ranges::count(found, 0), 2 * many.size());
    EXPECT_EQ(std::ranges::count(found, once), many.size());
}

TEST_F(Merge, ARankThatOnlyReceivesIsMergedBurstByBurst) {
    std::vector<Script> runs(2);
    append(runs[0], {work(10us), receive(0), work(30us), receive(0)}, 400);
    append(runs[1], {work(20us), receive(0), work(20us), receive(0)}, 400);
    merge_scripts(runs);
    EXPECT_DOUBLE_EQ(std::round(1e6 * report.compute), 400 * 30);
}

Event test_after(const event::Polls& polls) {
    return event::Wait{
        .kind = event::Wait::Kind::test, .slots = std::span{slots}.first(1), .loop = {&polls, 1}};
}

TEST_F(Merge, TheNumberOfPollsInASpinDoesNotMatter) {
    const event::Polls few{10, {.cpu = 1us}};
    const event::Polls many{9000, {.cpu = 900us}};
    merge_scripts({{work(50us), started(receive(0), 0), test_after(few), work(300us)},
                   {work(60us), started(receive(0), 0), test_after(many), work(200us)}});
    EXPECT_EQ(lengths(), (Numbers{50, 200}));
    EXPECT_EQ(spreads(), (Numbers{10, 100}));
}

// Of 1,000 us of work, one run does 100 before its test succeeds, and the other 800.
TEST_F(Merge, WorkThatAnotherRunDidBetweenPollsIsNotLost) {
    const auto pieces = [](std::int64_t count) {
        event::Polls polls{static_cast<std::uint64_t>(count), {.cpu = count * 100us}};
        polls.gaps.at(index_of(event::GapKind::sustained)) = {polls.count, polls.between.cpu};
        return polls;
    };
    const event::Polls one = pieces(1);
    const event::Polls eight = pieces(8);
    merge_scripts({{started(receive(0), 0), test_after(one), work(950us)},
                   {started(receive(0), 0), test_after(eight), work(200us)}});
    EXPECT_EQ(lengths(), (Numbers{900}));
    EXPECT_TRUE(says("Only one run has measured 10%"));
}

// Rank 1's message takes 100 us to handle, and rank 2's 700. The first run is 25% slow.
TEST_F(Merge, MessagesInAnotherOrderAreComparedByTheirSum) {
    merge_scripts({{from_any(1), work(125us), from_any(2), work(875us)},
                   {from_any(2), work(700us), from_any(1), work(100us)}});
    EXPECT_EQ(lengths(), (Numbers{100, 700}));
    const auto any = [](std::size_t slot) {
        return event::Wait{.kind = event::Wait::Kind::chosen,
                           .slots = std::span{slots}.subspan(slot, 1)};
    };
    const Script posts{started(receive(1), 0), started(receive(2), 1)};
    merge_scripts({joined({posts, {any(0), work(125us), any(1), work(875us)}}),
                   joined({posts, {any(1), work(700us), any(0), work(100us)}})});
    EXPECT_EQ(lengths(), (Numbers{100, 700}));
}

// The master is rank 2. Whoever asks first gets the long task.
TEST_F(Merge, TasksThatAMasterDealtOutOtherwiseAreNotMerged) {
    const auto run = [this](std::uint32_t first, Duration afterwards) {
        std::vector<Script> ranks(3);
        for (const std::uint32_t worker : {first, 1 - first}) {
            append(ranks[2], {from_any(worker), send(worker, 8)});
            ranks[worker] = {send(2, 8), receive(2), work(worker == first ? 900us : 100us)};
        }
        for (Script& rank : ranks) {
            rank = joined({rank, barrier(), {work(afterwards)}, barrier()});
        }
        return record(ranks);
    };
    merge({run(0, 50us), run(1, 40us)});
    EXPECT_EQ(lengths(0), (Numbers{900, 40}));
    EXPECT_EQ(lengths(1), (Numbers{100, 40}));
    EXPECT_TRUE(says("may have given other work to 2 of the ranks"));
}

TEST_F(Merge, BurstsThatDeclareOtherTimesOrSpinOnTheClockAreKept) {
    merge_scripts({{event::Burst{.cpu = 90us, .clock_reads = 900}, send(0, 1),
                    event::Burst{.cpu = 9us, .added = 5us}},
                   {event::Burst{.cpu = 20us, .clock_reads = 200}, send(0, 1),
                    event::Burst{.cpu = 2us, .added = 6us}}});
    EXPECT_EQ(lengths(), (Numbers{90, 9}));
    EXPECT_EQ(spreads(), (Numbers{once, once}));
}

TEST_F(Merge, WorkThatDiffersFromRunToRunIsPointedOut) {
    merge_scripts({steps({9000, 1000}), steps({1000, 9000})});
    EXPECT_TRUE(says("is 80% below that of the quickest run"));
}

// The fixture has wildcards, loops of polls and of atomics, and their notes.
TEST_F(Merge, ASpinOnTheClockKeepsTheLengthThatItsReadingsHave) {
    const auto reading = [](Duration length) {
        return Script{event::Burst{.cpu = length, .clock_reads = 20}, send(0, 1),
                      event::Burst{.cpu = 100 * length, .clock_reads = 20}, send(0, 1)};
    };
    merge_scripts({reading(30us), reading(20us)});
    EXPECT_EQ(lengths(), (Numbers{30, 2000}));
}

TEST_F(Merge, AllButTheBurstsIsCopied) {
    const auto replayed = [](const fs::path& folder) {
        const Summary summary =
            replay(*open_trace(folder, {}), {load_platform("default", ""), "", ComputeModel::off});
        return std::tuple{summary.predicted(), summary.range().low, summary.range().high,
                          summary.trace_events, summary.doubts.size()};
    };
    merge({VTIME_FIXTURES "/trace-v2"});
    EXPECT_EQ(replayed(output), replayed(VTIME_FIXTURES "/trace-v2"));
}

TEST_F(Merge, SlightlyOtherSizesAreReportedAndAnotherInputIsRefused) {
    merge_scripts({steps({10, 10}, 0, 1000), steps({8, 8}, 0, 960)});
    EXPECT_EQ(lengths(), (Numbers{8, 8}));
    EXPECT_TRUE(says("2 calls differ in size"));
    EXPECT_TRUE(refuses({record({steps({10, 10}, 0, 1000)}), record({steps({8, 8}, 0, 800)})},
                        "not runs of one program on one input"));
}

TEST_F(Merge, WhatCannotBeMergedIsRefusedAndLeavesTheOutputAlone) {
    const fs::path one = record({steps({1, 2, 3})});
    EXPECT_TRUE(refuses({one, record({steps({1, 2, 3}, 5)})}, "3 and 3 sends and collectives, 0"));
    EXPECT_FALSE(fs::exists(output));
    merge({one, record({steps({4, 1, 4})})});
    EXPECT_TRUE(refuses({one, record({{}, {}})}, "different numbers of ranks: 1 in"));
    EXPECT_TRUE(refuses({one, record({{}})}, "not runs of one program"));
    EXPECT_TRUE(refuses({one, root / "absent"}, "not the folder of a vtime trace"));
    EXPECT_TRUE(refuses({output, record({steps({1, 2, 3})})}, "the output would overwrite it"));
    EXPECT_TRUE(refuses({VTIME_FIXTURES "/trace-v1"}, "format version 1"));
    const fs::path cut = record({steps({1, 2, 3})});
    fs::resize_file(format::rank_file_in(cut, Rank{0}), 50);
    EXPECT_TRUE(refuses({one, cut}, "truncated"));
    format::write_manifest(cut, {.job = 1, .info = {"real", 1}});
    EXPECT_TRUE(refuses({one, cut}, "it is incomplete"));
    EXPECT_TRUE(refused_with("holds a trace already", [&] { merge_traces({&one, 1}, output); }));
    EXPECT_EQ(lengths(), (Numbers{1, 1, 3}));
    EXPECT_EQ(std::distance(fs::directory_iterator{output}, {}), 2);
}

} // namespace vtime::merge_test
