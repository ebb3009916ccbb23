// The output of the OSU micro-benchmarks.
#include "calibration/published/benchmark_output.hpp"
#include "support/text_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace vtime::calibration {
namespace {

struct OsuTest {
    std::string_view title; // between "OSU MPI" and "Test"
    std::string_view name;
};

constexpr auto osu_tests = std::to_array<OsuTest>({
    {"Latency", "osu_latency"},
    {"Multi Latency", "osu_multi_lat"},
    {"Bandwidth", "osu_bw"},
    {"Bi-Directional Bandwidth", "osu_bibw"},
    {"Bidirectional Bandwidth", "osu_bibw"},
    {"Multiple Bandwidth / Message Rate", "osu_mbw_mr"},
    {"Allgather Latency", "osu_allgather"},
    {"Allreduce Latency", "osu_allreduce"},
    {"All-to-All Personalized Exchange Latency", "osu_alltoall"},
    {"Barrier Latency", "osu_barrier"},
    {"Broadcast Latency", "osu_bcast"},
    {"Gather Latency", "osu_gather"},
    {"Reduce Latency", "osu_reduce"},
    {"Scatter Latency", "osu_scatter"},
});

// From "# OSU MPI-CUDA Latency Test v5.9". Some early titles lack the "MPI".
std::string_view osu_name(std::string_view title) {
    const std::string_view whole = title.substr(0, title.find(" Test"));
    std::string_view test = whole.substr(std::min(osu_title.size(), whole.size()));
    if (test.starts_with("MPI ") || test.starts_with("MPI-")) {
        test.remove_prefix(test.find(' ') + 1);
    }
    const auto* const known = std::ranges::find(osu_tests, test, &OsuTest::title);
    return known != osu_tests.end() ? known->name : whole.substr(whole.find("OSU"));
}

bool is_osu_heading(const OutputLine& line) {
    return line.has("# Size ") || line.has("# Avg Latency");
}

// One start of one of OSU's programs. It prints a table for each datatype.
class OsuRun {
public:
    OsuRun(const Section& section, const Benchmark& benchmark, OutputFile& file)
        : title_{section.front()}, file_{file}, run_{&benchmark}, is_on_device_{
                                                                      title_.has("OSU MPI-")} {}

    void read(const OutputLine& line) {
        if (is_osu_heading(line)) {
            start_table(line);
        } else if (line.has("Datatype:")) {
            expects_heading_ = true; // though some versions print one heading for all
            last_size_.reset();
        } else if (line.has("Send Buffer on")) {
            is_on_device_ = !line.has("Send Buffer on HOST") || !line.has("Receive Buffer on HOST");
        } else if (line.has("[ pairs:")) {
            pairs_ = line.number_after("pairs:");
            if (line.has("window size:")) {
                run_.window = line.number_after("window size:").value_or(0);
            }
        } else if (columns_) {
            read_row(line, *columns_);
        }
    }

    void finish() {
        if (const std::string reason = reason_to_leave_out(); !reason.empty()) {
            file_.leave_out(run_.benchmark->name, reason);
            return;
        }
        const JobShape job = file_.job();
        run_.nodes = job.nodes;
        run_.ranks_per_node =
            run_.benchmark->is_one_pair && job.nodes == 1 ? 2 : job.ranks_per_node;
        file_.add(title_, run_, points_);
    }

private:
    void start_table(const OutputLine& heading) {
        const bool is_barrier = run_.benchmark->name == "osu_barrier";
        const bool is_its_own = heading.has("MB/s") == run_.benchmark->gives_rate() &&
                                heading.has("# Size ") != is_barrier;
        if (!expects_heading_ || !is_its_own) {
            file_.fail(heading, "this table has no title of its own; two runs may have written "
                                "to the file at once");
        }
        expects_heading_ = false;
        has_derived_datatype_ = heading.has("Transmit Size");
        columns_ = Columns{.has_size = !is_barrier, .result = is_barrier ? 0U : 1U};
        last_size_.reset();
    }

    void read_row(const OutputLine& line, Columns columns) {
        const std::optional<Point> point = file_.point_in(line, columns);
        if (!point) {
            return;
        }
        if (last_size_ >= point->bytes) {
            file_.fail(line, "the sizes of a table must grow; two runs may be mixed here");
        }
        last_size_ = point->bytes;
        points_.push_back(*point);
        // The log may go on with an application's own table.
        columns.count = pieces_of(line.text, " ").size();
        columns_ = columns.has_size ? std::optional{columns} : std::nullopt;
    }

    [[nodiscard]] std::string reason_to_leave_out() const {
        if (is_on_device_) {
            return "its buffers may be on a GPU";
        }
        if (has_derived_datatype_) {
            return "it used a derived datatype";
        }
        if (run_.window == 0) {
            return "its window varies";
        }
        const JobShape job = file_.job();
        if (pairs_ && std::uint64_t{2} * *pairs_ != job.ranks()) {
            return fmt::format("it had {} ranks, not {}x{}", std::uint64_t{2} * *pairs_, job.nodes,
                               job.ranks_per_node);
        }
        if (run_.benchmark->is_one_pair && job.nodes > 1 && job.ranks() > 2) {
            return "it has two ranks, so it needs a file of its own, given with @2x1 or @1x2";
        }
        return {};
    }

    const OutputLine& title_;
    OutputFile& file_;
    Curve run_; // with a window of 0 if that varies
    bool is_on_device_;
    bool has_derived_datatype_ = false;
    bool expects_heading_ = true;
    std::optional<std::uint32_t> pairs_;
    std::optional<Columns> columns_; // within a table
    std::optional<ByteCount> last_size_;
    std::vector<Point> points_;
};

} // namespace

void read_osu(std::span<const Section> sections, OutputFile& file) {
    std::set<const Benchmark*> seen;
    for (const Section& section : sections) {
        const std::string& title = section.front().text;
        if (!title.starts_with(osu_title)) {
            continue;
        }
        if (const Benchmark* const benchmark = file.builder().benchmark(osu_name(title))) {
            OsuRun run{section, *benchmark, file};
            for (const OutputLine& line : section) {
                run.read(line);
            }
            run.finish();
            seen.insert(benchmark);
        }
    }
    if (seen.size() > 1 && !std::ranges::all_of(seen, &Benchmark::is_one_pair)) {
        file.note(fmt::format("all benchmarks are taken to have run as {}x{}, which OSU's output "
                              "cannot confirm",
                              file.job().nodes, file.job().ranks_per_node));
    }
}

} // namespace vtime::calibration
