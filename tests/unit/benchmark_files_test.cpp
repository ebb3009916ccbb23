// Reading the output of OSU and IMB, and CSV tables. The figures in the samples are made up.
#include "calibration/published/results.hpp"
#include "tests/unit/refusals.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/ranges.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

namespace vtime::calibration {
namespace {

class BenchmarkFiles : public testing::Test {
protected:
    void TearDown() override { unlink(path_.c_str()); }

    // The curves, one after another, in microseconds or MB/s.
    std::string read(const std::string& content, const std::string& job) {
        std::ofstream{path_, std::ios::binary} << content;
        const Results results = read_results(std::array{path_ + job}, "");
        notes_ = fmt::to_string(fmt::join(results.notes, "\n"));
        std::string text;
        for (const Curve& curve : results.curves) {
            text += curve.name() + (curve.window == 64 ? "" : fmt::format("/{}", curve.window));
            for (const auto& [bytes, value] : curve.values) {
                text += fmt::format(" {}={:g}", bytes,
                                    value * (curve.benchmark->gives_rate() ? 1e-6 : 1e6));
            }
            text += ';';
        }
        return text;
    }

    auto refused(const std::string& content, const std::string& job, const std::string& words) {
        return refused_with(words, [&] { read(content, job); });
    }

    [[nodiscard]] testing::AssertionResult noted(const std::string& words) const {
        return testing::AssertionResult{notes_.find(words) != std::string::npos} << notes_;
    }

private:
    std::string path_ = fmt::format("{}results@{}.txt", testing::TempDir(), getpid());
    std::string notes_;
};

std::string with(const std::string& text, const std::string& part, const std::string& other) {
    return boost::replace_all_copy(text, part, other);
}

const std::string osu_latency = "# OSU MPI Latency Test v5.8\n"
                                "# Size          Latency (us)\n"
                                "0                       1.25\n"
                                "1024                    2.50\n";
const std::string latency_points = "osu_latency 2x1 0=1.25 1024=2.5;";

const std::string osu_pairs = "# OSU MPI Multiple Bandwidth / Message Rate Test v5.8\n"
                              "# [ pairs: 4 ] [ window size: 16 ]\n"
                              "# Size      MB/s   Messages/s\n"
                              "8          40.00   5000000.00\n";

const std::string osu_barrier = "\n# OSU MPI Barrier Latency Test v7.1\n"
                                "# Avg Latency(us)\n"
                                "             6.75\n";

std::string imb_table(const std::string& name, int ranks, int waiting, const std::string& table) {
    return fmt::format("#-----\n# Benchmarking {} \n# #processes = {} \n", name, ranks) +
           (waiting > 0
                ? fmt::format("# ( {} additional processes waiting in MPI_Barrier)\n", waiting)
                : "") +
           "#-----\n" + table + '\n';
}

const std::string imb_times = "  #bytes #repetitions  t_min[usec]  t_max[usec]  t_avg[usec]\n"
                              "      64         1000         1.00         4.00         3.00\n";
const std::string imb_one_time = "  #bytes #repetitions  t[usec]  Mbytes/sec\n"
                                 "      64         1000     0.50      128.00\n";

TEST_F(BenchmarkFiles, OsuIsReadInEachVersion) {
    EXPECT_EQ(read(osu_latency, "@2x1"), latency_points);
    EXPECT_EQ(read("# OSU MPI Bidirectional Bandwidth Test (Version 2.1)\n"
                   "# Size\t\tBi-Bandwidth (MB/s) \n4\t\t7.123456\n",
                   "@1x2"),
              "osu_bibw 1x2 4=7.12346;");
    EXPECT_EQ(read("# OSU Broadcast Latency Test v3.1\n# Size Latency (us)\n4 9.00\n", "@3x5"),
              "osu_bcast 3x5 4=9;");
    EXPECT_EQ(read(osu_pairs, "@2x4"), "osu_mbw_mr 2x4/16 8=40;");
    const std::string title = osu_pairs.substr(0, osu_pairs.find('\n') + 1);
    EXPECT_EQ(read(title + osu_pairs + "# Datatype: MPI_INT.\n8 50.00 6250000.00\n", "@2x4"),
              "osu_mbw_mr 2x4/16 8=45;");
    EXPECT_FALSE(noted("left out"));
    EXPECT_EQ(read(osu_barrier + "31.5\n", "@2x4"), "osu_barrier 2x4 0=6.75;");
}

TEST_F(BenchmarkFiles, OsuGivesItsAverageOverDatatypesWhereValidationPassed) {
    const std::string heading =
        "# Size  Avg Latency(us)  Min Latency(us)  Max Latency(us)  Iterations  Validation\n";
    EXPECT_EQ(read("# OSU MPI Allreduce Latency Test v7.3\n# Datatype: MPI_CHAR.\n" + heading +
                       "4 5.00 1.00 9.00 1000 Pass\n8 6.00 1.00 9.00 1000 Fail\n"
                       "# Datatype: MPI_INT.\n" +
                       heading + "4 7.00 1.00 9.00 1000 Pass\n",
                   "@2x4"),
              "osu_allreduce 2x4 4=6;");
    EXPECT_TRUE(noted("line 5 is left out"));
}

TEST_F(BenchmarkFiles, HowAFileWasSavedMakesNoDifference) {
    std::string wide = "\xff\xfe";
    for (const char letter : osu_latency) {
        wide += {letter, '\0'};
    }
    for (const std::string& text :
         {wide, "\xef\xbb\xbf" + with(osu_latency, "\n", "\r\n"), with(osu_latency, ".", ","),
          with(osu_latency, " ", "\u00a0"), with('\n' + osu_latency, "\n", "\n[1,0]<stdout>:"),
          with('\n' + osu_latency, "\n", "\n  0: "),
          "Job 77 starts\n" + with(osu_latency, "1024", "[n1:99] warning\n1024") + "2 32\n",
          std::string{"9:59 # OSU MPI Latency Test\n9:59 # Size Latency (us)\n10:00 0 1.25\n10:01 "
                      "1024 2.5"}}) {
        EXPECT_EQ(read(text, "@2x1"), latency_points) << text;
    }
}

TEST_F(BenchmarkFiles, ARowThatIsNotWholeIsLeftOut) {
    for (const std::string row :
         {"2048 3", "2048", "2048 3.102 more processes", "2048 3,102", "2048 300.5 -1.7"}) {
        EXPECT_EQ(read(osu_latency + row, "@2x1"), latency_points);
        EXPECT_TRUE(noted("line 5 is left out"));
    }
    for (const std::string row : {"128 time-out.; Time limit", "128 1000 1.00 4.00"}) {
        EXPECT_EQ(read(imb_table("Bcast", 2, 0, imb_times + row), "@2x1"), "imb_bcast 2x1 64=3;");
        EXPECT_TRUE(noted("line 7 is left out"));
    }
}

TEST_F(BenchmarkFiles, RepeatsCountWithTheirMedianUnlessTheyAreUnlike) {
    EXPECT_EQ(read(osu_barrier + with(osu_barrier, "6.75", "9.0") + with(osu_barrier, "6.7", "7."),
                   "@2x1"),
              "osu_barrier 2x1 0=7.5;");
    EXPECT_TRUE(noted("count as repeats"));
    EXPECT_TRUE(refused(osu_barrier + with(osu_barrier, "6.75", "2.25"), "@2x1",
                        ":6: this run of osu_barrier differs from the first by a factor of 3.0"));
}

TEST_F(BenchmarkFiles, MixedRunsAreRefused) {
    EXPECT_TRUE(refused(osu_latency + "8 100.00\n", "@2x1", ":5: the sizes of a table must grow"));
    EXPECT_TRUE(refused(osu_latency + "# Size Latency (us)\n", "@2x1", ":5: this table has no"));
    EXPECT_TRUE(refused(with(osu_latency, "Latency (us)", "Bandwidth (MB/s)"), "@2x1", "no title"));
    EXPECT_TRUE(refused(imb_table("Bcast", 2, 0, imb_times + imb_times), "@2x1", "no title"));
}

TEST_F(BenchmarkFiles, WhatHasNoModelIsLeftOut) {
    const std::string cuda = with(osu_latency, "MPI", "MPI-CUDA");
    const std::string buffers = "# Send Buffer on HOST (H) and Receive Buffer on HOST (H)\n# Size";
    EXPECT_EQ(read(with(cuda, "# Size", buffers), "@2x1"), latency_points);
    const std::string ping_pong = imb_table("PingPong", 2, 0, imb_one_time);
    for (const auto& [text, reason] : std::initializer_list<std::pair<std::string, std::string>>{
             {cuda, "on a GPU"},
             {with(cuda, "# Size", with(buffers, "HOST (H)\n", "DEVICE (D)\n")), "on a GPU"},
             {with(osu_latency, "MPI", "MPI_Put"), "no model of \"OSU MPI_Put Latency\""},
             {with(osu_latency, "Test", "Persistent Test"), "no model"},
             {with(osu_latency, "(us)", "(us) Transmit Size"), "derived datatype"},
             {with(osu_pairs, "16", "varied"), "window varies"},
             {with(ping_pong, "Ping", "Multi-Ping"), "no model of \"imb_multi-pingpong\""},
             {with(ping_pong, "Mbytes/sec", "defects"), "checking"},
             {"# Intel(R) MPI Benchmarks 2021.7, MPI-1 part (GPU)\n" + ping_pong, "no GPU"},
             {"# Intel(R) MPI Benchmarks 2021.7, IMB-P2P part\n" + ping_pong, "IMB-MPI1"}}) {
        EXPECT_EQ(read(text + osu_barrier, "@2x1"), "osu_barrier 2x1 0=6.75;") << text;
        EXPECT_TRUE(noted(reason));
    }
}

TEST_F(BenchmarkFiles, NodesAreNeverGuessed) {
    EXPECT_TRUE(refused(osu_latency, "", "does not say where its ranks ran"));
    for (const std::string job : {"@2", "@1x1", "@2x-1", "@65536x65537"}) {
        EXPECT_TRUE(refused(osu_latency, job, "neither a file nor FILE@NODESxRANKS"));
    }
    EXPECT_TRUE(refused(osu_latency, "@2x4", "needs a file of its own"));
    EXPECT_EQ(read(osu_latency, "@1x8"), with(latency_points, "2x1", "1x2"));
    read(osu_pairs + osu_barrier, "@2x4");
    EXPECT_TRUE(noted("all benchmarks are taken to have run as 2x4"));
    EXPECT_TRUE(refused(osu_pairs, "@2x8", "it had 8 ranks, not 2x8"));
    const std::string bcast = imb_table("Bcast", 8, 0, imb_times);
    EXPECT_TRUE(refused(bcast, "@4x4", "its job had 8 ranks, not 4x4"));
    EXPECT_TRUE(refused(with(bcast, "= 8", "= 8; rank order (rowwise):"), "@2x4", "-map"));
}

TEST_F(BenchmarkFiles, ImbsSmallerRunsFillOneNodeAfterAnother) {
    std::string text = "#  Intel (R) MPI Benchmark Suite V3.2, MPI-1 part\n" +
                       imb_table("PingPong", 2, 10, imb_one_time);
    for (const int ranks : {2, 4, 6, 12}) {
        text += imb_table("Allreduce", ranks, 12 - ranks, imb_times);
    }
    text += imb_table("Barrier", 12, 0,
                      "#repetitions t_min[usec] t_max[usec] t_avg[usec]\n1000 7.00 9.00 8.00") +
            "# All processes entering MPI_Finalize\n1 2.0 3.0 4.0\n";
    EXPECT_EQ(read(text, "@4x3"), "imb_allreduce 1x2 64=3;imb_allreduce 2x3 64=3;"
                                  "imb_allreduce 4x3 64=3;imb_barrier 4x3 0=8;"
                                  "imb_pingpong 1x2 64=0.5;");
    EXPECT_TRUE(noted("imb_allreduce on 4 ranks is left out"));
    EXPECT_TRUE(noted("taken to fill one node after another"));
    EXPECT_EQ(read(text, "@2x1"), "imb_pingpong 2x1 64=0.5;");
}

TEST_F(BenchmarkFiles, CsvIsReadAsSpreadsheetsSaveIt) {
    const std::string table = "machine,benchmark,nodes,ranks_per_node,bytes,value,unit\n"
                              "ours,osu_latency,2,1,0,1.25,us\n"
                              "ours,osu_latency,2,1,1024,2.5,us\n";
    const std::string german = with(with(table, ",", ";"), ".", ",");
    for (const std::string& text :
         {table, german, with(with(table, "1024", "1024.0"), "us\n", "\u00b5s\n"),
          with(table, ",", "\t"), "# OSU MPI Latency Test\n" + table, table + table,
          "Results,,\n" + with(table, "ranks_per_node", "\"Ranks per node\"") + ",,,\n"}) {
        EXPECT_EQ(read(text, ""), latency_points) << text;
    }
    EXPECT_TRUE(refused(with(german, "2,5", "2.500"), "", ":3: value \"2.500\" has a point"));
    EXPECT_TRUE(refused(table, "@2x1", "drop the @"));
    EXPECT_TRUE(refused("0 1.25\n", "@2x1", "has no title line"));
}

} // namespace
} // namespace vtime::calibration
