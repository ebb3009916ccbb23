// The output of the Intel MPI Benchmarks.
#include "calibration/published/benchmark_output.hpp"
#include "support/spelling.hpp"
#include "support/text_file.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>

#include <algorithm>

namespace vtime::calibration {
namespace {

// What IMB says between a benchmark's title and its table.
struct ImbRanks {
    std::uint32_t active = 0; // the first ones of the job
    std::uint32_t waiting = 0;
    bool is_reordered = false; // by -map
};

ImbRanks imb_ranks(std::span<const OutputLine> preamble) {
    ImbRanks ranks;
    for (const OutputLine& line : preamble) {
        if (line.has("#processes")) {
            ranks.active = line.number_after("#processes =").value_or(0);
            ranks.is_reordered = line.has("rank order");
        } else if (line.has("additional process")) {
            ranks.waiting = line.number_after("# (").value_or(0);
        }
    }
    return ranks;
}

// Where the ranks that took part ran. Notes why, if that is unknown or has no model.
std::optional<Curve> imb_run(const Benchmark& benchmark, const ImbRanks& ranks, OutputFile& file) {
    const JobShape job = file.job();
    if (benchmark.is_one_pair && ranks.active == 2 && job.ranks() == 2) {
        return Curve{&benchmark, job.nodes, job.ranks_per_node};
    }
    const std::uint64_t started = std::uint64_t{ranks.active} + ranks.waiting;
    const std::uint32_t per_node = std::min(ranks.active, job.ranks_per_node);
    const bool order_matters = job.nodes > 1 && job.ranks_per_node > 1;
    std::string reason;
    if (ranks.active < 2) {
        reason = "it needs a line \"#processes = N\", with N at least 2";
    } else if (started != job.ranks()) {
        reason =
            fmt::format("its job had {} ranks, not {}x{}", started, job.nodes, job.ranks_per_node);
    } else if (ranks.is_reordered && order_matters) {
        reason = "-map changed the order of its ranks";
    } else if (ranks.active % per_node != 0) {
        reason = "it fills its last node only in part";
    } else {
        if (ranks.waiting > 0 && order_matters) {
            file.note("a benchmark on fewer ranks than its job is taken to fill one node after "
                      "another");
        }
        return Curve{&benchmark, ranks.active / per_node, per_node};
    }
    file.leave_out(fmt::format("{} on {} ranks", benchmark.name, ranks.active), reason);
    return std::nullopt;
}

bool is_imb_heading(const OutputLine& line) {
    return line.has("#repetitions");
}

std::optional<Columns> imb_columns(const OutputLine& heading) {
    // Another process may have written before it on the same line.
    const auto names =
        pieces_of(std::string_view{heading.text}.substr(heading.text.find('#')), " ");
    const auto result = std::ranges::find_if(
        names, [](std::string_view name) { return name == "t_avg[usec]" || name == "t[usec]"; });
    if (result == names.end()) {
        return std::nullopt;
    }
    return Columns{names.front() == "#bytes", static_cast<std::size_t>(result - names.begin()),
                   names.size()};
}

void read_imb_benchmark(const Section& section, const Benchmark& benchmark, OutputFile& file) {
    const auto heading = std::ranges::find_if(section, is_imb_heading);
    const auto columns = heading == section.end() ? std::nullopt : imb_columns(*heading);
    if (!columns) {
        file.leave_out(benchmark.name,
                       fmt::format("line {} has no table of times under it", section[0].number));
        return;
    }
    if (heading->has("defects")) {
        file.leave_out(benchmark.name, "its times include the checking of results");
        return;
    }
    const std::optional<Curve> run =
        imb_run(benchmark, imb_ranks({section.begin(), heading}), file);
    if (!run) {
        return;
    }
    std::vector<Point> points;
    for (auto line = heading + 1; line != section.end() && !line->has("MPI_Finalize"); ++line) {
        if (is_imb_heading(*line)) {
            file.fail(*line, "this table has no title of its own; two runs may have written to "
                             "the file at once");
        }
        if (const std::optional<Point> point = file.point_in(*line, *columns)) {
            points.push_back(*point);
        }
    }
    file.add(section.front(), *run, points);
}

} // namespace

void read_imb(std::span<const Section> sections, OutputFile& file) {
    // IMB's other programs use some of the same names for other things.
    bool is_mpi1 = true;
    for (const Section& section : sections) {
        const OutputLine& title = section.front();
        if (is_imb_banner(title)) {
            is_mpi1 = title.has("MPI-1 part") && !title.has("GPU");
            if (!is_mpi1) {
                file.leave_out(in_quotes(title.text), "vtime reads IMB-MPI1 with no GPU");
            }
        } else if (is_mpi1 && title.text.starts_with(imb_title)) {
            const std::string name =
                "imb_" + boost::to_lower_copy(title.text.substr(imb_title.size()));
            if (const Benchmark* const benchmark = file.builder().benchmark(name)) {
                read_imb_benchmark(section, *benchmark, file);
            }
        }
    }
}

} // namespace vtime::calibration
