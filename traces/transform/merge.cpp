#include "traces/transform/merge.hpp"

#include "support/input_error.hpp"
#include "support/spelling.hpp"
#include "traces/format/folder.hpp"
#include "traces/import/open_trace.hpp"
#include "traces/transform/rank_merge.hpp"
#include "traces/transform/staged_trace.hpp"

#include <fmt/ranges.h>

namespace vtime {
namespace merging {
namespace {

namespace fs = std::filesystem;

// A further merge finds this share anew, and knows the old caveat by its opening.
constexpr std::string_view measured_once = "Only one run has measured";

struct Inputs {
    std::vector<std::string> names;
    std::vector<format::Manifest> manifests;
    std::vector<std::unique_ptr<Trace>> traces;
    std::vector<std::uint64_t> runs;
};

void check_alike(const Inputs& inputs) {
    const TraceInfo& first = inputs.traces.front()->info();
    const TraceInfo& last = inputs.traces.back()->info();
    const auto refuse = [&](std::string_view what, const auto& in_first, const auto& in_last) {
        throw InputError{
            fmt::format("cannot merge traces with different {}: {} in {}, and {} in {}", what,
                        in_first, inputs.names.front(), in_last, inputs.names.back())};
    };
    if (first.ranks != last.ranks) {
        refuse("numbers of ranks", first.ranks, last.ranks);
    }
    if (first.compute != last.compute) {
        refuse("compute models", name_of(first.compute), name_of(last.compute));
    }
    if (first.counter_events != last.counter_events) {
        refuse("counters", fmt::to_string(fmt::join(first.counter_events, "+")),
               fmt::to_string(fmt::join(last.counter_events, "+")));
    }
}

void add_input(Inputs& inputs, const fs::path& folder, const fs::path& output) {
    const std::string& name = inputs.names.emplace_back(in_quotes(folder.string()));
    const auto refuse = [&name](std::string_view cause) {
        throw InputError{fmt::format("cannot merge {}: {}", name, cause)};
    };
    std::error_code absent;
    if (!fs::exists(format::manifest_in(folder), absent)) {
        refuse("it is not the folder of a vtime trace");
    }
    if (fs::equivalent(folder, output, absent)) {
        refuse("the output would overwrite it");
    }
    const format::Manifest& manifest = inputs.manifests.emplace_back(format::read_manifest(folder));
    if (manifest.version == format::extrapolated_version) {
        refuse("it is extrapolated. Merge the recordings first, and extrapolate the result");
    }
    if (!manifest.finished) {
        refuse("it is incomplete, since its job was killed or its disk was full");
    }
    if (manifest.info.has_threads) {
        refuse("several threads of a rank call MPI in it, so runs cannot be compared call by call");
    }
    if (!manifest.info.has_values) {
        refuse("it is in format version 1, which lacks what tells two runs apart. Record it again");
    }
    for (const std::uint64_t run :
         manifest.info.runs.empty() ? std::vector{manifest.job} : manifest.info.runs) {
        if (std::ranges::count(inputs.runs, run) > 0) {
            refuse("it holds a run that an earlier trace holds too, and each may count only once");
        }
        inputs.runs.push_back(run);
    }
    inputs.traces.push_back(open_trace(folder, {}));
    check_alike(inputs);
}

std::size_t dealings_in(const Findings& findings) {
    std::size_t dealings = 0;
    for (const RunFindings& other : findings.others) {
        dealings += other.dealings.size();
    }
    return dealings;
}

// `earlier` is what a first pass has found.
Findings merge_ranks(const Inputs& inputs, const fs::path& folder, const format::Manifest& manifest,
                     const Findings& earlier, const MergeOptions& options) {
    Findings findings{.others = std::vector<RunFindings>(inputs.traces.size() - 1)};
    for (std::size_t run = 0; run < earlier.others.size(); ++run) {
        findings.others[run].dealings = earlier.others[run].dealings;
    }
    for (std::size_t index = 0; index < manifest.info.ranks; ++index) {
        const Rank rank = id_at<Rank>(index);
        const fs::path file = format::rank_file_in(folder, rank);
        fs::remove(file);
        merge_rank(inputs.traces, file,
                   {.job = manifest.job, .rank = rank, .version = manifest.version}, findings);
        if (options.progress) {
            options.progress(static_cast<double>(index + 1) /
                             static_cast<double>(manifest.info.ranks));
        }
    }
    return findings;
}

std::string place_of(const Agreement::Place& place, const std::string& trace) {
    return fmt::format("event {} of rank {} in {}", place.event, index_of(place.rank), trace);
}

// A run may have several times the iterations of another, and still be of the same program.
void check_same_program(const Inputs& inputs, const Findings& findings) {
    for (std::size_t run = 1; run < inputs.traces.size(); ++run) {
        const Agreement& other = findings.others[run - 1].agreement;
        const auto [fewer, more] = std::minmax(findings.calls, other.calls);
        if (2 * other.matched_calls < fewer || 10 * other.matched_calls < more) {
            throw InputError{fmt::format(
                "cannot merge {} and {}: they are not runs of one program on one input. Of their "
                "{} and {} sends and collectives, {} agree in order, partner and size. The first "
                "difference is at {}",
                inputs.names.front(), inputs.names[run], findings.calls, other.calls,
                other.matched_calls, place_of(*other.first_difference, inputs.names.front()))};
        }
    }
}

void add_caveats_of_run(std::vector<std::string>& caveats, const Inputs& inputs,
                        const Findings& findings, std::size_t run) {
    const Agreement& other = findings.others[run - 1].agreement;
    const std::string& first = inputs.names.front();
    const std::string& name = inputs.names[run];
    if (other.first_difference) {
        caveats.push_back(fmt::format(
            "{} took another course than {}, whose calls were kept. Of their {} and {} sends and "
            "collectives, {} agree. The first difference is at {}.",
            name, first, other.calls, findings.calls, other.matched_calls,
            place_of(*other.first_difference, first)));
    }
    if (other.resized_calls > 0) {
        caveats.push_back(fmt::format("In {}, {} calls differ in size from those of {}, by up to "
                                      "5%. They were taken for the same.",
                                      name, other.resized_calls, first));
    }
    if (const std::size_t ranks = other.ranks_with_other_work.size(); ranks > 0) {
        caveats.push_back(fmt::format(
            "In {}, a master or a shared counter may have given other work to {} of the ranks "
            "than in {}. Those bursts were not merged.",
            name, ranks, first));
    }
}

MergeReport report_of(const Inputs& inputs, const Findings& findings) {
    const auto ranks = static_cast<double>(inputs.traces.front()->info().ranks);
    MergeReport report{inputs.runs.size(),
                       {findings.first_compute_seconds / ranks},
                       findings.compute_seconds / ranks};
    for (std::size_t run = 1; run < inputs.traces.size(); ++run) {
        report.input_compute.push_back(findings.others[run - 1].agreement.compute_seconds / ranks);
        add_caveats_of_run(report.caveats, inputs, findings, run);
    }
    if (const double repeated = findings.compute_seconds - findings.once_seconds; repeated > 0) {
        report.jitter = std::min(findings.jitter_seconds / repeated, 1.0);
    }
    const double all = findings.compute_seconds + findings.between_polls_seconds;
    const double once = findings.once_seconds + findings.between_polls_seconds;
    if (report.runs > 1 && once > all / 100) {
        report.caveats.push_back(
            fmt::format("{} {:.0f}% of the compute time, which therefore has no spread. It lies "
                        "between polls, or where the runs took different courses.",
                        measured_once, 100 * once / all));
    }
    // Shorter bursts are mostly the cost of measuring them.
    constexpr double least_compute_seconds = 1e-3;
    if (const double quickest = std::ranges::min(report.input_compute);
        report.compute < 0.75 * quickest && quickest > least_compute_seconds) {
        report.caveats.push_back(fmt::format(
            "The runs differ so much from burst to burst that the merged compute time is {:.0f}% "
            "below that of the quickest run. That is "
            "right if the host was noisy. It is too low if the program's work differs from run to "
            "run, as with a random seed.",
            100 * (1 - report.compute / quickest)));
    }
    return report;
}

std::vector<std::string> all_caveats(const Inputs& inputs, const MergeReport& report) {
    std::vector<std::string> caveats;
    for (const format::Manifest& manifest : inputs.manifests) {
        for (const std::string& caveat : manifest.info.caveats) {
            if (!caveat.starts_with(measured_once) && std::ranges::count(caveats, caveat) == 0) {
                caveats.push_back(caveat);
            }
        }
    }
    caveats.insert(caveats.end(), report.caveats.begin(), report.caveats.end());
    return caveats;
}

} // namespace
} // namespace merging

MergeReport merge_traces(std::span<const std::filesystem::path> folders,
                         const std::filesystem::path& output, const MergeOptions& options) {
    using namespace merging;
    if (folders.empty()) {
        throw InputError{"there is no trace to merge"};
    }
    Inputs inputs;
    for (const fs::path& folder : folders) {
        add_input(inputs, folder, output);
    }
    const StagedTrace staged{output, options.overwrite};
    format::Manifest manifest = inputs.manifests.front();
    manifest.job = format::new_job_number();
    manifest.version = format::newest_version;
    manifest.info.runs = inputs.runs;
    Findings findings = merge_ranks(inputs, staged.draft(), manifest, {}, options);
    check_same_program(inputs, findings);
    // A worker may have been merged before its master.
    if (dealings_in(findings) > 0) {
        findings = merge_ranks(inputs, staged.draft(), manifest, findings, options);
    }
    MergeReport report = report_of(inputs, findings);
    manifest.info.jitter = report.jitter;
    manifest.info.caveats = all_caveats(inputs, report);
    format::copy_side_files(folders.front(), staged.draft());
    format::write_manifest(staged.draft(), manifest);
    staged.publish();
    return report;
}

std::string merge_text(const MergeReport& report) {
    std::vector<std::string> times;
    for (const double seconds : report.input_compute) {
        times.push_back(format_seconds(seconds));
    }
    std::string text = fmt::format("vtime: {:<10} {} run{}: the mean rank computes for {} (in the "
                                   "inputs: {})\n",
                                   "merged", report.runs, report.runs == 1 ? "" : "s",
                                   format_seconds(report.compute), fmt::join(times, ", "));
    if (report.jitter > 0) {
        text +=
            fmt::format("vtime: {:<10} a burst's second quickest run took {:.1f}% longer than its "
                        "quickest, on average\n",
                        "jitter", 100 * report.jitter);
    }
    for (const std::string& caveat : report.caveats) {
        text += fmt::format("vtime: {:<10} {}\n", "caveat", caveat);
    }
    return text;
}

} // namespace vtime
