#include "calibration/published/results.hpp"

#include "calibration/published/benchmark_output.hpp"
#include "support/input_error.hpp"
#include "support/median.hpp"
#include "support/spelling.hpp"
#include "support/text_file.hpp"

#include <fmt/format.h>

#include <cmath>
#include <filesystem>

namespace vtime::calibration {
namespace {

constexpr double most_ranks = 1'000'000;
constexpr ByteCount largest_message = ByteCount{1} << 40U;
constexpr std::uint32_t largest_window = 65'536;

// Libraries change their algorithms with the size, but none gains this much by a larger message.
constexpr double greatest_credible_drop = 100;

void check_run(const Curve& run) {
    const double ranks = static_cast<double>(run.nodes) * run.ranks_per_node;
    if (ranks < 2 || ranks > most_ranks) {
        throw InputError{fmt::format("{} must have from 2 to 1,000,000 ranks", run.name())};
    }
    if (run.benchmark->traffic < Traffic::ring && run.ranks() % 2 != 0) {
        throw InputError{fmt::format("{} needs an even number of ranks", run.name())};
    }
    if (run.benchmark->is_one_pair && run.ranks() != 2) {
        throw InputError{fmt::format("{} times two ranks; say 2x1 if they were on two nodes, or "
                                     "1x2 if they were on one",
                                     run.name())};
    }
    if (run.window == 0 || run.window > largest_window) {
        throw InputError{fmt::format("the window of {} must be from 1 to 65,536", run.name())};
    }
}

// From FILE or FILE@NODESxRANKS. A file's own name may hold an "@".
std::pair<std::string, std::optional<JobShape>> path_and_job(const std::string& file) {
    const std::size_t mark = file.find_last_of("@/");
    std::error_code ignored;
    if (mark == std::string::npos || file[mark] != '@' || std::filesystem::exists(file, ignored)) {
        return {file, std::nullopt};
    }
    const auto numbers = pieces_of(std::string_view{file}.substr(mark + 1), "xX");
    JobShape job{0, 0};
    if (numbers.size() == 2) {
        job = {plain_number(numbers[0]).value_or(0), plain_number(numbers[1]).value_or(0)};
    }
    if (job.ranks() < 2 || static_cast<double>(job.ranks()) > most_ranks) {
        throw InputError{fmt::format("{} is neither a file nor FILE@NODESxRANKS, such as "
                                     "osu.txt@4x32, with from 2 to 1,000,000 ranks in all",
                                     in_quotes(file))};
    }
    return {file.substr(0, mark), job};
}

void read_one_file(const std::string& file, const std::string& machine, ResultsBuilder& builder) {
    const auto [path, job] = path_and_job(file);
    const std::string text = read_text_file(path, "file of results");
    const std::vector<Section> sections = sections_of(text);
    // A job's log may hold a CSV table's words, and a CSV file may quote a title in a comment.
    if (has_csv_header(text) && (sections.empty() || !job)) {
        if (job) {
            throw InputError{fmt::format("{} names its own nodes and ranks; drop the @", path)};
        }
        read_csv(text, path, machine, builder);
    } else if (!sections.empty()) {
        OutputFile output{path, job, builder};
        read_osu(sections, output);
        read_imb(sections, output);
    } else {
        throw InputError{fmt::format(
            "{} has no title line of OSU (\"# OSU ...\") or IMB (\"# Benchmarking ...\"), and no "
            "CSV header (machine,benchmark,nodes,ranks_per_node,bytes,value,unit)",
            path)};
    }
}

} // namespace

void ResultsBuilder::add(Curve run, ByteCount bytes, double value) {
    check_run(run);
    if (bytes > largest_message || !std::isfinite(value) || value < 0) {
        throw InputError{"a size must be at most 1 TiB, and a result must not be negative"};
    }
    // MPI returns at once from such a collective, and such a stream has no rate.
    const bool is_void = bytes == 0 && (run.benchmark->gives_rate() ||
                                        (run.benchmark->traffic == Traffic::collective &&
                                         run.benchmark->operation != Operation::barrier));
    if (value > 0 && !is_void) {
        const Key key{run.benchmark->name, run.nodes, run.ranks_per_node, run.window};
        gathered_.try_emplace(key, Gathered{std::move(run), {}})
            .first->second.repeats[bytes]
            .push_back(value);
    } else if (!is_void) {
        note(fmt::format("Results of zero in {} are left out.", run.name()));
    }
}

const Benchmark* ResultsBuilder::benchmark(std::string_view name) {
    const Benchmark* const known = benchmark_named(name);
    if (known == nullptr) {
        note(fmt::format("vtime has no model of {}, which is left out.", in_quotes(name)));
    }
    return known;
}

Results ResultsBuilder::finish() {
    for (auto& [key, gathered] : gathered_) {
        Curve& curve = gathered.curve;
        double last = 0;
        for (const auto& [bytes, repeats] : gathered.repeats) {
            curve.values[bytes] = median_of(repeats);
            if (curve.seconds_at(bytes) * greatest_credible_drop < last) {
                note(fmt::format("In {}, sizes that took under a hundredth of the time of a "
                                 "smaller one are left out.",
                                 curve.name()));
                curve.values.erase(bytes);
            } else {
                last = curve.seconds_at(bytes);
            }
        }
        results_.curves.push_back(std::move(curve));
    }
    return std::move(results_);
}

Results read_results(std::span<const std::string> files, const std::string& machine) {
    ResultsBuilder builder;
    for (const std::string& file : files) {
        read_one_file(file, machine, builder);
    }
    Results results = builder.finish();
    if (results.curves.empty()) {
        std::string message = "the files hold no result that vtime can use.";
        for (const std::string& note : results.notes) {
            message += ' ' + note;
        }
        throw InputError{message};
    }
    return results;
}

} // namespace vtime::calibration
