// SimGrid's traces on example.toml: 1 MB takes 10.3 ms, 1,000 B take 0.11 ms, and 1e6 flops 1 ms.
#include "analysis/exports/simgrid/writer.hpp"
#include "support/text_file.hpp"
#include "tests/unit/refusals.hpp"
#include "traces/import/simgrid/reader.hpp"

#include <algorithm>
#include <fstream>
#include <random>

namespace vtime::simgrid_test {
namespace {

const std::string fixtures = VTIME_FIXTURES "/simgrid/";
using Times = std::vector<double>;

class SimGridTrace : public testing::Test {
protected:
    void SetUp() override {
        folder_ = testing::TempDir() + "simgrid-XXXXXX";
        ASSERT_NE(mkdtemp(folder_.data()), nullptr);
    }
    void TearDown() override { std::filesystem::remove_all(folder_); }

    [[nodiscard]] std::string path(const std::string& name) const { return folder_ + "/" + name; }

    // A | stands for a newline.
    std::string file(std::string text, const std::string& name = "t.txt") {
        std::ranges::replace(text, '|', '\n');
        std::filesystem::create_directories(std::filesystem::path{path(name)}.parent_path());
        std::filesystem::remove(path(name)); // truncating makes some file systems flush
        std::ofstream{path(name), std::ios::binary} << text;
        return path(name);
    }

    // When each rank ends, in ms.
    Times ends_of(const std::string& trace, const TraceOptions& options = {}) {
        summary_ = replay(*open_simgrid_trace(trace, options), plan_);
        Times times;
        for (const Account& rank : summary_.ranks) {
            times.push_back(static_cast<double>(rank.finish.time_since_epoch().count()) / 1e9);
        }
        return times;
    }
    Times ends(const std::string& text, const TraceOptions& options = {}) {
        return ends_of(file(text), options);
    }

    testing::AssertionResult refused(const std::string& text, const std::string& message,
                                     const TraceOptions& options = {}) {
        return refused_with(message, [&] { ends(text, options); });
    }

    [[nodiscard]] bool warned(std::string_view text) const {
        return std::ranges::any_of(summary_.caveats, [&](const std::string& caveat) {
            return caveat.find(text) != std::string::npos;
        });
    }

    // What each rank has sent.
    std::vector<ByteCount> bytes_of(const std::string& trace) {
        ends_of(trace);
        std::vector<ByteCount> bytes;
        for (const Account& rank : summary_.ranks) {
            bytes.push_back(rank.total.bytes);
        }
        return bytes;
    }

    // Returns the index.
    std::string exported(const std::string& trace) {
        export_simgrid(*open_simgrid_trace(trace, {}), plan_, path("out.txt"), {});
        return path("out.txt");
    }
    std::string exported_lines(int rank) {
        std::string text =
            read_text_file(path("out.txt_files/rank-" + std::to_string(rank) + ".txt"), "trace");
        std::ranges::replace(text, '\n', '|');
        return text;
    }

    std::string folder_;
    ReplayPlan plan_{load_platform(VTIME_FIXTURES "/example.toml", {})};
    Summary summary_;
};

std::string times_over(int count, const std::string& text) {
    std::string all;
    while (count-- > 0) {
        all += text;
    }
    return all;
}

TEST_F(SimGridTrace, FixturesOfBothDialectsTakeTheirDerivedTimes) {
    EXPECT_EQ(ends_of(fixtures + "2016.txt"), (Times{23.70008, 23.70008}));
    EXPECT_EQ(ends_of(fixtures + "current/index.txt"), (Times{24.70008, 24.70008}));
    EXPECT_TRUE(summary_.caveats.empty());
}

TEST_F(SimGridTrace, AsksForTheDialectOnlyWhereTheReadingsDiffer) {
    const std::string either = "0 send 1 1000000 6|1 recv 0 1000000 6|";
    EXPECT_TRUE(refused(either, "line 1: \"send 1 1000000 6\" has the tag"));
    EXPECT_EQ(ends(either, {.dialect = "2016"})[1], 10.3);
    EXPECT_EQ(ends(either, {.dialect = "current"})[1], 0.10006);
    EXPECT_EQ(ends(either + "0 allReduce 0 0|1 allReduce 0 0|")[1], 10.3);
    EXPECT_EQ(ends("0 isend 1 1000000 6|0 wait|1 recv 0 1000000 6|")[1], 10.3);
    EXPECT_EQ(ends("0 send 1 3 1000|1 recv 0 3 1000|")[1], 0.11);
    EXPECT_TRUE(refused(either, "not a dialect", {.dialect = "new"}));
    EXPECT_TRUE(refused("0 Isend 1 9 6|1 recv 0 0 9 6|1 wait 0 0 0|", "line 1: Isend is the 2016"));
}

TEST_F(SimGridTrace, ReadsTextAsPeopleSaveIt) {
    for (const char* text :
         {"\xef\xbb\xbf"
          "0 send 1 0 1e3\r\n1 recv 0 0 1000\r\n",
          "# c|| \t0\tsend  1 0 1000.0 # c|1 recv 0 0 +1000", "0 send 1 0 1000\r1 recv 0 0 -1\r"}) {
        EXPECT_EQ(ends(text)[1], 0.11) << text;
    }
    // With 13 bytes to a line, some CRLF straddles two reads.
    EXPECT_TRUE(refused(times_over(70000, "0 compute 1\r\n") + "0 compute", "line 70001: "));
}

TEST_F(SimGridTrace, NamesTheLineOfAMistake) {
    const std::string start = "0 send 1 0 8 6|1 recv 0 0 8 6|";
    for (const auto& [line, message] : std::initializer_list<std::pair<const char*, const char*>>{
             {"0 send 1 8", "send has 2 arguments, but takes PEER TAG COUNT [TYPE] in the current"},
             {"0 barrier 1", "barrier has 1 argument, but takes none"},
             {"0 gatherv 1 1", "gatherv has 2 arguments"},
             {"0 compute 1,5", "\"1,5\" is not a number"},
             {"0 compute nan", "\"nan\" is not a number"},
             {"0 compute -1", "the amount -1 is not"},
             {"0 compute 1e300", "the amount 1e+300 is not"},
             {"0 send 1 0 1.5", "the count 1.5 is not"},
             {"0 send 1 0 8 60", "the datatype 60 is not"},
             {"0 send 1 0 8 -1", "the datatype -1 is a derived one"},
             {"0 send 2 0 8", "there is no rank 2"},
             {"0 bcast 8 2", "the root 2 is not"},
             {"0 alreduce 1 1", "\"alreduce\" is not an action; the nearest is allreduce"},
             {"0 iallreduce 1 1", "\"iallreduce\" cannot be replayed"},
             {"0 IO - read 8", "\"IO\" cannot be replayed"},
             {"0 wait 1 0 0", "no pending request"},
             {"0", "there is no action"},
             {"p0 init", "\"p0\" is not a rank"},
             {"3 init", "this is rank 3, but rank 2 has no lines"},
             {"1 barrier", "rank 1 has barrier, but rank 0 has no further collective"},
             {"0 sendRecv 1 1 1 1 6 6", "this or a later sendRecv has no partner"}}) {
        EXPECT_TRUE(refused(start + line + "|", std::string{"t.txt, line 3: "} + message));
    }
    EXPECT_TRUE(refused(start + '\0', "line 3: this is not plain text"));
    EXPECT_TRUE(refused("# nothing|", "is empty"));
}

TEST_F(SimGridTrace, NoticesACut) {
    const std::string cut = "0 init|1 init|0 compute 1e6|0 finalize|1 compute 2e6|";
    EXPECT_TRUE(refused(cut, "line 5: the trace is cut short: rank 1"));
    ends(cut, {.partial = true});
    EXPECT_FALSE(summary_.is_whole);
    EXPECT_TRUE(refused("0 init|0 compute 12", "cut short"));
    EXPECT_EQ(ends("0 init|0 compute 1e6|"), Times{1});
    EXPECT_TRUE(warned("no rank ends with finalize"));
}

TEST_F(SimGridTrace, FindsTheFilesOfAnIndex) {
    file("0 compute 1e6|", "run/f/a");
    file("1 compute 2e6|", "run/f/b");
    file("1 compute 2e6|0 compute 1e6|", "run/f/both");
    for (const char* index : {"f/a|f/b|", "f/b\r|# c|f/a", "run/f/a|run/f/b|",
                              "/gone/f/a|/gone/f/b|", "f/both|", "f/both|f/both|"}) {
        EXPECT_EQ(ends_of(file(index, "run/index")), (Times{1, 2})) << index;
    }
    EXPECT_TRUE(refused("run/f/a|run/f/c|", "t.txt, line 2: cannot read"));
    EXPECT_TRUE(refused("run/f/c|", "t.txt, line 1: \"run/f/c\" is neither"));
    EXPECT_TRUE(refused("run/f/both|run/f/a|", "both, line 2: the line is of rank 0, but this"));
    EXPECT_TRUE(refused("run/f/a|run/f/b|run/f/a|", "a, line 1: the line is of rank 0, but its"));
}

TEST_F(SimGridTrace, KeepsRanksApartAcrossManyBlocks) {
    EXPECT_EQ(ends(times_over(8000, "0 compute 1000|1 compute 0.5|1 compute 1999.5|")),
              (Times{8, 16}));
}

TEST_F(SimGridTrace, TheLastTestOfAPollLoopWaits) {
    const std::string sender = "0 send 1 0 1e6|0 send 1 0 1e6|";
    const std::string post = "1 irecv 0 0 1e6|";
    const std::string tests = times_over(3, "1 test 0 1 0|");
    const std::string work = "1 compute 1e6|";
    const std::string wait = "1 wait 0 1 0|";
    EXPECT_EQ(ends(sender + times_over(2, post + tests + work))[1], 22.5);
    // With a wait to come, the tests failed and the work overlaps.
    EXPECT_EQ(ends(sender + times_over(2, post + tests + work + wait))[1], 20.6);
    EXPECT_EQ(ends(sender + times_over(2, post + tests + work) + wait + wait)[1], 20.6);
    EXPECT_EQ(ends(sender + times_over(2, post + tests + work) + "1 waitall 2|")[1], 20.6);
    // A waitall of one request is not for the first.
    EXPECT_EQ(ends(sender + post + tests + work + post + "1 waitall 1|")[1], 21.5);
    EXPECT_EQ(ends(sender + times_over(2, post + "1 testall|1 testall|" + work))[1], 22.5);
    EXPECT_EQ(ends("0 send 1 1e6|1 Irecv 0 1e6|1 test|1 test|" + work)[1], 11.3);
}

TEST_F(SimGridTrace, ABareWaitIsForTheNewestRequest) {
    EXPECT_EQ(ends("0 send 2 1e6|1 compute 20e6|1 send 2 1000|"
                   "2 Irecv 1 1000|2 Irecv 0 1e6|2 wait|2 compute 15e6|2 wait|")[2],
              25.3);
}

TEST_F(SimGridTrace, TellsWildcardsFromNullRanks) {
    const std::string receive = "1 irecv -333 0 1000 6|1 wait -333 1 0|";
    EXPECT_EQ(ends("0 send 1 0 1000 6|" + receive), (Times{0, 0.11}));
    EXPECT_EQ(ends("0 isend -333 0 1000 6|0 wait 0 -333 0|" + receive), (Times{0, 0}));
    EXPECT_TRUE(warned("MPI_PROC_NULL"));
    EXPECT_TRUE(refused("0 send 1 0 1000 6|" + receive + receive, "line 2: rank 1 has 2 irecvs"));
}

TEST_F(SimGridTrace, SaysWhereItMustGuessARequest) {
    const std::string start = "0 send 1 0 1e6|0 send 1 1 1000|1 irecv 0 0 1e6|1 irecv 0 1 1000|";
    EXPECT_EQ(ends(start + "1 waitAny 2|1 waitAny 2|")[1], 10.41);
    EXPECT_TRUE(warned("line 5: waitAny"));
    EXPECT_TRUE(refused(start + "1 waitAny 2|1 send 0 0 8|", "line 6: this follows a waitAny"));
    EXPECT_EQ(ends(start + "1 waitall 1|1 wait 0 1 1|")[1], 10.41);
    EXPECT_TRUE(warned("line 5: waitall counts fewer"));
    EXPECT_EQ(ends(start)[1], 10.41);
    EXPECT_TRUE(warned("no line waits for"));
}

TEST_F(SimGridTrace, HasEachModeOfSending) {
    EXPECT_EQ(ends("0 Ssend 1 0 1000 6|1 compute 1e6|1 recv 0 0 1000 6|"), (Times{1.1, 1}));
    EXPECT_EQ(ends("0 bsend 1 0 1e6 6|0 compute 20e6|1 recv 0 0 1e6 6|"), (Times{20, 10.3}));
    EXPECT_EQ(ends("0 sendRecv 1e6 1 1e6 1 6 6|1 sendRecv 125000 0 1e6 0 0 6|"),
              (Times{10.3, 10.3}));
}

TEST_F(SimGridTrace, AReductionsOwnFlopsGoBeforeThePriceOfItsArithmetic) {
    plan_.platform = load_platform(VTIME_FIXTURES "/example.toml", "mpi.reduce_bandwidth=1MB/s");
    EXPECT_EQ(ends("0 allreduce 125 0 0|1 allreduce 125 0 0|"), (Times{1.11, 1.11}));
    EXPECT_EQ(ends("0 allreduce 125 3e6 0|1 allreduce 125 3e6 0|"), (Times{3.11, 3.11}));
}

TEST_F(SimGridTrace, CollectivesMoveTheBytesThatTheyName) {
    using Bytes = std::vector<ByteCount>;
    const auto sent = [this](const std::string& first, const std::string& second,
                             const std::string& name = "t.txt") {
        return bytes_of(file("0 " + first + "|1 " + second + "|", name));
    };
    EXPECT_EQ(sent("bcast 10 1 0", "bcast 10 1 0"), (Bytes{0, 80}));
    EXPECT_EQ(sent("reduce 10 0 1 1", "reduce 10 0 1 1"), (Bytes{40, 0}));
    EXPECT_EQ(sent("scan 10 0 3", "scan 10 0 3"), (Bytes{20, 0}));
    EXPECT_EQ(sent("alltoall 10 20 0 1", "alltoall 10 20 0 1"), (Bytes{80, 80}));
    EXPECT_EQ(sent("scatter 10 10 1 1 1", "scatter 10 10 1 1 1"), (Bytes{0, 40}));
    EXPECT_EQ(sent("gatherv 3 0 0 1 1 1", "gatherv 0 3 5 1 1 1"), (Bytes{12, 0}));
    EXPECT_EQ(sent("scatterv 3 5 3 0 1 1", "scatterv 0 0 5 0 1 1"), (Bytes{20, 0}));
    EXPECT_EQ(sent("allgatherv 3 3 5 1 1 0 3", "allgatherv 5 3 5 1 1"), (Bytes{12, 20}));
    EXPECT_EQ(sent("alltoallv 4 1 3 6 1 5 1 1", "alltoallv 7 5 2 5 3 2 1 1"), (Bytes{12, 20}));
    // As SMPI's tracer writes them: without a count of zero, and with a zero for each element.
    EXPECT_EQ(sent("gather 5 1 1 1", "gather 0 5 1 1 1", "1_rank-1.txt"), (Bytes{20, 0}));
    EXPECT_EQ(sent("reducescatter 0 0 0 1", "reducescatter 0 0 0 1", "1_rank-1.txt"),
              sent("reducescatter 0 0 0 0 0 0 3", "reducescatter 0 0 0 0 0 0 3", "1_rank-1.txt"));
    EXPECT_GE(summary_.ranks[1].total.bytes, 12U);
    EXPECT_TRUE(
        refused("0 bcast 8 0|1 bcast 8 1|", "line 2: rank 1 has bcast of 8 bytes with root"));
}

TEST_F(SimGridTrace, RanksStartAfterTheirDelays) {
    const std::string idle = "0 compute 0|1 compute 0|2 compute 0|3 compute 1e6|";
    EXPECT_EQ(ends(idle, {.start_delays = "1ms, 1-2=2ms,3=5e6flops"}), (Times{1, 2, 2, 6}));
    const std::string deployment = file(R"(<platform version="4.1">
        <process><argument value="job"/><argument value="1"/><argument value="1.txt"/>
                 <argument value="3e6"/></process>
        <actor start_time="0.001"><argument value="2.txt"/><argument value="4e6"/>
               <prop id="rank" value="2"/></actor></platform>)",
                                        "d.xml");
    EXPECT_EQ(ends(idle, {.start_delays = deployment}), (Times{0, 3, 5, 1}));
    EXPECT_TRUE(refused("0 init|", "d.xml, line 2: the actor has", {.start_delays = deployment}));
    EXPECT_TRUE(refused(idle, "not a rank from 0 to 3", {.start_delays = "4=1ms"}));
    EXPECT_TRUE(refused(idle, "\"1=5\" has no unit", {.start_delays = "1=5"}));
}

TEST_F(SimGridTrace, AnExportNamesWhatEachReceiveMatched) {
    EXPECT_EQ(ends_of(exported(fixtures + "current/index.txt")), (Times{24.70008, 24.70008}));
    EXPECT_EQ(exported_lines(0), "0 init|0 compute 2000000|0 send 1 1 1000000 6|"
                                 "0 recv 1 1 1000000 6|0 allreduce 1 1000000 0|"
                                 "0 compute 1000000|0 finalize|");
}

TEST_F(SimGridTrace, AnExportPaysForReceivesInTheOrderOfTheirCompletion) {
    plan_.platform = load_platform(VTIME_FIXTURES "/example.toml", "mpi.recv_overhead=1ms");
    // The second is paid for while the first is under way.
    EXPECT_EQ(ends_of(exported(file("0 send 2 0 1e6|1 send 2 0 1000|"
                                    "2 irecv 0 0 1e6|2 irecv 1 0 1000|2 waitall|")))[2],
              11.3);
}

TEST_F(SimGridTrace, AnExportLetsNoEagerSendBlockSmpi) {
    exported(file("0 send 1 0 65536|0 recv 1 0 65536|1 send 0 0 65536|1 recv 0 0 65536|"));
    EXPECT_EQ(exported_lines(0),
              "0 init|0 isend 1 1 65536 6|0 recv 1 1 65536 6|0 waitall 1|0 finalize|");
}

TEST_F(SimGridTrace, AnExportGivesUpThePlaceOfAReceiveThatWaitsTooLong) {
    const std::string trace = file(
        "1 irecv 0 0 1000 6|" + times_over(25000, "1 compute 1e6|1 send 1 0 0 6|1 recv 1 0 0 6|") +
        "1 send 0 0 1000 6|1 waitall|0 recv 1 0 1000|0 send 1 0 1000|");
    EXPECT_EQ(ends_of(exported(trace))[1], 25000.22);
    EXPECT_TRUE(exported_lines(1).starts_with("1 init|1 compute"));
}

TEST_F(SimGridTrace, MutatedTracesAreReplayedOrRefused) {
    const std::array seeds{read_text_file(fixtures + "every-action.txt", "trace"),
                           read_text_file(fixtures + "2016.txt", "trace")};
    const std::array pieces{"0", "1", "2", " ", " 1", "\n", "-333", "-1", "e9", "#", "", "."};
    std::mt19937 random{1};
    int accepted = 0;
    constexpr int rounds = 600;
    for (int round = 0; round < rounds; ++round) {
        std::string text = seeds.at(round % 2);
        text.replace(random() % text.size(), random() % 3, pieces.at(random() % pieces.size()));
        try {
            ends(text);
            ++accepted;
        } catch (const InputError& error) {
            EXPECT_NE(std::string{error.what()}.find("t.txt"), std::string::npos) << error.what();
        } catch (const std::overflow_error& error) {
            EXPECT_NE(std::string{error.what()}.find("50 days"), std::string::npos);
        }
    }
    EXPECT_GT(accepted, rounds / 10);
    EXPECT_LT(accepted, rounds * 9 / 10);
}

} // namespace
} // namespace vtime::simgrid_test
