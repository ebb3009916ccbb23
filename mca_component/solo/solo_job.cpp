#include "mca_component/solo/solo_job.hpp"

#include "coordination/progress/background_thread.hpp"
#include "launch/solo_log.hpp"
#include "mca_component/clocks/clocks.hpp"

#include <fmt/format.h>

#include <climits>
#include <random>

namespace vtime::solo {
namespace {

SoloJob* own_job = nullptr;
LoggedRank* clock_source = nullptr;

// What rank 0 tells the rest.
struct Setup {
    std::array<char, PATH_MAX> folder{};
    std::uint64_t job = 0;
};

Setup share_setup(MPI_Comm world, const RunPlan* plan) {
    Setup setup;
    if (plan != nullptr) {
        plan->log_folder.string().copy(setup.folder.data(), setup.folder.size() - 1);
        std::random_device random;
        setup.job = std::uniform_int_distribution<std::uint64_t>{}(random);
    }
    PMPI_Bcast(&setup, sizeof setup, MPI_BYTE, 0, world);
    return setup;
}

std::uint64_t cores_for(const MeterReport& meter) {
    constexpr HostDuration noticeable = std::chrono::milliseconds{5};
    const HostDuration own = std::max(meter.on_cpu, noticeable);
    const HostDuration others = meter.others_on_cpu - std::max(own / 10, noticeable);
    return others > HostDuration{} ? 2 + static_cast<std::uint64_t>(others / own) : 1;
}

// The messages of MPI_Intercomm_create name processes, and in a log they are the logged job's.
ompi_proc_t* process_of_this_job(const ompi_process_name_t* name, bool* is_new) {
    *is_new = false;
    return ompi_comm_peer_lookup(MPI_COMM_WORLD, static_cast<int>(name->vpid));
}

// On rank 0.
std::uint64_t reduced(std::uint64_t own, MPI_Op operation, MPI_Comm world) {
    std::uint64_t result = 0;
    PMPI_Reduce(&own, &result, 1, MPI_UINT64_T, operation, 0, world);
    return result;
}

std::string disk_fault(int error, ByteCount size, const std::filesystem::path& folder) {
    std::error_code unknown;
    const std::filesystem::space_info disk = std::filesystem::space(folder, unknown);
    const std::string cause =
        error == ENOSPC && !unknown
            ? fmt::format("its disk has {} free, of which it leaves {} alone",
                          format_size(disk.available), format_size(room_kept_on(disk.capacity)))
            : fmt::format("it cannot be written: {}", std::generic_category().message(error));
    return fmt::format("the log needs {}, and {}. Put --output on a disk with room that all hosts "
                       "share, or record fewer steps",
                       format_size(size), cause);
}

} // namespace

SoloJob::SoloJob(MPI_Comm world, LogUse use, const RunPlan* plan) : world_{world} {
    own_job = this;
    const Setup setup = share_setup(world, plan);
    folder_ = setup.folder.data();
    const std::filesystem::path file = log_file_in(folder_, own_rank());
    if (use == LogUse::write) {
        logging_.emplace(file);
        return;
    }
    queue_.emplace(fmt::format("/vtime-solo-{:x}-{}", setup.job, lowest_rank_on_this_host()),
                   ranks_on_this_host());
    share_failure_flag(&queue_->failure_flag());
    header_ = serving_.emplace(file).header();
    if (header_.ranks != ranks_in_job()) {
        throw std::runtime_error{fmt::format("the log is of {} ranks, and this job has {}",
                                             header_.ranks, ranks_in_job())};
    }
    queue_->wait_for_turn(own_rank(), header_.cores, [] { opal_progress(); });
    has_turn_ = true;
    start_background_thread("vtime-solo", [this] { watch_for_standstill(); }).detach();
}

// No log shows that a rank waits for another outside MPI, and that one may not get its turn.
void SoloJob::watch_for_standstill() {
    constexpr std::chrono::seconds tick{1};
    const auto patience = 5 + 10 * header_.length / tick;
    // In ticks and not by the clock, since the job may be suspended.
    std::int64_t ticks = 0;
    for (Step seen = serving_->step(); has_turn_; std::this_thread::sleep_for(tick)) {
        const Step step = serving_->step();
        ticks = std::exchange(seen, step) == step ? ticks + 1 : 0;
        if (ticks > patience) {
            end_job(fmt::format(
                "rank {} has departed from its log: it has made no MPI call for {} s, and the "
                "whole logged run took {}. It may be waiting for another rank through a file or a "
                "lock",
                index_of(own_rank()), patience, format_seconds(to_seconds(header_.length))));
        }
    }
}

void SoloJob::begin(RankClock& clock) {
    if (logging_) {
        header_ = {.ranks = ranks_in_job(), .origins = WallClockOrigins::now()};
    } else {
        replace_function("ompi_proc_find_and_add", process_of_this_job);
    }
    clock_source = &rank_.emplace(logging_ ? static_cast<Transport&>(*logging_) : *serving_, clock);
    log_messages();
    log_waits();
    redirect_wall_clocks(header_.origins,
                         [] { return Instant{clock_source->read_clock(ClockReader::other)}; });
}

HostDuration SoloJob::time_since_begin() {
    return clock_source->read_clock(ClockReader::mpi);
}

void SoloJob::finish(const MeterReport& meter) {
    rank_->finish();
    if (logging_) {
        header_.length = time_since_begin();
        header_.cores = cores_for(meter);
        header_.is_whole = true;
        return logging_->finish(header_);
    }
    serving_->finish();
    has_turn_ = false;
    queue_->end_turn();
}

void SoloJob::note_unservable(Unservable what) {
    if (serving_) {
        throw std::runtime_error{fmt::format("rank {} has departed from its log: it uses {}",
                                             index_of(own_rank()),
                                             unservable_texts.at(index_of(what)))};
    }
    unservable_ = std::max(unservable_, what);
    logging_->log().abandon();
}

void note_unservable(Unservable what) {
    if (LoggedRank::active() != nullptr) {
        own_job->note_unservable(what);
    }
}

void SoloJob::report_log() {
    const LogWriter& log = logging_->log();
    const ByteCount size = reduced(log.size(), MPI_SUM, world_);
    const auto error = static_cast<int>(reduced(log.error(), MPI_MAX, world_));
    const std::uint64_t unservable = reduced(index_of(unservable_), MPI_MAX, world_);
    if (own_rank() != Rank{0}) {
        return;
    }
    if (unservable != 0) {
        refuse_log(folder_, fmt::format("the program uses {}", unservable_texts.at(unservable)));
    } else if (error != 0) {
        clear_log(folder_); // before the room is measured
        refuse_log(folder_, disk_fault(error, size, folder_));
    }
}

void SoloJob::report(std::vector<std::string>& caveats) {
    if (logging_) {
        return report_log();
    }
    const std::uint64_t own_changed = serving_->changed_sends();
    const std::uint64_t sends = reduced(serving_->sends(), MPI_SUM, world_);
    const std::uint64_t changed = reduced(own_changed, MPI_SUM, world_);
    const std::uint64_t first =
        reduced(own_changed > 0 ? index_of(own_rank()) : ranks_in_job(), MPI_MIN, world_);
    if (changed > 0) {
        caveats.push_back(fmt::format(
            "In a solo run, {} of {} messages had other contents than in the log, some of them "
            "from rank {}. Padding, addresses and CPU times do no harm, but other random numbers "
            "mean that other work was measured.",
            changed, sends, first));
    }
}

} // namespace vtime::solo
