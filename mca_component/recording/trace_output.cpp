#include "mca_component/recording/trace_output.hpp"

#include "launch/diagnostics.hpp"

#include <fmt/format.h>

#include <fstream>

namespace vtime {
namespace {

std::string own_command() {
    std::ifstream file{"/proc/self/cmdline"};
    std::string command;
    for (std::string word; std::getline(file, word, '\0');) {
        command.append(command.empty() ? "" : " ").append(word);
    }
    return command;
}

} // namespace

TraceOutput::TraceOutput(MPI_Comm world, const RunPlan* plan, bool may_have_threads)
    : world_{world} {
    bool some_may = false;
    PMPI_Reduce(&may_have_threads, &some_may, 1, MPI_CXX_BOOL, MPI_LOR, 0, world);
    if (plan != nullptr && !plan->trace_folder.empty()) {
        make_folder(*plan, some_may);
    }
    static_assert(std::is_trivially_copyable_v<Shared>);
    PMPI_Bcast(&shared_, sizeof shared_, MPI_BYTE, 0, world);
}

void TraceOutput::make_folder(const RunPlan& plan, bool may_have_threads) {
    plan.trace_folder.string().copy(shared_.folder.data(), shared_.folder.size() - 1);
    shared_.job = format::new_job_number();
    shared_.is_real = plan.only_records;
    shared_.overwrites = plan.overwrites;
    shared_.settings = plan.settings;
    manifest_ = {shared_.job,
                 {plan.only_records ? "real" : "modelled", ranks_in_job(), plan.settings.compute,
                  plan.settings.counters.events()}};
    manifest_.info.command = own_command();
    // As far as is known, if the job is killed.
    manifest_.info.fetches_words = true;
    manifest_.info.has_threads = may_have_threads;
    try {
        format::begin_trace(plan.trace_folder, manifest_,
                            plan.only_records ? nullptr : &plan.platform);
    } catch (const std::system_error& error) {
        warn(fmt::format("cannot write a trace to {}: {}. The run goes on without one.",
                         shared_.folder.data(), error.code().message()));
        shared_.has_failed = true;
    }
}

void TraceOutput::begin(RankClock& clock, double cpu_speedup) {
    const std::filesystem::path file = format::rank_file_in(shared_.folder.data(), own_rank());
    // This host may not share rank 0's folder.
    std::error_code reported_below;
    std::filesystem::create_directories(file.parent_path(), reported_below);
    if (shared_.overwrites) {
        std::filesystem::remove(file, reported_below);
    }
    const auto report = [file, is_told = shared_.has_failed](const std::system_error& error) {
        if (!is_told) {
            warn(fmt::format(
                "cannot write {}: {}. The run goes on, and this rank's trace ends here.",
                file.string(), error.code().message()));
        }
    };
    recording_
        .emplace(Recording::Setup{shared_.has_failed ? "" : file,
                                  {shared_.job, own_rank(), cpu_speedup},
                                  report,
                                  shared_.settings,
                                  shared_.is_real},
                 clock)
        .begin();
    record_messages();
    record_waits();
}

void TraceOutput::finish(const std::vector<std::string>& caveats) {
    const std::array own{recording_->has_failed() ? 1 : 0,
                         recording_->words().has_fetched() ? 1 : 0,
                         recording_->has_threads() ? 1 : 0};
    std::array<int, own.size()> sums{};
    PMPI_Reduce(own.data(), sums.data(), own.size(), MPI_INT, MPI_SUM, 0, world_);
    const auto [failures, fetchers, threaded] = sums;
    const Sites sites = recording_->sites().gather(world_);
    if (own_rank() != Rank{0} || shared_.has_failed) {
        return;
    }
    manifest_.finished = failures == 0;
    manifest_.info.fetches_words = fetchers > 0;
    manifest_.info.has_threads = threaded > 0;
    manifest_.info.caveats = caveats;
    try {
        format::write_sites(shared_.folder.data(), sites);
        format::write_manifest(shared_.folder.data(), manifest_);
    } catch (const std::system_error& error) {
        warn(fmt::format("cannot update the manifest in {}: {}", shared_.folder.data(),
                         error.code().message()));
    }
    if (failures > 0) {
        warn(fmt::format(
            "the trace in {} is incomplete: {} of {} ranks could not write all of theirs",
            shared_.folder.data(), failures, ranks_in_job()));
    } else {
        print_diagnostic(fmt::format("vtime: {:<10} {}\n", "trace", shared_.folder.data()));
    }
}

} // namespace vtime
